// tokenloom data mlm, span, ul2 and fim: a corrupted example for each piece of each document.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "data_stream.h"

enum { DEFAULT_BLOCK_SIZE = 512, DEFAULT_FIM_BLOCK_SIZE = 2048, MOST_DENOISERS = 64 };

static const char MODE_NAMES[] = {[TL_UL2_R] = 'R', [TL_UL2_S] = 'S', [TL_UL2_X] = 'X', '\0'};

// How many more tokens the inputs can have than the document.
static const size_t ADDED_TOKENS[] = {[TL_OBJECTIVE_UL2] = 1, [TL_OBJECTIVE_FIM] = 3};

typedef struct corrupting {
    data_stream stream;
    tl_corruption settings;
    tl_denoiser denoisers[MOST_DENOISERS];
    id_list protected_tokens;
    tl_corrupter *corrupter;
    tl_random random;
    size_t block_size;
} corrupting;

static int corrupt_piece(corrupting *self, id_list piece, frame around) {
    tl_corrupted made;
    tl_error error;
    if (tl_corrupt(&made, self->corrupter, piece.items, piece.count, &self->random, &error) !=
        TL_OK) {
        return FAILURE("%s: %s%s", self->stream.place, error.message,
                       error.status == TL_ERR_LIMIT ? ", with a lower --block-size" : "");
    }
    const tl_objective objective = self->settings.objective;
    data_print_list("{\"input_ids\"", (id_list){made.inputs, made.input_count}, around, false);
    if (objective != TL_OBJECTIVE_FIM) {
        data_print_list(",\"labels\"", (id_list){made.labels, made.label_count}, around,
                        objective == TL_OBJECTIVE_MLM);
    }
    puts("}");
    tl_free(made.inputs);
    tl_free(made.labels);
    return EXIT_DONE;
}

static int corrupt_document(void *context, id_list document, frame around) {
    corrupting *self = context;
    const size_t added =
        ADDED_TOKENS[self->settings.objective] + around.before.count + around.after.count;
    if (self->block_size <= added) {
        return FAILURE("--block-size %zu leaves no room beside %zu special tokens",
                       self->block_size, added);
    }
    const size_t room = self->block_size - added;
    int status = EXIT_DONE;
    for (size_t done = 0; status == EXIT_DONE && done < document.count; done += room) {
        const size_t left = document.count - done;
        const id_list piece = {document.items + done, left < room ? left : room};
        status = corrupt_piece(self, piece, around);
    }
    return status;
}

// MODE:SPAN:RATE[:WEIGHT], where S has no span. NULL if `text` starts with something else.
static const char *read_denoiser(tl_denoiser *out, const char *text) {
    const char *mode = *text ? strchr(MODE_NAMES, *text++) : NULL;
    if (!mode) {
        return NULL;
    }
    *out = (tl_denoiser){(tl_ul2_mode)(mode - MODE_NAMES), .weight = 1};
    double *const fields[] = {&out->mean_span, &out->rate, &out->weight};
    size_t field = out->mode == TL_UL2_S;
    for (char *end = NULL; field < 3 && *text == ':'; text = end) {
        *fields[field++] = strtod(text + 1, &end);
        if (end == text + 1) {
            return NULL;
        }
    }
    return field >= 2 ? text : NULL;
}

static int read_denoisers(corrupting *self, const char *text) {
    self->settings.denoisers = self->denoisers;
    for (const char *at = text; at && self->settings.denoiser_count < MOST_DENOISERS;) {
        at = read_denoiser(&self->denoisers[self->settings.denoiser_count++], at);
        if (at && *at == '\0') {
            return EXIT_DONE;
        }
        at = at && *at == ',' ? at + 1 : NULL;
    }
    return USAGE_ERROR("--denoisers: expected up to %d such as R:3:0.15,X:64:0.5,S:0.25; got %.80s",
                       MOST_DENOISERS, text);
}

