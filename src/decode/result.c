// The result object. The JSON is written here because jansson cannot print a float in its shortest
// form.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_checked.h"
#include "base/number.h"
#include "decode/request.h"

static const char *const FINISH_REASONS[] = {
    [TL_FINISH_NONE] = "null",         [TL_FINISH_STOP] = "\"stop\"",
    [TL_FINISH_LENGTH] = "\"length\"", [TL_FINISH_CANCELLED] = "\"cancelled\"",
    [TL_FINISH_ERROR] = "\"error\"",   [TL_FINISH_TOOL_CALLS] = "\"tool_calls\"",
};

static bool write_string(buffer *out, const char *text, size_t size) {
    json_t *string = json_stringn(text, size);
    const bool written = string && json_append_text(out, string, JSON_ENCODE_ANY);
    json_decref(string);
    return written;
}

static bool write_text(buffer *out, const tl_request *request) {
    size_t size = 0;
    const char *text = tl_request_text(request, &size);
    return buffer_append_text(out, "\"text\": ") && write_string(out, text, size);
}

static bool write_buffer(buffer *out, const char *before, const buffer *text) {
    return buffer_append_text(out, before) &&
           write_string(out, text->data ? text->data : "", text->size);
}

// Calls have OpenAI's form, so that they can go back into a conversation as they are.
static bool write_parts(buffer *out, const output *answer) {
    const reader *parts = &answer->parts;
    bool written = parts->reasoning.size == 0 ||
                   write_buffer(out, ", \"reasoning_content\": ", &parts->reasoning);
    for (size_t i = 0; i < parts->call_count && written; i++) {
        char id[CALL_ID_SIZE + 1];
        output_call_id(id, answer, i);
        written = buffer_printf(out, "%s{\"id\": \"%s\", \"type\": \"function\"",
                                i == 0 ? ", \"tool_calls\": [" : ", ", id) &&
                  write_buffer(out, ", \"function\": {\"name\": ", &parts->calls[i].name) &&
                  write_buffer(out, ", \"arguments\": ", &parts->calls[i].arguments) &&
                  buffer_append_text(out, i + 1 == parts->call_count ? "}}]" : "}}");
    }
    return written;
}

static bool write_tokens(buffer *out, const tl_request *request) {
    size_t count = 0;
    const tl_token *tokens = tl_request_tokens(request, &count);
    bool written = buffer_append_text(out, ", \"tokens\": [");
    for (size_t i = 0; i < count && written; i++) {
        written = buffer_printf(out, "%s%" PRId32, i > 0 ? ", " : "", tokens[i]);
    }
    return written && buffer_append_text(out, "]");
}

static bool write_outcome(buffer *out, const tl_request *request) {
    const tl_request *first = tl_request_sequence(request, 0);
    return buffer_printf(out,
                         ", \"finish_reason\": %s, \"seed\": %" PRId64
                         ", \"budget_steered\": %s"
                         ", \"usage\": {\"prompt_tokens\": %zu, \"completion_tokens\": %" PRId64
                         ", \"cached_tokens\": %zu}",
                         FINISH_REASONS[tl_request_finish_reason(request)], first->chooser.seed,
                         first->guidance.steered ? "true" : "false", first->prompt_count,
                         tl_request_get(request, TL_REQUEST_COMPLETION_TOKENS),
                         first->reused_count);
}

// Item `index` of a list, left open for more fields. JSON has no -inf.
static bool open_logprob(buffer *out, size_t index, tl_logprob entry) {
    return buffer_printf(out, "%s{\"id\": %" PRId32 ", \"logprob\": ", index > 0 ? ", " : "",
                         entry.token) &&
           number_append(out, isfinite(entry.logprob) ? entry.logprob : -9999.0F);
}

static bool write_score(buffer *out, const scores *all, size_t index) {
    const token_score *score = &all->tokens[index];
    bool written = open_logprob(out, index, score->chosen) && buffer_printf(out, ", \"top\": [");
    for (size_t i = 0; i < score->top_count && written; i++) {
        written = open_logprob(out, i, all->top[score->first_top + i]) && buffer_printf(out, "}");
    }
    return written && buffer_append_text(out, "]}");
}

