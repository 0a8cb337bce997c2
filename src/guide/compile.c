// Makes guides from each kind of source.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/answer.h"
#include "guide/grammar/grammar.h"
#include "guide/guide.h"
#include "guide/regex/regex.h"
#include "guide/schema/machine.h"
#include "guide/schema/normalize.h"
#include "tokenizer/characters.h"
#include "tokenizer/spelling.h"

// What a guide is compiled from. Each kind uses some of the fields.
typedef struct source {
    const char *kind;  // for messages
    tl_status (*compile)(tl_guide *, const struct source *, const tl_guide_options *, tl_error *);
    bool is_json;
    const char *text;
    const char *const *choices;
    const tl_token *tokens;
    size_t size;
    tl_guide_callback *callback;
    void *context;
} source;

tl_guide *guide_hold(const tl_guide *guide) {
    tl_guide *self = (tl_guide *)guide;
    atomic_fetch_add(&self->holders, 1);
    return self;
}

bool guide_is_worn(tl_guide *guide) {
    if (guide->callback) {
        return false;
    }
    guide_lock(guide);
    const bool worn = terms_are_worn(guide->pool);
    guide_unlock(guide);
    return worn;
}

void tl_guide_free(tl_guide *guide) {
    if (!guide || atomic_fetch_sub(&guide->holders, 1) > 1) {
        return;
    }
    answer_form_free(guide->form);
    finisher_free(&guide->finisher);
    mask_cache_free(&guide->cache);
    terms_free(guide->pool);
    lock_end(&guide->lock);
    free(guide->fixed_mask);
    interner_free(&guide->notes);
    free(guide->name);
    free(guide->end_tokens);
    free(guide);
}

const char *tl_guide_note(const tl_guide *guide, size_t index) {
    return index < guide->notes.count ? interner_key(&guide->notes, (uint32_t)index, NULL) : NULL;
}

size_t tl_guide_mask_words(const tl_guide *guide) {
    return guide->mask_words;
}

static tl_status read_options(tl_guide_options *out, const tl_guide_options *given,
                              const source *from, tl_error *error) {
    TRY(given ? CHECK_SIZE(given, tl_guide_options, error) : TL_OK);
    *out = given ? *given : (tl_guide_options){.size = sizeof *out};
    if ((unsigned)out->whitespace > TL_WHITESPACE_FREE) {
        return FAIL(error, TL_ERR_ARGUMENT, "whitespace must be one of TL_WHITESPACE_*");
    }
    const char *for_json = out->whitespace           ? "whitespace"
                           : out->any_property_order ? "any_property_order"
                           : out->allow_unenforced   ? "allow_unenforced"
                                                     : NULL;
    if (for_json && !from->is_json) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s applies to JSON, not to a guide from %s", for_json,
                    from->kind);
    }
    return TL_OK;
}

static tl_status check_tokens(const tl_guide *self, const char *what, const tl_token *tokens,
                              size_t count, tl_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (tokens[i] < 0 || (size_t)tokens[i] >= self->vocabulary_size) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s: there is no token %d; ids go from 0 to %zu",
                        what, tokens[i], self->vocabulary_size - 1);
        }
    }
    return TL_OK;
}

static tl_status set_up(tl_guide *self, const tl_tokenizer *tokenizer, const char *name,
                        const tl_guide_options *options, tl_error *error) {
    const tl_token own_end = tl_tokenizer_end_token(tokenizer);
    const bool given = options->end_token_count > 0;
    const tl_token *ends = given ? options->end_tokens : &own_end;
    const size_t count = given ? options->end_token_count : own_end >= 0;
    self->vocabulary_size = tl_tokenizer_size(tokenizer);
    self->mask_words = DIVIDE_UP(self->vocabulary_size, 32);
    TRY(check_tokens(self, "end_tokens", ends, count, error));
    self->name = strdup(options->name ? options->name : name);
    self->end_tokens = calloc(count + 1, sizeof *ends);
    if (!self->name || !self->end_tokens) {
        return FAIL_MEMORY(error);
    }
    memcpy(self->end_tokens, ends, count * sizeof *ends);
    self->end_token_count = count;
    self->finisher = (finisher){.end_tokens = self->end_tokens, .end_token_count = count};
    return TL_OK;
}

