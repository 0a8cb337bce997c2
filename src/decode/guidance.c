// Starts a request's guide, and asks it where the answer ends.
#include "decode/guidance.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "decode/guide_options.h"
#include "guide/answer.h"
#include "guide/guide.h"

// The caller frees the guide.
static tl_status find_guide(tl_guide **out, tl_engine *engine, const tl_options *options,
                            tl_error *error) {
    const tl_model *model = engine->model;
    if (!model->tokenizer) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "%s needs a tokenizer: %s", guide_option(options),
                    model->tokenizer_error.message);
    }
    const tl_guide *given = option_guide(options);
    if (!given) {
        return guide_cache_get(out, &engine->guides, model, options, error);
    }
    if (given->vocabulary_size != tl_tokenizer_size(model->tokenizer)) {
        return FAIL(error, TL_ERR_ARGUMENT, "the guide was compiled for another tokenizer");
    }
    *out = guide_hold(given);
    return TL_OK;
}

static tl_status start_states(guidance *self, const tl_guide *guide, const tl_options *options,
                              size_t budget, bool context_binds, tl_error *error) {
    const bool cut = option_is(options, "budget", "cut");
    const size_t thinking = (size_t)option_integer(options, "thinking_budget", INT64_MAX);
    const tl_status status =
        guide_start_answer(&self->state, guide, cut ? TL_NO_BUDGET : budget, thinking, error);
    if (status == TL_ERR_LIMIT) {
        error_prefix(error, "%s", context_binds ? "the context is too full" : "max_tokens");
    }
    TRY(status);
    // Free content, a set of tokens or a callback is nothing that a stop string leaves incomplete.
    const answer_form *form = option_form(options);
    const bool has_document = form ? form->has_document : !self->state->guide->callback;
    if (option_given(options, "stop") && has_document) {
        TRY(tl_guide_start(&self->probe, guide, TL_NO_BUDGET, error));
    }
    return TL_OK;
}

tl_status guidance_start(guidance *self, buffer *notes, tl_engine *engine,
                         const tl_options *options, size_t budget, bool context_binds,
                         tl_error *error) {
    TRY(guide_options_check(options, error));
    if (!guide_is_needed(options)) {
        return TL_OK;
    }
    const double start = system_milliseconds();
    tl_guide *guide = NULL;
    TRY(find_guide(&guide, engine, options, error));
    const tl_status status = start_states(self, guide, options, budget, context_binds, error);
    tl_guide_free(guide);  // its states hold it
    TRY(status);
    self->tokenizer = engine->model->tokenizer;
    self->finish_after = (size_t)option_integer(options, "finish_after", INT64_MAX);
    const answer_form *form = option_form(options);
    bool noted = buffer_append_text(notes, form && form->note ? form->note : "");
    for (size_t i = 0; noted && tl_guide_note(self->state->guide, i); i++) {
        noted = buffer_printf(notes, "%s\n", tl_guide_note(self->state->guide, i));
    }
    if (!noted) {
        return FAIL_MEMORY(error);
    }
    self->checks_calls = form && option_is(options, "unenforced", "warn");
    const char *schema = option_text(options, "schema", NULL);
    if (schema && option_is(options, "unenforced", "warn")) {
        TRY(tl_validator_new(&self->validator, schema, strlen(schema),
                             option_source(options, "schema"), error));
    }
    self->milliseconds = system_milliseconds() - start;
    return TL_OK;
}

tl_status guidance_is_closed(bool *out, tl_guide_state *state, choice_memory *memory,
                             tl_error *error) {
    *out = tl_guide_accepting(state);
    if (!*out) {
        return TL_OK;
    }
    TRY(tl_guide_mask(memory->mask, state, TL_GUIDE_IGNORE_BUDGET, error));
    const tl_guide *guide = state->guide;
    for (size_t i = 0; i < guide->end_token_count; i++) {
        memory->mask[guide->end_tokens[i] / 32] &= ~(1U << guide->end_tokens[i] % 32);
    }
    for (size_t word = 0; word < guide->mask_words && *out; word++) {
        *out = memory->mask[word] == 0;
    }
    return TL_OK;
}