static bool write_logprobs(buffer *out, const scores *all) {
    if (!all->wanted) {
        return buffer_append_text(out, ", \"logprobs\": null");
    }
    bool written = buffer_append_text(out, ", \"logprobs\": [");
    for (size_t i = 0; i < all->count && written; i++) {
        written = write_score(out, all, i);
    }
    return written && buffer_append_text(out, "]");
}

// Nothing comes before the first token to predict it.
static bool write_prompt_logprobs(buffer *out, const scores *all) {
    bool written = buffer_printf(out, ", \"prompt_logprobs\": [null%s", all->count > 0 ? ", " : "");
    for (size_t i = 0; i < all->count && written; i++) {
        written = write_score(out, all, i);
    }
    return written && buffer_append_text(out, "]");
}

static bool write_notes(buffer *out, const char *notes) {
    bool written = buffer_append_text(out, ", \"notes\": [");
    for (const char *line = notes; *line && written; line = strchr(line, '\n') + 1) {
        written = buffer_append_text(out, line > notes ? ", " : "") &&
                  write_string(out, line, strcspn(line, "\n"));
    }
    return written && buffer_append_text(out, "]");
}

// The fields that are there only when they have something to say.
static bool write_extras(buffer *out, const tl_request *request) {
    const tl_request *first = tl_request_sequence(request, 0);
    const guidance *guide = &first->guidance;
    tl_error failure = {0};
    tl_request_status(request, &failure);
    if (first->strategy.has_score && !(buffer_append_text(out, ", \"score\": ") &&
                                       number_append(out, (float)first->strategy.score))) {
        return false;
    }
    bool written = first->notes.size == 0 || write_notes(out, first->notes.data);
    if (written && guide->validated) {
        written = buffer_printf(out, ", \"valid\": %s", first->failure.status ? "false" : "true");
    }
    if (written && failure.status != TL_OK) {
        written = buffer_append_text(out, ", \"error\": ") &&
                  write_string(out, failure.message, strlen(failure.message));
    }
    if (written && !request->owner && first->prompt_scores.wanted) {
        written = write_prompt_logprobs(out, &first->prompt_scores);
    }
    if (written && first->trace.wanted) {
        written = buffer_append_text(out, ", \"trace\": ") && trace_write(out, &first->trace);
    }
    return written;
}

static bool write_milliseconds(buffer *out, const char *name, double milliseconds) {
    return buffer_printf(out, "\"%s\": ", name) &&
           number_append(out, (float)(round(milliseconds * 1e3) / 1e3)) &&
           buffer_append_text(out, ", ");
}

static bool write_drafts(buffer *out, const speculation *drafts) {
    return buffer_printf(out, ", \"drafts\": {\"proposed\": %zu, \"accepted\": %zu}",
                         drafts->proposed, drafts->accepted);
}

static bool write_timings(buffer *out, const tl_request *request) {
    const request_timings *timings = &request->timings;
    return buffer_append_text(out, ", \"timings\": {") &&
           write_milliseconds(out, "load_ms", timings->load_ms) &&
           write_milliseconds(out, "prompt_ms", timings->prompt_ms) &&
           write_milliseconds(out, "generate_ms", timings->generate_ms) &&
           write_milliseconds(out, "guide_ms", request->guidance.milliseconds) &&
           buffer_printf(out, "\"forward_passes\": %zu}", timings->forward_passes);
}

static bool write_result(buffer *out, const tl_request *request) {
    const tl_request *first = tl_request_sequence(request, 0);
    bool written = buffer_append_text(out, "{") && write_text(out, first) &&
                   write_parts(out, &first->output) && write_tokens(out, first) &&
                   write_outcome(out, request) && write_logprobs(out, &first->scores) &&
                   write_extras(out, request) && write_drafts(out, &first->speculation) &&
                   write_timings(out, first);
    for (size_t i = 0; i < request->sequence_count && written; i++) {
        written = buffer_append_text(out, i == 0 ? ", \"sequences\": [" : ", ") &&
                  write_result(out, request->sequences[i]);
    }
    return written && buffer_append_text(out, request->sequences ? "]}" : "}");
}

tl_status tl_request_result(char **json, const tl_request *request, tl_error *error) {
    buffer out = {0};
    const bool written = write_result(&out, request);
    if (!written) {
        buffer_free(&out);
    }
    *json = out.data;
    return written ? TL_OK : FAIL_MEMORY(error);
}
