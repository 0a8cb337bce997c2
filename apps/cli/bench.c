// tokenloom bench: times the forward function on seeded random ids.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "loading.h"

enum { MOST_TOKENS = 1 << 30, MOST_REPEATS = 1000 };

typedef struct plan {
    int prompt_tokens;
    int new_tokens;
    int depth;
    int repeat;
} plan;

typedef struct bench {
    plan plan;
    tl_sequence *base;      // the depth
    tl_sequence *sequence;  // a fork of it, as a cache policy allows no way back
    tl_token *tokens;       // those of the depth, then those that each part takes
    float *logits;          // one row
    size_t width;
    uint64_t hash;  // of the logits of one repeat
    tl_error error;
} bench;

// FNV-1a's step on two floats at a time, with the high half folded down so that no bit is lost.
static void hash_logits(bench *self) {
    uint64_t hash = self->hash;
    for (size_t i = 0; i < self->width; i += 2) {
        uint64_t word = 0;
        memcpy(&word, self->logits + i, sizeof word);
        hash = (hash ^ word) * 0x100000001B3;
        hash ^= hash >> 32;
    }
    self->hash = hash;
}

// From the depth, appends `calls` times `size` tokens with the logits of the last one each time.
static bool time_part(double *rate, bench *self, int calls, int size) {
    tl_sequence_free(self->sequence);
    if (tl_sequence_fork(&self->sequence, self->base, &self->error) != TL_OK) {
        return false;
    }
    const tl_token *next = self->tokens + self->plan.depth;
    double seconds = 0;
    for (int i = 0; i < calls && size > 0; i++, next += size) {
        const double start = seconds_now();
        if (tl_sequence_append(self->sequence, next, (size_t)size, self->logits, 1, &self->error)) {
            return false;
        }
        seconds += seconds_now() - start;
        hash_logits(self);
    }
    *rate = seconds > 0 ? (double)calls * size / seconds : 0;
    return true;
}

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static bool measure(double *prompt_rate, double *decode_rate, bench *self) {
    const plan *asked = &self->plan;
    double prompt[MOST_REPEATS];
    double decode[MOST_REPEATS];
    bool going = tl_sequence_append(self->base, self->tokens, (size_t)asked->depth, NULL, 0,
                                    &self->error) == TL_OK;
    // The warm-up, whose rates are overwritten: the whole prompt and one new token.
    going = going && time_part(prompt, self, 1, asked->prompt_tokens) &&
            time_part(decode, self, asked->new_tokens > 0, 1);
    for (int i = 0; going && i < asked->repeat; i++) {
        self->hash = 0xCBF29CE484222325;
        going = time_part(&prompt[i], self, 1, asked->prompt_tokens) &&
                time_part(&decode[i], self, asked->new_tokens, 1);
    }
    if (going) {
        *prompt_rate = median(prompt, asked->repeat);
        *decode_rate = median(decode, asked->repeat);
    }
    return going;
}

static int measure_and_print(bench *self, const loaded *session, bool json) {
    double prompt = 0;
    double decode = 0;
    if (!measure(&prompt, &decode, self)) {
        return FAILURE("%s", self->error.message);
    }
    const double gigabytes = decode * (double)tl_model_bytes_per_token(session->model) / 1e9;
    const char *isa = tl_engine_isa(session->engine);
    if (json) {
        printf(
            "{\"prompt_tps\": %.6g, \"decode_tps\": %.6g, \"decode_gbps\": %.6g, "
            "\"isa\": \"%s\", \"logits_hash\": \"%016" PRIx64 "\"}\n",
            prompt, decode, gigabytes, isa, self->hash);
        return EXIT_DONE;
    }
    if (self->plan.prompt_tokens > 0) {
        printf("prompt       %.1f tokens/s over %d tokens\n", prompt, self->plan.prompt_tokens);
    }
    if (self->plan.new_tokens > 0) {
        printf("decode       %.1f tokens/s over %d tokens, %.1f GB/s of weights\n", decode,
               self->plan.new_tokens, gigabytes);
    }
    printf("isa          %s\nlogits hash  %016" PRIx64 "\n", isa, self->hash);
    return EXIT_DONE;
}

