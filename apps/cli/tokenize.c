// tokenloom tokenize: text to ids and back, one text or a JSON line at a time.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "batch_input.h"
#include "console.h"
#include "ids.h"
#include "input.h"
#include "vocabulary.h"

enum { TEXT_LIMIT = 1 << 30 };

typedef struct job {
    const tl_tokenizer *tokenizer;
    unsigned encode_flags;
    unsigned decode_flags;
    bool decode;
    bool count;
    bool jsonl;
    char place[48];  // what messages call the input
} job;

// Ends with a NUL that `size` does not count.
typedef struct text {
    char *data;
    size_t size;
} text;

static int encode(const job *self, const char *data, size_t size) {
    id_list ids;
    tl_error error;
    if (tl_tokenizer_encode(&ids.items, &ids.count, self->tokenizer, data, size, self->encode_flags,
                            &error) != TL_OK) {
        return FAILURE("%s: %s", self->place, error.message);
    }
    if (self->count) {
        printf(self->jsonl ? "{\"count\":%zu}\n" : "%zu\n", ids.count);
    } else {
        fputs(self->jsonl ? "{\"ids\":[" : "", stdout);
        ids_print(ids, self->jsonl ? ',' : ' ');
        puts(self->jsonl ? "]}" : "");
    }
    tl_free(ids.items);
    return EXIT_DONE;
}

