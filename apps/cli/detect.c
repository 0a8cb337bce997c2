// tokenloom detect: tests a text, or token ids, for the watermark.
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console.h"
#include "ids.h"
#include "input.h"
#include "loading.h"
#include "vocabulary.h"

#define WHITE_SPACE " \t\r\n"
#define GREEN "\033[32m"
#define PLAIN "\033[0m"

typedef struct job {
    const arguments *given;
    const char *source;  // what messages call the input
    double threshold;
    bool reads_ids;
    bool colours;
    size_t vocabulary_size;
    bool size_is_assumed;  // it is the tokenizer's, for want of a model's
    tl_tokenizer *tokenizer;
    char *text;
    id_list ids;
    tl_span *spans;  // [ids.count] in `text`, if that is coloured
    bool *green;     // [ids.count] if anything is coloured
} job;

static int read_flags(job *self) {
    const arguments *given = self->given;
    int size = 0;
    if (flag_number(given, "z-threshold", -DBL_MAX, DBL_MAX, &self->threshold) != EXIT_DONE ||
        flag_integer(given, "vocab-size", 1, TL_WATERMARK_MAX_VOCABULARY, &size) != EXIT_DONE) {
        return EXIT_USAGE;
    }
    self->vocabulary_size = (size_t)size;
    if (!given->operands[1] && !input_is_piped()) {
        return USAGE_ERROR("give the text as a FILE, or through a pipe");
    }
    const char *no_colour = getenv("NO_COLOR");
    self->colours =
        isatty(STDOUT_FILENO) && !flag_text(given, "json") && !(no_colour && *no_colour);
    self->reads_ids = flag_text(given, "ids") != NULL;
    return EXIT_DONE;
}