static tl_status start_pool(tl_guide *self, const tl_tokenizer *tokenizer, tl_error *error) {
    const lexicon *shared = lexicon_of(tokenizer);
    if (!shared) {
        return FAIL_MEMORY(error);
    }
    const token_trie *trie = &shared->trie;
    self->finisher.trie = trie;
    byte_bits spelt = {{0}};
    byte_bits_add(&spelt, SPELLING_LEAD);  // no output stops inside such a spelling
    for (uint32_t child = trie->nodes[0].children; child < trie->nodes[1].children; child++) {
        if (finisher_token_at(&self->finisher, child) != TRIE_NO_TOKEN) {
            byte_bits_add(&spelt, trie->bytes[child]);
        }
    }
    self->pool = terms_new(&spelt);
    self->finisher.pool = self->pool;
    cache_start(&self->cache, self->pool, shared, !memcmp(&spelt, &shared->spelt, sizeof spelt));
    return self->pool ? TL_OK : FAIL_MEMORY(error);
}

static tl_status compile_term(tl_guide *self, const tl_tokenizer *tokenizer, const source *from,
                              const tl_guide_options *options, tl_error *error) {
    TRY(start_pool(self, tokenizer, error));
    TRY(from->compile(self, from, options, error));
    const tl_status status = terms_status(self->pool, error);
    if (status != TL_OK) {
        error_prefix(error, "%s", self->name);
    } else if (self->start == TERM_NOTHING) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s: no output can satisfy it", self->name);
    }
    return status;
}

static bool allow_fixed(void *context, const tl_token *tokens, size_t count, uint32_t *mask,
                        bool *accepting) {
    (void)tokens;
    (void)count;
    const tl_guide *self = context;
    memcpy(mask, self->fixed_mask, self->mask_words * sizeof *mask);
    for (size_t i = 0; i < self->end_token_count; i++) {
        *accepting |= mask_has(mask, self->end_tokens[i]);
    }
    return true;
}

static tl_status fix_tokens(tl_guide *self, const source *from, tl_error *error) {
    if (from->size == 0) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s: the set is empty", self->name);
    }
    TRY(check_tokens(self, self->name, from->tokens, from->size, error));
    self->fixed_mask = calloc(self->mask_words, sizeof *self->fixed_mask);
    for (size_t i = 0; self->fixed_mask && i < from->size; i++) {
        mask_add(self->fixed_mask, from->tokens[i]);
    }
    self->callback = allow_fixed;
    self->context = self;
    return self->fixed_mask ? TL_OK : FAIL_MEMORY(error);
}

static tl_status guide_new(tl_guide **out, const tl_tokenizer *tokenizer, const source *from,
                           const tl_guide_options *given, tl_error *error) {
    *out = NULL;
    tl_guide_options options;
    TRY(read_options(&options, given, from, error));
    tl_guide *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    atomic_init(&self->holders, 1);
    lock_start(&self->lock);
    self->callback = from->callback;
    self->context = from->context;
    tl_status status = set_up(self, tokenizer, from->kind, &options, error);
    if (status == TL_OK && !from->callback) {
        status = from->compile ? compile_term(self, tokenizer, from, &options, error)
                               : fix_tokens(self, from, error);
    }
    if (status != TL_OK) {
        tl_guide_free(self);
        return status;
    }
    *out = self;
    return TL_OK;
}

static tl_status compile_schema(tl_guide *self, const source *from, const tl_guide_options *options,
                                tl_error *error) {
    shape_graph graph = {0};
    const tl_status status =
        schema_normalize(&graph, &self->notes, self->pool, from->text, from->size, self->name,
                         options->allow_unenforced, error);
    if (status != TL_OK) {
        shape_graph_free(&graph);
        return status;
    }
    self->start = machine_compile(self->pool, &graph, options, &self->finisher.needs_history);
    if (self->start == TERM_NOTHING && terms_status(self->pool, NULL) == TL_OK) {
        return schema_fail_as_empty(self->pool, from->text, from->size, self->name, error);
    }
    self->cache.direct.distrusts_guesses = self->finisher.needs_history;
    return TL_OK;
}