// A pipe gets the text and no more, so that decoding undoes encoding.
static int print_text(const job *self, text decoded) {
    if (!self->jsonl) {
        fwrite(decoded.data, 1, decoded.size, stdout);
        fputs(isatty(STDOUT_FILENO) ? "\n" : "", stdout);
        return EXIT_DONE;
    }
    json_t *answer = json_pack("{ss%}", "text", decoded.data, decoded.size);
    if (!answer) {
        return FAILURE("out of memory");
    }
    json_dumpf(answer, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(answer);
    return EXIT_DONE;
}

// Nothing is printed unless every id is good.
static int decode(const job *self, id_list ids) {
    text decoded = {0};
    tl_error error;
    if (tl_tokenizer_decode(&decoded.data, &decoded.size, self->tokenizer, ids.items, ids.count,
                            self->decode_flags, &error) != TL_OK) {
        return FAILURE("%s: %s", self->place, error.message);
    }
    const int status = print_text(self, decoded);
    tl_free(decoded.data);
    return status;
}

static int answer_text(const job *self, const char *data, size_t size) {
    if (!self->decode) {
        return encode(self, data, size);
    }
    id_list ids;
    int status = ids_from_text(&ids, data, size, self->place);
    status = status == EXIT_DONE ? decode(self, ids) : status;
    free(ids.items);
    return status;
}

static int answer_object(const job *self, const json_t *request) {
    if (!self->decode) {
        const json_t *string = json_object_get(request, "text");
        return json_is_string(string)
                   ? encode(self, json_string_value(string), json_string_length(string))
                   : FAILURE("%s: expected an object with a string \"text\"", self->place);
    }
    id_list ids;
    int status = ids_from_json(&ids, json_object_get(request, "ids"), self->place);
    status = status == EXIT_DONE ? decode(self, ids) : status;
    free(ids.items);
    return status;
}

static int answer_line(job *self, const record *line) {
    snprintf(self->place, sizeof self->place, "stdin: line %zu", line->line);
    if (line->fault) {
        return FAILURE("%s: %s", self->place, line->fault);
    }
    json_error_t cause;
    json_t *request = json_loadb(line->text, line->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &cause);
    if (!request) {
        return FAILURE("%s, column %d: %s", self->place, cause.column, cause.text);
    }
    const int status = answer_object(self, request);
    json_decref(request);
    output_write("", 0);  // the caller may be waiting for this line before it sends the next
    return status;
}

static int answer_lines(job *self) {
    batch_input input;
    int status = batch_input_open(&input, "-", "line", false);
    input.limit = TEXT_LIMIT;
    input_event event = INPUT_PENDING;
    while (status == EXIT_DONE && event != INPUT_END && !output_is_closed()) {
        record line;
        event = batch_input_next(&input, &line, true);
        status = event == INPUT_FAILED ? EXIT_FAILED : EXIT_DONE;
        status = event == INPUT_RECORD ? answer_line(self, &line) : status;
    }
    batch_input_close(&input);
    return status;
}

static int answer_input(job *self, const char *argument) {
    if (argument) {
        snprintf(self->place, sizeof self->place, "TEXT");
        return answer_text(self, argument, strlen(argument));
    }
    if (self->jsonl) {
        return answer_lines(self);
    }
    text input = {0};
    int status = input_read_bytes(&input.data, &input.size, "-", TEXT_LIMIT);
    if (status == EXIT_DONE && self->decode) {
        status = input_check_start(input.data, false, self->place);
    }
    if (status == EXIT_DONE) {
        status = answer_text(self, input.data, input.size);
    }
    free(input.data);
    return status;
}

static int export_to(const tl_tokenizer *tokenizer, const char *path) {
    char *rest = NULL;
    tl_error error;
    interrupt_catch();  // so that no temporary file stays behind
    const tl_status status = tl_tokenizer_export(&rest, tokenizer, path, &error);
    interrupt_release();
    if (rest) {
        puts(rest);
    }
    tl_free(rest);
    return status == TL_OK ? EXIT_DONE : FAILURE("%s", error.message);
}

static int check_usage(const arguments *given) {
    static const char *const clashes[][2] = {
        {"decode", "count"},
        {"decode", "no-add-special"},
        {"decode", "no-parse-special"},
        {"export", "decode"},
        {"export", "count"},
        {"export", "jsonl"},
        {"export", "no-add-special"},
        {"export", "no-parse-special"},
    };
    for (size_t i = 0; i < sizeof clashes / sizeof clashes[0]; i++) {
        if (flag_text(given, clashes[i][0]) && flag_text(given, clashes[i][1])) {
            return USAGE_ERROR("--%s does not go with --%s", clashes[i][1], clashes[i][0]);
        }
    }
    if (flag_text(given, "skip-special") && !flag_text(given, "decode")) {
        return USAGE_ERROR("--skip-special needs --decode");
    }
    if (flag_text(given, "export")) {
        return given->operands[1] ? USAGE_ERROR("--export takes no TEXT") : EXIT_DONE;
    }
    if (flag_text(given, "jsonl")) {
        return given->operands[1] ? USAGE_ERROR("--jsonl reads stdin, and takes no TEXT")
                                  : EXIT_DONE;
    }
    if (!given->operands[1] && isatty(STDIN_FILENO)) {
        return USAGE_ERROR("give the text as an argument, or through a pipe");
    }
    return EXIT_DONE;
}

static int run(const arguments *given) {
    tl_tokenizer *tokenizer = NULL;
    int status = check_usage(given);
    status = status == EXIT_DONE ? load_vocabulary(&tokenizer, given) : status;
    if (status != EXIT_DONE) {
        return status;
    }
    job self = {
        .tokenizer = tokenizer,
        .encode_flags = (flag_text(given, "no-add-special") ? 0 : TL_ENCODE_ADD_SPECIAL) |
                        (flag_text(given, "no-parse-special") ? 0 : TL_ENCODE_PARSE_SPECIAL),
        .decode_flags = flag_text(given, "skip-special") ? TL_DECODE_SKIP_SPECIAL : 0,
        .decode = flag_text(given, "decode") != NULL,
        .count = flag_text(given, "count") != NULL,
        .jsonl = flag_text(given, "jsonl") != NULL,
        .place = "stdin",
    };
    const char *target = flag_text(given, "export");
    status = target ? export_to(tokenizer, target) : answer_input(&self, given->operands[1]);
    tl_tokenizer_free(tokenizer);
    return status;
}

static const flag FLAGS[] = {
    {"decode", NULL, "Turn ids into text."},
    {"count", NULL, "Print only the number of tokens."},
    {"jsonl", NULL, "Answer each line {\"text\": ...} of stdin with a line {\"ids\": [...]}."},
    {"no-add-special", NULL, "Leave out the tokens that go around a text, such as BOS."},
    {"no-parse-special", NULL, "Take the spelling of a special token as plain text."},
    {"skip-special", NULL, "With --decode, special tokens give no text."},
    {"export", "FILE", "Write the vocabulary as a .json or a .tiktoken file."},
    PATTERN_FLAG,
    {"unk-token", "TOKEN", "WordPiece and Unigram: the token for text that has no pieces."},
    {"continuing-subword-prefix", "TEXT", "WordPiece: what starts a word's later pieces."},
    {"max-input-chars-per-word", "N", "WordPiece: a longer word is the unknown token."},
    {0},
};

const command TOKENIZE_COMMAND = {
    .name = "tokenize",
    .operands = "VOCAB [TEXT]",
    .most_operands = 2,
    .summary = "Turn text into token ids, and back",
    .description =
        "Prints the ids of TEXT, or of stdin. VOCAB is a model, whose weights are not loaded, a "
        "tokenizer.json, a GGUF vocabulary or a .tiktoken file.",
    .example = "tokenloom tokenize openai-community/gpt2 \"Hello, world\"",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB,
    .run = run,
};
