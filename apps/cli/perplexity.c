// tokenloom perplexity: how well a model predicts a text, and how far it is from another model.
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console.h"
#include "input.h"
#include "loading.h"

enum { DEFAULT_WINDOW = 512, MOST_TOKENS = 1 << 30, ROWS = 64 };

// The model that is measured, or its reference.
typedef struct scorer {
    loaded session;
    tl_sequence *sequence;
    size_t width;
    float *logits;  // [ROWS, width]
    tl_token *tokens;
    size_t count;
    tl_token start;   // that the tokenizer puts before a text, or -1
    double surprise;  // the sum of -ln p over the scored tokens
} scorer;

typedef struct measurement {
    scorer models[2];
    size_t model_count;
    int window;
    int skip;
    int stride;  // or 0 for windows that do not overlap
    int most_windows;
    size_t windows;
    size_t scored;
    size_t agreed;
    double divergence;
    double *weights;  // [width]: e^(logit - largest) of the latest row
} measurement;

typedef struct row_summary {
    size_t best;
    double total;      // of the weights
    double log_total;  // ln p = logit - log_total
} row_summary;

static row_summary summarize(const float *logits, size_t width, double *weights) {
    row_summary row = {0};
    for (size_t i = 1; i < width; i++) {
        row.best = logits[i] > logits[row.best] ? i : row.best;
    }
    for (size_t i = 0; i < width; i++) {
        weights[i] = exp((double)logits[i] - logits[row.best]);
        row.total += weights[i];
    }
    row.log_total = logits[row.best] + log(row.total);
    return row;
}

static void score_row(measurement *self, size_t row, tl_token next) {
    const size_t width = self->models[0].width;
    const float *logits[2] = {0};
    row_summary rows[2] = {0};
    for (size_t m = 0; m < self->model_count; m++) {
        logits[m] = self->models[m].logits + row * width;
        rows[m] = summarize(logits[m], width, self->weights);
        self->models[m].surprise += rows[m].log_total - logits[m][next];
    }
    self->scored++;
    if (self->model_count == 2) {
        double gap = 0;
        for (size_t i = 0; i < width; i++) {
            gap += self->weights[i] * ((double)logits[1][i] - logits[0][i]);
        }
        self->divergence += gap / rows[1].total - (rows[1].log_total - rows[0].log_total);
        self->agreed += rows[0].best == rows[1].best;
    }
}

static int append(measurement *self, const tl_token *tokens, size_t count, size_t rows) {
    for (size_t m = 0; m < self->model_count; m++) {
        const scorer *model = &self->models[m];
        tl_error error;
        if (tl_sequence_append(model->sequence, tokens, count, model->logits, rows, &error)) {
            return FAILURE("%s", error.message);
        }
    }
    return EXIT_DONE;
}

// The tokens at a window's start that are skipped, or that the window before it has scored.
static size_t unscored(const measurement *self) {
    const int shared = self->windows > 0 && self->stride > 0 ? self->window - self->stride : 0;
    return (size_t)(shared > self->skip ? shared : self->skip);
}