static int read_flags(corrupting *self, const arguments *given) {
    tl_corruption *settings = &self->settings;
    int block_size =
        settings->objective == TL_OBJECTIVE_FIM ? DEFAULT_FIM_BLOCK_SIZE : DEFAULT_BLOCK_SIZE;
    uint64_t seed = 0;
    int sentinels = 0;
    const char *denoisers = flag_text(given, "denoisers");
    const char *protect = flag_text(given, "protected-tokens");
    if (flag_integer(given, "block-size", 1, MOST_BLOCK_SIZE, &block_size) != EXIT_DONE ||
        flag_seed(given, &seed) != EXIT_DONE ||
        flag_integer(given, "sentinel-count", 2, INT_MAX, &sentinels) != EXIT_DONE ||
        flag_number(given, "rate", 0, 1, &settings->rate) != EXIT_DONE ||
        flag_number(given, "spm-rate", 0, 1, &settings->spm_rate) != EXIT_DONE ||
        flag_number(given, "mean-span", 1, MOST_BLOCK_SIZE, &settings->mean_span) != EXIT_DONE ||
        (denoisers && read_denoisers(self, denoisers) != EXIT_DONE) ||
        (protect && ids_from_text(&self->protected_tokens, protect, strlen(protect),
                                  "--protected-tokens") != EXIT_DONE)) {
        return EXIT_USAGE;
    }
    self->block_size = (size_t)block_size;
    self->random = tl_random_start(seed);
    settings->sentinel_count = (size_t)sentinels;
    settings->protected_tokens = self->protected_tokens.items;
    settings->protected_count = self->protected_tokens.count;
    return EXIT_DONE;
}

// An id, or the spelling of one token.
static int read_token(tl_token *out, const data_stream *stream, const char *name) {
    const char *text = flag_text(stream->given, name);
    if (!text || text[strspn(text, "-0123456789")] == '\0') {
        return flag_integer(stream->given, name, 0, INT32_MAX, out);
    }
    id_list ids = {0};
    const bool one = tl_tokenizer_encode(&ids.items, &ids.count, stream->tokenizer, text,
                                         strlen(text), TL_ENCODE_PARSE_SPECIAL, NULL) == TL_OK &&
                     ids.count == 1;
    size_t size = 0;
    const char *bytes = one ? tl_tokenizer_token_bytes(stream->tokenizer, *ids.items, &size) : "";
    const size_t space = size > strlen(text) && bytes[0] == ' ';
    const bool spelt = size - space == strlen(text) && !memcmp(bytes + space, text, size - space);
    *out = one ? *ids.items : -1;
    tl_free(ids.items);
    return spelt ? EXIT_DONE
                 : USAGE_ERROR("--%s: no one token is spelt \"%.80s\"; give an id", name, text);
}

static int start(corrupting *self) {
    tl_corruption *settings = &self->settings;
    const struct {
        const char *name;
        tl_token *token;
    } tokens[] = {
        {"mask-token", &settings->mask_token},     {"sentinel-token", &settings->sentinel_token},
        {"mode-token", &settings->mode_token},     {"prefix-token", &settings->prefix_token},
        {"suffix-token", &settings->suffix_token}, {"middle-token", &settings->middle_token},
    };
    for (size_t i = 0; i < sizeof tokens / sizeof tokens[0]; i++) {
        if (read_token(tokens[i].token, &self->stream, tokens[i].name) != EXIT_DONE) {
            return EXIT_USAGE;
        }
    }
    tl_error error;
    if (tl_corrupter_new(&self->corrupter, settings, self->stream.tokenizer, &error) == TL_OK) {
        return EXIT_DONE;
    }
    note("%s", error.message);
    return error.status == TL_ERR_ARGUMENT ? EXIT_USAGE : EXIT_FAILED;
}

static int run(const arguments *given, tl_objective objective) {
    corrupting self = {.settings.size = sizeof self.settings};
    tl_error error;
    if (tl_corruption_defaults(&self.settings, objective, &error) != TL_OK) {
        return FAILURE("%s", error.message);
    }
    int status = read_flags(&self, given);
    if (status == EXIT_DONE) {
        status = data_stream_open(&self.stream, given, objective == TL_OBJECTIVE_FIM);
        status = status == EXIT_DONE ? start(&self) : status;
        if (status == EXIT_DONE) {
            status = data_stream_read(&self.stream, corrupt_document, &self);
        }
        data_stream_close(&self.stream);
    }
    tl_corrupter_free(self.corrupter);
    free(self.protected_tokens.items);
    return status;
}

static int run_mlm(const arguments *given) {
    return run(given, TL_OBJECTIVE_MLM);
}

static int run_span(const arguments *given) {
    return run(given, TL_OBJECTIVE_SPAN);
}

static int run_ul2(const arguments *given) {
    return run(given, TL_OBJECTIVE_UL2);
}

static int run_fim(const arguments *given) {
    return run(given, TL_OBJECTIVE_FIM);
}