tl_status tl_guide_from_schema(tl_guide **out, const tl_tokenizer *tokenizer, const char *schema,
                               size_t size, const tl_guide_options *options, tl_error *error) {
    const source from = {"schema", compile_schema, true, schema, .size = size};
    return guide_new(out, tokenizer, &from, options, error);
}

tl_status tl_guide_from_json(tl_guide **out, const tl_tokenizer *tokenizer,
                             const tl_guide_options *options, tl_error *error) {
    const source from = {"json_object", compile_schema, true, "{}", .size = 2};
    return guide_new(out, tokenizer, &from, options, error);
}

static tl_status compile_regex(tl_guide *self, const source *from, const tl_guide_options *options,
                               tl_error *error) {
    (void)options;
    const tl_status status =
        regex_compile(&self->start, self->pool, from->text, from->size, REGEX_OUTPUT, error);
    if (status != TL_OK) {
        error_prefix(error, "%s", self->name);
        return status;
    }
    self->start = term_lexeme(self->pool, self->start);
    return TL_OK;
}

tl_status tl_guide_from_regex(tl_guide **out, const tl_tokenizer *tokenizer, const char *pattern,
                              size_t size, const tl_guide_options *options, tl_error *error) {
    const source from = {"regex", compile_regex, .text = pattern, .size = size};
    return guide_new(out, tokenizer, &from, options, error);
}

static tl_status compile_grammar(tl_guide *self, const source *from,
                                 const tl_guide_options *options, tl_error *error) {
    (void)options;
    return grammar_compile(&self->start, self->pool, from->text, from->size, self->name, error);
}

tl_status tl_guide_from_grammar(tl_guide **out, const tl_tokenizer *tokenizer, const char *grammar,
                                size_t size, const tl_guide_options *options, tl_error *error) {
    const source from = {"grammar", compile_grammar, .text = grammar, .size = size};
    return guide_new(out, tokenizer, &from, options, error);
}

static tl_status compile_choices(tl_guide *self, const source *from,
                                 const tl_guide_options *options, tl_error *error) {
    (void)options;
    for (size_t i = 0; i < from->size; i++) {
        const size_t size = strlen(from->choices[i]);
        if (valid_prefix(from->choices[i], size) < size) {
            return FAIL(error, TL_ERR_FORMAT, "%s: number %zu is not UTF-8", self->name, i + 1);
        }
    }
    term *members = calloc(from->size + 1, sizeof *members);
    if (!members) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < from->size; i++) {
        members[i] = term_text(self->pool, from->choices[i]);
    }
    self->start = term_lexeme(self->pool, term_union(self->pool, members, from->size));
    free(members);
    return TL_OK;
}

tl_status tl_guide_from_choices(tl_guide **out, const tl_tokenizer *tokenizer,
                                const char *const *choices, size_t count,
                                const tl_guide_options *options, tl_error *error) {
    const source from = {"choice", compile_choices, .choices = choices, .size = count};
    return guide_new(out, tokenizer, &from, options, error);
}

static tl_status compile_anything(tl_guide *self, const source *from,
                                  const tl_guide_options *options, tl_error *error) {
    (void)from;
    (void)options;
    self->start = term_repeat(self->pool, term_byte_range(self->pool, 0, 255), 0, TERM_UNBOUNDED);
    return terms_status(self->pool, error);
}

tl_status guide_from_anything(tl_guide **out, const tl_tokenizer *tokenizer,
                              const tl_guide_options *options, tl_error *error) {
    const source from = {"the answer", .compile = compile_anything};
    return guide_new(out, tokenizer, &from, options, error);
}

tl_status tl_guide_from_tokens(tl_guide **out, const tl_tokenizer *tokenizer,
                               const tl_token *tokens, size_t count,
                               const tl_guide_options *options, tl_error *error) {
    const source from = {"allowed_tokens", .tokens = tokens, .size = count};
    return guide_new(out, tokenizer, &from, options, error);
}

tl_status tl_guide_from_callback(tl_guide **out, const tl_tokenizer *tokenizer,
                                 tl_guide_callback *callback, void *user,
                                 const tl_guide_options *options, tl_error *error) {
    const source from = {"callback", .callback = callback, .context = user};
    return guide_new(out, tokenizer, &from, options, error);
}