bool guidance_cut_thinking(const guidance *self) {
    return self->state && current_step(self->state)->thinking.phase == THINKING_CUT;
}

// Moves the probe to the last boundary between tokens that is not past `size` bytes.
static tl_status move_probe(guidance *self, const tl_token *tokens, size_t size, tl_error *error) {
    const token_trie *trie = self->probe->guide->finisher.trie;
    size_t length = 0;
    while (self->probe_size > size) {
        TRY(tl_guide_roll_back(self->probe, 1, error));
        trie_token_bytes(trie, tokens[--self->probe_count], &length);
        self->probe_size -= length;
    }
    while (self->probe_size < size) {
        trie_token_bytes(trie, tokens[self->probe_count], &length);
        if (self->probe_size + length > size) {
            break;
        }
        TRY(tl_guide_advance(self->probe, tokens[self->probe_count], error));
        self->probe_count++;
        self->probe_size += length;
    }
    return TL_OK;
}

// Advances by an allowed token that is exactly `byte`, if there is one.
static tl_status take_byte(bool *taken, guidance *self, char byte, tl_error *error) {
    *taken = false;
    for (tl_token id = 0; (size_t)id < tl_tokenizer_size(self->tokenizer); id++) {
        size_t length = 0;
        const char *bytes = tl_tokenizer_token_bytes(self->tokenizer, id, &length);
        if (bytes && length == 1 && bytes[0] == byte) {
            TRY(tl_guide_allows(taken, self->probe, id, 0, error));
            return *taken ? tl_guide_advance(self->probe, id, error) : TL_OK;
        }
    }
    return TL_OK;
}

tl_status guidance_may_stop(bool *out, guidance *self, const tl_token *tokens, size_t size,
                            tl_error *error) {
    size += current_step(self->state)->thinking.end;
    TRY(move_probe(self, tokens, size, error));
    size_t length = 0;
    const char *bytes =
        tl_tokenizer_token_bytes(self->tokenizer, tokens[self->probe_count], &length);
    size_t taken = 0;
    for (*out = true; *out && self->probe_size + taken < size; taken += *out) {
        TRY(take_byte(out, self, bytes[taken], error));
    }
    *out = *out && tl_guide_accepting(self->probe);
    return tl_guide_roll_back(self->probe, taken, error);
}

static tl_status validate_call(const answer_form *form, const tool_call *call, tl_error *error) {
    const tool *called = form->tools;
    while (strcmp(called->name, call->name.data) != 0) {
        called++;
    }
    tl_validator *validator = NULL;
    TRY(tl_validator_new(&validator, called->schema, strlen(called->schema), called->name, error));
    const tl_status status = tl_validator_check(validator, call->arguments.data,
                                                call->arguments.size, called->name, error);
    tl_validator_free(validator);
    return status;
}

tl_status guidance_validate(guidance *self, const output *answer, tl_error *error) {
    const reader *parts = &answer->parts;
    self->validated = parts->call_count > 0 ? self->checks_calls : self->validator != NULL;
    for (size_t i = 0; i < parts->call_count && self->validated; i++) {
        TRY(validate_call(self->state->guide->form, &parts->calls[i], error));
    }
    if (!self->validated || parts->call_count > 0) {
        return TL_OK;
    }
    const char *text = answer->text.data ? answer->text.data : "";
    return tl_validator_check(self->validator, text, answer->text.size, "the answer", error);
}

void guidance_finish(guidance *self) {
    tl_guide_state_free(self->state);
    tl_guide_state_free(self->probe);
    tl_validator_free(self->validator);
    self->state = NULL;
    self->probe = NULL;
    self->validator = NULL;
    self->tokenizer = NULL;
}