#define SHARED_FLAGS(block_size)                                                              \
    {"seed", "N", "Starts the random draws. Default: 0."},                                    \
        {"block-size", "N",                                                                   \
         "The most input_ids in a line; longer documents are cut. Default: " block_size "."}, \
        DATA_STREAM_FLAGS

#define SENTINEL_FLAGS                                                                        \
    {"sentinel-token", "TOKEN", "The first sentinel; ids descend. Default: <extra_id_0>."}, { \
        "sentinel-count", "N", "How many there are. Default: the tokenizer's, else 100."      \
    }

#define READS "Reads a document a line from IN or stdin, as \"text\" or \"input_ids\". "

static const flag MLM_FLAGS[] = {
    {"rate", "X", "The share of tokens to select. Default: 0.15."},
    {"mask-token", "TOKEN", "An id or a spelling. Default: the tokenizer's."},
    {"protected-tokens", "IDS", "Never select these, nor the tokenizer's special tokens."},
    SHARED_FLAGS("512"),
    {0},
};

static const flag SPAN_FLAGS[] = {
    {"rate", "X", "The share of tokens to drop. Default: 0.15."},
    {"mean-span", "X", "The mean length of a span. Default: 3."},
    SENTINEL_FLAGS,
    SHARED_FLAGS("512"),
    {0},
};

static const flag UL2_FLAGS[] = {
    {"denoisers", "LIST", "As MODE:SPAN:RATE[:WEIGHT],... S has no SPAN. Default: UL2's seven."},
    {"mode-token", "TOKEN", "The token of R; the next two ids are those of S and X."},
    SENTINEL_FLAGS,
    SHARED_FLAGS("512"),
    {0},
};

static const flag FIM_FLAGS[] = {
    {"rate", "X", "The share of documents to rearrange. Default: 1."},
    {"spm-rate", "X", "The share of those that have the suffix first. Default: 0.5."},
    {"prefix-token", "TOKEN", "An id or a spelling. Default: the tokenizer's."},
    {"suffix-token", "TOKEN", "The same, for the suffix."},
    {"middle-token", "TOKEN", "The same, for the middle."},
    SHARED_FLAGS("2048"),
    {0},
};

const command DATA_MLM_COMMAND = {
    .name = "data mlm",
    .operands = "VOCAB [IN]",
    .most_operands = 2,
    .summary = "Mask tokens, as for BERT",
    .description = READS
    "Of the tokens that it selects, 80% become the mask, 10% a random id and "
    "10% stay. Prints input_ids, and labels that are -100 elsewhere.",
    .example = "tokenloom data mlm google-bert/bert-base-uncased corpus.jsonl --seed 1",
    .flags = MLM_FLAGS,
    .scopes = TL_SCOPE_HUB,
    .run = run_mlm,
};

const command DATA_SPAN_COMMAND = {
    .name = "data span",
    .operands = "VOCAB [IN]",
    .most_operands = 2,
    .summary = "Drop spans, as for T5",
    .description = READS
    "Prints input_ids with a sentinel for each dropped span, and labels that "
    "list each sentinel and its span, then a closing sentinel.",
    .example = "tokenloom data span google-t5/t5-small corpus.jsonl --seed 1",
    .flags = SPAN_FLAGS,
    .scopes = TL_SCOPE_HUB,
    .run = run_span,
};

const command DATA_UL2_COMMAND = {
    .name = "data ul2",
    .operands = "VOCAB [IN]",
    .most_operands = 2,
    .summary = "Drop spans by a mixture of denoisers",
    .description = READS
    "Draws a denoiser for each, and prints input_ids that start with the "
    "token of its mode, and labels as data span does.",
    .example = "tokenloom data ul2 google-t5/t5-small corpus.jsonl --mode-token 32100",
    .flags = UL2_FLAGS,
    .scopes = TL_SCOPE_HUB,
    .run = run_ul2,
};

const command DATA_FIM_COMMAND = {
    .name = "data fim",
    .operands = "VOCAB [IN]",
    .most_operands = 2,
    .summary = "Move the middle to the end, to learn infilling",
    .description = READS
    "Cuts each at two random places, and prints input_ids with the middle "
    "last.",
    .example = "tokenloom data fim Qwen/Qwen2.5-Coder-0.5B code.jsonl --field content",
    .flags = FIM_FLAGS,
    .scopes = TL_SCOPE_HUB,
    .run = run_fim,
};
