// Counters that any thread may change, and their page in Prometheus's text format.
#ifndef SERVER_METRICS_H
#define SERVER_METRICS_H

#include <stdatomic.h>
#include <stdint.h>

#include "openai/text.h"

typedef enum metric {
    METRIC_CONNECTIONS,
    METRIC_REQUESTS_OPEN,
    METRIC_REQUESTS_WAITING,
    METRIC_SEQUENCES_RUNNING,
    METRIC_SEQUENCES_WAITING,
    METRIC_KV_LIMIT,
    METRIC_KV_LIVE,
    METRIC_KV_CACHED,
    METRIC_PREEMPTIONS,
    METRIC_ABANDONED,
    METRIC_PROMPT_TOKENS,
    METRIC_CACHED_TOKENS,
    METRIC_COMPLETION_TOKENS,
    METRIC_COUNT,
} metric;

enum { BUCKET_COUNT = 12, STATUS_COUNT = 600 };

typedef struct histogram {
    _Atomic int64_t counts[BUCKET_COUNT + 1];  // the last is for what is above every bound
    _Atomic int64_t microseconds;
} histogram;

// Start from zero.
typedef struct metrics {
    _Atomic int64_t values[METRIC_COUNT];
    _Atomic int64_t responses[STATUS_COUNT];
    histogram first_token;
    histogram duration;
} metrics;

void histogram_add(histogram *self, double seconds);
void metrics_write(const metrics *self, text_buffer *out);

#endif