static int score_window(measurement *self, const tl_token *tokens, size_t size) {
    for (size_t m = 0; m < self->model_count; m++) {
        tl_sequence_truncate(self->models[m].sequence, 0);
    }
    size_t done = (size_t)self->skip - 1;
    if (append(self, tokens, done, 0) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    while (done + 1 < size) {
        const size_t rows = size - 1 - done < ROWS ? size - 1 - done : ROWS;
        if (append(self, tokens + done, rows, rows) != EXIT_DONE) {
            return EXIT_FAILED;
        }
        for (size_t row = 0; row < rows; row++) {
            const tl_token next = tokens[++done];
            if ((size_t)next >= self->models[0].width) {
                return FAILURE("the text has token %d, which is beyond the model's logits", next);
            }
            if (done >= unscored(self)) {
                score_row(self, row, next);
            }
        }
    }
    self->windows++;
    return EXIT_DONE;
}

// `window` has room for one.
static int score_text(measurement *self, tl_token *window) {
    const scorer *model = &self->models[0];
    const size_t lead = model->start >= 0;
    const size_t room = (size_t)self->window - lead;
    const size_t stride = self->stride > 0 ? (size_t)self->stride : room;
    const bool shown = isatty(STDERR_FILENO);
    int status = EXIT_DONE;
    window[0] = model->start;
    for (size_t first = 0; first < model->count && status == EXIT_DONE; first += stride) {
        const size_t size = model->count - first < room ? model->count - first : room;
        if (lead + size <= unscored(self) || self->windows == (size_t)self->most_windows) {
            break;
        }
        if (shown) {
            fprintf(stderr, "token %zu of %zu\r", first, model->count);
        }
        memcpy(window + lead, model->tokens + first, size * sizeof *window);
        status = score_window(self, window, lead + size);
        fputs(shown ? "\033[K" : "", stderr);
    }
    return status;
}

static int report(const measurement *self, bool json) {
    const double count = (double)self->scored;
    const double perplexity = exp(self->models[0].surprise / count);
    const double reference = exp(self->models[1].surprise / count);
    const double agreement = (double)self->agreed / count;
    if (!isfinite(perplexity + reference + self->divergence)) {
        return FAILURE("the logits are not finite; the weights may be damaged");
    }
    const double divergence = fmax(self->divergence / count, 0);
    if (json) {
        printf("{\"perplexity\": %.9g, \"tokens\": %zu, \"windows\": %zu, \"window\": %d",
               perplexity, self->scored, self->windows, self->window);
        if (self->model_count == 2) {
            printf(
                ", \"against_perplexity\": %.9g, \"kl_divergence\": %.9g, "
                "\"top_token_agreement\": %.9g",
                reference, divergence, agreement);
        }
        puts("}");
        return EXIT_DONE;
    }
    printf("perplexity     %.4f\n", perplexity);
    if (self->model_count == 2) {
        printf("against        %.4f\nKL divergence  %.6f nats\nsame top token %.2f%%\n", reference,
               divergence, 100 * agreement);
    }
    printf("scored         %zu tokens in %zu window%s of up to %d\n", self->scored, self->windows,
           self->windows == 1 ? "" : "s", self->window);
    return EXIT_DONE;
}

// The start token is the one that comes before a text only when special tokens are added.
static bool find_start(scorer *self, const tl_tokenizer *tokenizer, tl_error *error) {
    tl_token *tokens[2] = {0};
    size_t counts[2] = {0};
    const bool done = !tl_tokenizer_encode(&tokens[0], &counts[0], tokenizer, "a", 1, 0, error) &&
                      !tl_tokenizer_encode(&tokens[1], &counts[1], tokenizer, "a", 1,
                                           TL_ENCODE_ADD_SPECIAL, error);
    const bool added = counts[1] > counts[0] && (counts[0] == 0 || *tokens[0] != *tokens[1]);
    self->start = done && added ? *tokens[1] : -1;
    tl_free(tokens[0]);
    tl_free(tokens[1]);
    return done;
}

static int prepare(scorer *self, const arguments *given, const char *text) {
    const int status = load(&self->session, given);
    if (status != EXIT_DONE) {
        return status;
    }
    tl_error error;
    const tl_tokenizer *tokenizer = NULL;
    if (tl_model_tokenizer(&tokenizer, self->session.model, &error) ||
        !find_start(self, tokenizer, &error) ||
        tl_tokenizer_encode(&self->tokens, &self->count, tokenizer, text, strlen(text), 0,
                            &error) ||
        tl_sequence_new(&self->sequence, self->session.engine, given->options, &error)) {
        return FAILURE("%s", error.message);
    }
    self->width = tl_model_vocabulary_size(self->session.model);
    self->logits = calloc(ROWS * self->width, sizeof *self->logits);
    return self->logits ? EXIT_DONE : FAILURE("out of memory");
}

static bool copy_shared_options(tl_options **out, const tl_options *options) {
    char *text = NULL;
    json_t *object = tl_options_get_json(&text, options, NULL) ? NULL : json_loads(text, 0, NULL);
    json_object_del(object, "weights");
    json_object_del(object, "lora");
    for (size_t i = 0; tl_option_at(i); i++) {
        if (tl_option_at(i)->scope & TL_SCOPE_REQUEST) {
            json_object_del(object, tl_option_at(i)->name);
        }
    }
    char *rest = json_dumps(object, 0);
    const bool done =
        rest && !tl_options_new(out, NULL) && !tl_options_set_json(*out, rest, strlen(rest), NULL);
    free(rest);
    json_decref(object);
    tl_free(text);
    return done;
}

// --weights, --lora, --revision and a cache policy are MODEL's alone, so that a model can be held
// against itself.
static int prepare_reference(measurement *self, const arguments *given, const char *text) {
    arguments other = {.command = given->command, .operands = {flag_text(given, "against")}};
    const scorer *ours = &self->models[0];
    scorer *theirs = &self->models[self->model_count++];
    const int status = copy_shared_options(&other.options, given->options)
                           ? prepare(theirs, &other, text)
                           : FAILURE("out of memory");
    tl_options_free(other.options);
    if (status == EXIT_DONE &&
        (ours->width != theirs->width || ours->start != theirs->start ||
         ours->count != theirs->count ||
         memcmp(ours->tokens, theirs->tokens, ours->count * sizeof *ours->tokens) != 0)) {
        return FAILURE("%s and %s have different vocabularies, so they cannot be compared",
                       given->operands[0], other.operands[0]);
    }
    return status;
}

static int settle_window(measurement *self, const arguments *given) {
    for (size_t m = 0; m < self->model_count; m++) {
        const size_t context = tl_sequence_context(self->models[m].sequence);
        if ((size_t)self->window > context) {
            if (flag_text(given, "window") || context < 2) {
                return FAILURE("a window of %d does not fit the context of %zu tokens",
                               self->window, context);
            }
            self->window = (int)context;
        }
    }
    if (self->skip >= self->window) {
        return USAGE_ERROR("--skip %d leaves nothing of a window of %d", self->skip, self->window);
    }
    const size_t count = self->models[0].count;
    if (count + (self->models[0].start >= 0) <= (size_t)self->skip) {
        return FAILURE("%s: it has %zu token%s, too few to score any", given->operands[1], count,
                       count == 1 ? "" : "s");
    }
    return EXIT_DONE;
}

static int measure(measurement *self, const arguments *given, const char *text) {
    int status = prepare(&self->models[0], given, text);
    if (status == EXIT_DONE && flag_text(given, "against")) {
        status = prepare_reference(self, given, text);
    }
    status = status == EXIT_DONE ? settle_window(self, given) : status;
    if (status != EXIT_DONE) {
        return status;
    }
    self->weights = calloc(self->models[0].width, sizeof *self->weights);
    tl_token *window = calloc((size_t)self->window, sizeof *window);
    status = self->weights && window ? score_text(self, window) : FAILURE("out of memory");
    free(window);
    return status == EXIT_DONE ? report(self, flag_text(given, "json") != NULL) : status;
}

static void drop_closing_newlines(char *text) {
    char *end = text + strlen(text);
    while (end > text && end[-1] == '\n') {
        end--;
    }
    *end = '\0';
}

static int run(const arguments *given) {
    measurement self = {
        .model_count = 1, .window = DEFAULT_WINDOW, .skip = 1, .most_windows = MOST_TOKENS};
    if (flag_integer(given, "window", 2, MOST_TOKENS, &self.window) ||
        flag_integer(given, "skip", 1, MOST_TOKENS, &self.skip) ||
        flag_integer(given, "stride", 1, MOST_TOKENS, &self.stride) ||
        flag_integer(given, "windows", 1, MOST_TOKENS, &self.most_windows)) {
        return EXIT_USAGE;
    }
    const char *policy = flag_text(given, "kv-policy");
    if (policy && (strcasecmp(policy, "snapkv") == 0 || strcasecmp(policy, "pyramidkv") == 0) &&
        self.skip == 1) {
        return USAGE_ERROR("--kv-policy %s compresses a prompt; give its length as --skip", policy);
    }
    char *text = NULL;
    int status = input_read_prose(&text, given->operands[1]);
    if (status == EXIT_DONE) {
        drop_closing_newlines(text);
        status = measure(&self, given, text);
    }
    for (size_t m = 0; m < self.model_count; m++) {
        tl_sequence_free(self.models[m].sequence);
        tl_free(self.models[m].tokens);
        free(self.models[m].logits);
        unload(&self.models[m].session);
    }
    free(self.weights);
    free(text);
    return status;
}

static const flag FLAGS[] = {
    {"against", "MODEL",
     "A reference, as stored and without --lora: adds KL divergence and top-token agreement."},
    {"window", "N", "Tokens in a window. Default: 512, or the context if that is less."},
    {"skip", "N", "Tokens at the start of each window that are not scored. Default: 1."},
    {"stride", "N", "Tokens from one window's start to the next. Default: they do not overlap."},
    {"windows", "N", "Stop after this many windows. Default: all."},
    {"json", NULL, "Print one JSON object."},
    {0},
};

const command PERPLEXITY_COMMAND = {
    .name = "perplexity",
    .operands = "MODEL FILE",
    .most_operands = 2,
    .summary = "Measure how well a model predicts a text",
    .description =
        "Cuts the text of FILE (- for stdin) into windows, and scores each "
        "token given those before it in its window.",
    .example = "tokenloom perplexity HuggingFaceTB/SmolLM2-135M-Instruct README.md",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL | TL_SCOPE_ENGINE | TL_SCOPE_CACHE,
    .run = run,
};