static int read_vocabulary(job *self) {
    char *path = NULL;
    if (resolve_vocabulary(&path, self->given) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    tl_error error;
    const bool failed = self->vocabulary_size == 0 &&
                        tl_model_read_vocabulary_size(&self->vocabulary_size, path, &error);
    tl_free(path);
    if (failed) {
        return FAILURE("%s", error.message);
    }
    self->size_is_assumed = self->vocabulary_size == 0;
    if (self->reads_ids && !self->size_is_assumed) {
        return EXIT_DONE;
    }
    const int status = load_vocabulary(&self->tokenizer, self->given);
    if (status == EXIT_DONE && self->size_is_assumed) {
        self->vocabulary_size = tl_tokenizer_size(self->tokenizer);
    }
    return status;
}

// Undoes what saving a text adds: blank lines around it, and CR as the end of a line.
static size_t tidy(char *text) {
    const char *from = text;
    size_t blank = strspn(from, WHITE_SPACE);
    while (blank > 0 && !strchr("\r\n", from[blank - 1])) {
        blank--;
    }
    size_t size = 0;
    for (from += blank; *from; from++) {
        text[size++] = (char)(*from == '\r' ? '\n' : *from);
    }
    while (size > 0 && strchr(WHITE_SPACE, text[size - 1])) {
        size--;
    }
    text[size] = '\0';
    return size;
}

static int encode(job *self) {
    const size_t size = tidy(self->text);
    id_list *ids = &self->ids;
    const unsigned flags = TL_ENCODE_PARSE_SPECIAL;
    tl_error error;
    const tl_status status =
        self->colours
            ? tl_tokenizer_encode_offsets(&ids->items, &self->spans, &ids->count, self->tokenizer,
                                          self->text, size, flags, &error)
            : tl_tokenizer_encode(&ids->items, &ids->count, self->tokenizer, self->text, size,
                                  flags, &error);
    return status == TL_OK ? EXIT_DONE : FAILURE("%s: %s", self->source, error.message);
}

static int read_tokens(job *self) {
    const char *path = self->given->operands[1] ? self->given->operands[1] : "-";
    self->source = input_name(path);
    if ((self->reads_ids ? input_read : input_read_prose)(&self->text, path) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    return self->reads_ids ? ids_from_text(&self->ids, self->text, strlen(self->text), self->source)
                           : encode(self);
}

// A character that tokens share takes the colour of the first.
static void print_coloured_text(const job *self) {
    size_t shown = 0;
    for (size_t i = 0; i < self->ids.count; i++) {
        const size_t end = self->spans[i].end;
        const bool ends_run = i + 1 == self->ids.count || self->green[i + 1] != self->green[i];
        if (ends_run && end > shown) {
            fputs(self->green[i] ? GREEN : "", stdout);
            output_write_inert(self->text + shown, end - shown);
            fputs(self->green[i] ? PLAIN : "", stdout);
            shown = end;
        }
    }
    output_write_inert(self->text + shown, strlen(self->text + shown));
}

static void print_coloured(const job *self) {
    if (self->reads_ids) {
        for (size_t i = 0; i < self->ids.count; i++) {
            printf(self->green[i] ? "%s" GREEN "%d" PLAIN : "%s%d", i > 0 ? " " : "",
                   self->ids.items[i]);
        }
    } else {
        print_coloured_text(self);
    }
    fputs("\n\n", stdout);
}

static void print_score(const job *self, tl_watermark_score score) {
    const bool marked = score.z > self->threshold;
    if (flag_text(self->given, "json")) {
        printf("{\"watermarked\": %s, \"z\": %.17g, \"p_value\": %.17g, ",
               marked ? "true" : "false", score.z, score.p_value);
        printf("\"green\": %zu, \"scored\": %zu}\n", score.green, score.scored);
    } else {
        printf("%s: z = %.2f, p %c %.2g, %zu green of %zu scored\n",
               marked ? "watermarked" : "no watermark found", score.z,
               score.p_value < DBL_MIN ? '<' : '=',
               score.p_value < DBL_MIN ? 1e-300 : score.p_value, score.green, score.scored);
    }
    if (!marked && self->size_is_assumed) {
        note("assumed a vocabulary of %zu tokens; if the model's is padded, pass --vocab-size",
             self->vocabulary_size);
    }
}

static int detect(job *self) {
    if (self->colours) {
        self->green = calloc(self->ids.count + 1, sizeof *self->green);
        if (!self->green) {
            return FAILURE("out of memory");
        }
    }
    tl_watermark watermark = {.size = sizeof watermark};
    const unsigned flags = flag_text(self->given, "count-repeats") ? TL_WATERMARK_COUNT_REPEATS : 0;
    tl_watermark_score score;
    tl_error error;
    if (tl_watermark_from_options(&watermark, NULL, self->given->options, &error) != TL_OK ||
        tl_watermark_detect(&score, self->green, &watermark, self->vocabulary_size, self->ids.items,
                            self->ids.count, flags, &error) != TL_OK) {
        return FAILURE("%s: %s", self->source, error.message);
    }
    if (self->colours) {
        print_coloured(self);
    }
    print_score(self, score);
    return EXIT_DONE;
}

static int run(const arguments *given) {
    job self = {.given = given, .threshold = 4};
    int status = read_flags(&self);
    status = status == EXIT_DONE ? read_vocabulary(&self) : status;
    status = status == EXIT_DONE ? read_tokens(&self) : status;
    status = status == EXIT_DONE ? detect(&self) : status;
    if (self.reads_ids) {
        free(self.ids.items);
    } else {
        tl_free(self.ids.items);
    }
    tl_tokenizer_free(self.tokenizer);
    tl_free(self.spans);
    free(self.text);
    free(self.green);
    return status;
}

static const flag FLAGS[] = {
    {"ids", NULL, "The input holds token ids, not text."},
    {"vocab-size", "N", "The model's padded vocabulary size, where VOCAB is only a tokenizer."},
    {"z-threshold", "X", "The text is watermarked if z is above this. Default: 4."},
    {"count-repeats", NULL, "Score a pair of tokens each time it occurs, as transformers does."},
    {"json", NULL, "Print a JSON object."},
    PATTERN_FLAG,
    {0},
};

const command DETECT_COMMAND = {
    .name = "detect",
    .operands = "VOCAB [FILE]",
    .most_operands = 2,
    .summary = "Test a text for the watermark",
    .description =
        "Counts the green tokens in FILE, or in stdin, and shows them on a terminal. VOCAB is the "
        "model that wrote the text, whose weights are not loaded, or its tokenizer. The key and "
        "the gamma must be those that marked the text; the delta and the place do not matter.",
    .example = "tokenloom detect distilbert/distilgpt2 story.txt --watermark-key 42",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB,
    .group = "Watermark",
    .run = run,
};