static int run_plan(plan asked, tl_sequence *base, const loaded *session, bool json) {
    const bool prompt_is_longer = asked.prompt_tokens >= asked.new_tokens;
    const int part = prompt_is_longer ? asked.prompt_tokens : asked.new_tokens;
    const size_t count = (size_t)asked.depth + (size_t)part;
    if (count > tl_sequence_context(base)) {
        return FAILURE("--depth %d and --%s %d need %zu tokens, but the context holds %zu",
                       asked.depth, prompt_is_longer ? "prompt-tokens" : "new-tokens", part, count,
                       tl_sequence_context(base));
    }
    const size_t width = tl_model_vocabulary_size(session->model);
    tl_token *tokens = calloc(count, sizeof *tokens);
    float *logits = calloc(width + 1, sizeof *logits);  // the hash reads pairs
    tl_random random = tl_random_start(0);
    for (size_t i = 0; tokens && i < count; i++) {
        tokens[i] = (tl_token)(tl_random_next(&random) * (double)width);
    }
    bench self = {asked, base, .tokens = tokens, .logits = logits, .width = width};
    const int status =
        tokens && logits ? measure_and_print(&self, session, json) : FAILURE("out of memory");
    tl_sequence_free(self.sequence);
    free(tokens);
    free(logits);
    return status;
}

static int run(const arguments *given) {
    plan asked = {.prompt_tokens = 512, .new_tokens = 64, .depth = 0, .repeat = 3};
    if (flag_integer(given, "prompt-tokens", 0, MOST_TOKENS, &asked.prompt_tokens) ||
        flag_integer(given, "new-tokens", 0, MOST_TOKENS, &asked.new_tokens) ||
        flag_integer(given, "depth", 0, MOST_TOKENS, &asked.depth) ||
        flag_integer(given, "repeat", 1, MOST_REPEATS, &asked.repeat)) {
        return EXIT_USAGE;
    }
    if (asked.prompt_tokens == 0 && asked.new_tokens == 0) {
        return USAGE_ERROR("--prompt-tokens and --new-tokens are both 0, so nothing is timed");
    }
    loaded session;
    int status = load(&session, given);
    tl_sequence *base = NULL;
    tl_error error;
    if (status == EXIT_DONE) {
        status = tl_sequence_new(&base, session.engine, given->options, &error) == TL_OK
                     ? run_plan(asked, base, &session, flag_text(given, "json") != NULL)
                     : FAILURE("%s", error.message);
    }
    tl_sequence_free(base);
    unload(&session);
    return status;
}

static const flag FLAGS[] = {
    {"prompt-tokens", "N", "Tokens taken in as one prompt; 0 skips that part. Default: 512."},
    {"new-tokens", "N", "Tokens decoded one at a time; 0 skips that part. Default: 64."},
    {"depth", "N", "Tokens in the cache when each part starts. Default: 0."},
    {"repeat", "N", "Timed runs, of which the median is shown. Default: 3."},
    {"json", NULL, "Print one JSON object."},
    {0},
};

const command BENCH_COMMAND = {
    .name = "bench",
    .operands = "MODEL",
    .most_operands = 1,
    .summary = "Measure prompt and decode speed",
    .description =
        "Times the forward function that run uses, on seeded random token ids, after one untimed "
        "warm-up. The hash of the logits is the same for any threads, batch size and instruction "
        "set.",
    .example = "tokenloom bench HuggingFaceTB/SmolLM2-135M-Instruct --weights q8_0",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL | TL_SCOPE_ENGINE | TL_SCOPE_CACHE,
    .run = run,
};
