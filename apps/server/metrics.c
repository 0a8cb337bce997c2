// The page of metrics.
#include "metrics.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;  // a counter's ends in "_total"
    const char *help;
} METRICS[METRIC_COUNT] = {
    [METRIC_CONNECTIONS] = {"connections", "Open connections."},
    [METRIC_REQUESTS_OPEN] = {"requests_open", "Requests being prepared, queued or generated."},
    [METRIC_REQUESTS_WAITING] = {"requests_waiting", "Requests in the queue."},
    [METRIC_SEQUENCES_RUNNING] = {"sequences_running", "Sequences that hold keys and values."},
    [METRIC_SEQUENCES_WAITING] = {"sequences_waiting", "Sequences that wait for rows or memory."},
    [METRIC_KV_LIMIT] = {"kv_limit_bytes", "The most memory for keys and values."},
    [METRIC_KV_LIVE] = {"kv_live_bytes", "Keys and values of running sequences."},
    [METRIC_KV_CACHED] = {"kv_cached_bytes", "Keys and values kept for later prompts."},
    [METRIC_PREEMPTIONS] = {"preemptions_total", "Sequences that gave up memory to be recomputed."},
    [METRIC_ABANDONED] = {"requests_abandoned_total", "Requests whose client left."},
    [METRIC_PROMPT_TOKENS] = {"prompt_tokens_total", "Tokens of prompts, counted as they end."},
    [METRIC_CACHED_TOKENS] = {"cached_tokens_total", "Those of them that came from the cache."},
    [METRIC_COMPLETION_TOKENS] = {"completion_tokens_total", "Tokens generated."},
};

static const double BOUNDS[BUCKET_COUNT] = {0.01, 0.03, 0.1, 0.25, 0.5, 1,
                                            2.5,  5,    10,  30,   100, 300};

void histogram_add(histogram *self, double seconds) {
    size_t bucket = 0;
    while (bucket < BUCKET_COUNT && seconds > BOUNDS[bucket]) {
        bucket++;
    }
    self->counts[bucket]++;
    self->microseconds += (int64_t)(seconds * 1e6);
}

__attribute__((format(printf, 2, 3))) static void print(text_buffer *out, const char *format, ...) {
    char line[256];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    text_add(out, line);
}

static void write_heading(text_buffer *out, const char *name, const char *help, const char *type) {
    print(out, "# HELP tokenloom_%s %s\n# TYPE tokenloom_%s %s\n", name, help, name, type);
}

static void write_histogram(text_buffer *out, const histogram *self, const char *name,
                            const char *help) {
    write_heading(out, name, help, "histogram");
    int64_t count = 0;
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        count += self->counts[i];
        print(out, "tokenloom_%s_bucket{le=\"%g\"} %" PRId64 "\n", name, BOUNDS[i], count);
    }
    count += self->counts[BUCKET_COUNT];
    print(out, "tokenloom_%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    print(out, "tokenloom_%s_sum %.6f\n", name, (double)self->microseconds / 1e6);
    print(out, "tokenloom_%s_count %" PRId64 "\n", name, count);
}

void metrics_write(const metrics *self, text_buffer *out) {
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        const char *name = METRICS[i].name;
        write_heading(out, name, METRICS[i].help, strstr(name, "_total") ? "counter" : "gauge");
        print(out, "tokenloom_%s %" PRId64 "\n", name, self->values[i]);
    }
    write_heading(out, "responses_total", "Responses by status; 499 is a client that left.",
                  "counter");
    for (int status = 0; status < STATUS_COUNT; status++) {
        const int64_t count = self->responses[status];
        if (count > 0) {
            print(out, "tokenloom_responses_total{status=\"%d\"} %" PRId64 "\n", status, count);
        }
    }
    write_histogram(out, &self->first_token, "first_token_seconds",
                    "From a request's arrival to its first token.");
    write_histogram(out, &self->duration, "request_seconds",
                    "From a request's arrival to its last token.");
}
