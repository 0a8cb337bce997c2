// Configures the pipeline from tiktoken's lines of "base64 rank". A rank is both a token's id and
// the priority of the merge that makes it.
#include <stdlib.h>

#include "base/base64.h"
#include "base/sizes.h"
#include "tokenizer/lines.h"
#include "tokenizer/sources.h"
#include "tokenizer/user_pattern.h"

enum { MOST_SPECIAL_TOKENS = 5, MOST_DIGITS = 18 };

// What a rank file leaves unsaid.
typedef struct known_ranks {
    uint64_t digest;
    const char *pattern;
    struct {
        const char *text;
        tl_token token;
    } special[MOST_SPECIAL_TOKENS];  // the first ends a text
} known_ranks;

static const known_ranks known_files[] = {
    {0xDA28E4205CB23A3AU, "gpt2", {{"<|endoftext|>", 50256}}},
    {0x1344015923E65E81U,
     "cl100k",
     {{"<|endoftext|>", 100257},
      {"<|fim_prefix|>", 100258},
      {"<|fim_middle|>", 100259},
      {"<|fim_suffix|>", 100260},
      {"<|endofprompt|>", 100276}}},
    {0x3F803EA0B7CB5F16U, "o200k", {{"<|endoftext|>", 199999}, {"<|endofprompt|>", 200018}}},
};

typedef struct rank_line {
    fragment spelling;
    uint64_t rank;
} rank_line;

// Checks the shape alone. The rank is read from the end, so the spelling is not walked.
static bool split_line(rank_line *out, fragment line) {
    size_t at = line.size;
    uint64_t scale = 1;
    out->rank = 0;
    while (at > 0 && line.size - at < MOST_DIGITS && (uint8_t)(line.data[at - 1] - '0') < 10) {
        out->rank += scale * (uint64_t)(line.data[--at] - '0');
        scale *= 10;
    }
    const size_t digits_start = at;
    while (at > 0 && is_blank(line.data[at - 1])) {
        at--;
    }
    out->spelling = fragment_part(line, 0, at);
    return at < digits_start && digits_start < line.size;
}

bool tiktoken_starts(fragment content) {
    line_reader lines = lines_of(content.data, content.size);
    fragment line;
    rank_line first;
    return lines_next(&lines, &line) && line.data[0] != '{' && split_line(&first, line);
}

static tl_status fail_line(const line_reader *lines, tl_error *error) {
    return FAIL(error, TL_ERR_FORMAT, "line %zu: expected a token in base64, a space and its rank",
                lines->number);
}

// FNV-1a of the spelling, started from the rank.
static uint64_t digest_of(rank_line entry) {
    uint64_t digest = 0xCBF29CE484222325U ^ entry.rank << 8;
    for (size_t i = 0; i < entry.spelling.size; i++) {
        digest = (digest ^ (uint8_t)entry.spelling.data[i]) * 0x100000001B3U;
    }
    return digest;
}

// What is known before any token is stored.
typedef struct survey {
    size_t size;
    size_t longest_spelling;
    uint64_t digest;  // a sum, so that neither the order of lines nor their ends change it
} survey;

static tl_status survey_lines(survey *out, fragment content, tl_error *error) {
    line_reader lines = lines_of(content.data, content.size);
    for (fragment line; lines_next(&lines, &line);) {
        rank_line entry;
        if (!split_line(&entry, line)) {
            return fail_line(&lines, error);
        }
        if (entry.rank >= MAX_TOKENS) {
            return FAIL(error, TL_ERR_LIMIT, "line %zu: the rank is past the limit of %d",
                        lines.number, MAX_TOKENS - 1);
        }
        out->size = MAX(out->size, (size_t)entry.rank + 1);
        out->longest_spelling = MAX(out->longest_spelling, entry.spelling.size);
        out->digest += digest_of(entry);
    }
    return TL_OK;
}

// `piece` has room for the longest spelling.
static tl_status add_lines(vocabulary *tokens, fragment content, char *piece, tl_error *error) {
    line_reader lines = lines_of(content.data, content.size);
    for (fragment line; lines_next(&lines, &line);) {
        rank_line entry;
        size_t size = 0;
        if (!split_line(&entry, line) ||
            !base64_read(piece, &size, entry.spelling.data, entry.spelling.size)) {
            return fail_line(&lines, error);
        }
        const tl_status status = vocabulary_add(tokens, (tl_token)entry.rank, piece, size, error);
        if (status != TL_OK) {
            error_prefix(error, "line %zu", lines.number);
            return status;
        }
    }
    return TL_OK;
}

static tl_status read_tokens(vocabulary *tokens, fragment content, const survey *facts,
                             tl_error *error) {
    TRY(vocabulary_reserve(tokens, facts->size, error));
    char *piece = malloc(facts->longest_spelling + 1);
    const tl_status status = piece ? add_lines(tokens, content, piece, error) : FAIL_MEMORY(error);
    free(piece);
    TRY(status);
    tokens->byte_level = true;  // only now, since these pieces are not spelt in GPT-2's alphabet
    vocabulary_index(tokens);
    return TL_OK;
}

static tl_status set_ranks(bpe_model *model, size_t size, tl_error *error) {
    model->ignore_merges = true;
    model->late_fallback = true;
    model->unknown = NO_TOKEN;
    model->ranks = calloc(size + 1, sizeof *model->ranks);
    if (!model->ranks) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < size; i++) {
        model->ranks[i] = (int32_t)i;
    }
    return TL_OK;
}

static tl_status add_special_tokens(tl_tokenizer *self, const known_ranks *known, tl_error *error) {
    for (size_t i = 0; i < MOST_SPECIAL_TOKENS && known->special[i].text; i++) {
        const added_token added = {.text = known->special[i].text,
                                   .size = strlen(known->special[i].text),
                                   .token = known->special[i].token,
                                   .special = true};
        TRY(vocabulary_add_outside(&self->tokens, added.token, added.text, added.size, error));
        self->tokens.entries[added.token].flags |= TOKEN_SPECIAL;
        TRY(added_set_add(&self->raw_tokens, added, error));
    }
    self->end_token = known->special[0].token;
    return TL_OK;
}

static const known_ranks *recognise(uint64_t digest) {
    for (size_t i = 0; i < COUNT_OF(known_files); i++) {
        if (known_files[i].digest == digest) {
            return &known_files[i];
        }
    }
    return NULL;
}

tl_status pipeline_from_tiktoken(tl_tokenizer *self, fragment content, const char *regex,
                                 tl_error *error) {
    survey facts = {0};
    TRY(survey_lines(&facts, content, error));
    const known_ranks *known = recognise(facts.digest);
    for (size_t i = 0; known && i < MOST_SPECIAL_TOKENS; i++) {
        facts.size = MAX(facts.size, (size_t)known->special[i].token + 1);
    }
    TRY(read_tokens(&self->tokens, content, &facts, error));
    if (!known && !regex) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "these ranks are not those of gpt2, cl100k or o200k, and a rank file does not "
                    "say how to cut text into words; give its pattern (--pattern)");
    }
    TRY(user_pattern_add(&self->pre_tokenizer, regex ? regex : known->pattern, error));
    TRY(set_ranks(&self->model, facts.size, error));
    return known ? add_special_tokens(self, known, error) : TL_OK;
}
