// Settles the limits on keys and values, and counts pages against them.
#include "decode/kv_budget.h"

#include "base/sizes.h"
#include "base/system.h"
#include "decode/engine.h"
#include "kernels/device.h"

enum { LEAST_DEFAULT_MIB = 256, DEFAULT_PREFIX_MIB = 1024, DEFAULT_PREFIX_TOKENS = 16384 };

size_t budget_bytes_for(const tl_engine *engine, size_t length) {
    return !engine ? 0
                   : cache_bytes_for(runner_cache(engine->runner), length) +
                         budget_bytes_for(engine->drafting.engine, length) +
                         budget_bytes_for(engine->amateur.engine, length);
}

static uint64_t weight_bytes(const tl_model *model) {
    return model ? model->matrices.size : 0;
}

// Half of what the weights leave, or as much of the other half as one full context needs.
static int64_t default_mebibytes(const tl_engine *engine) {
    const uint64_t weights = weight_bytes(engine->model) + weight_bytes(engine->drafting.model) +
                             weight_bytes(engine->amateur.model);
    const uint64_t own = runner_device(engine->runner)->memory;
    const uint64_t memory = own > 0 ? own : system_memory("");
    const uint64_t left = memory - MIN(memory, weights);
    const uint64_t full = budget_bytes_for(engine, (size_t)engine->context);
    const uint64_t bytes = MAX(left / 2, MIN(full, left));
    return (int64_t)MIN(MAX(DIVIDE_UP(bytes, MEBIBYTE), LEAST_DEFAULT_MIB), INT32_MAX);
}

static size_t bytes_of(int64_t mebibytes) {
    return MIN((size_t)mebibytes, SIZE_MAX / 2 / MEBIBYTE) * MEBIBYTE;
}

void budget_start(tl_engine *engine, const tl_options *options) {
    kv_budget *self = &engine->budget;
    const int64_t given = option_integer(options, "kv_memory", 0);
    self->limit = bytes_of(given > 0 ? given : default_mebibytes(engine));
    self->prefix_limit = bytes_of(option_integer(options, "prefix_memory", DEFAULT_PREFIX_MIB));
    self->keeps_last = !option_given(options, "prefix_memory");
    if (self->keeps_last) {
        const size_t enough = cache_bytes_for(runner_cache(engine->runner), DEFAULT_PREFIX_TOKENS);
        self->prefix_limit = MIN(self->prefix_limit, enough);
    }
}

size_t budget_most_tokens(const tl_engine *engine) {
    return engine->budget.limit / budget_bytes_for(engine, PAGE_TOKENS) * PAGE_TOKENS;
}

static size_t used_bytes(const tl_engine *engine) {
    return !engine ? 0
                   : cache_bytes_in_use(runner_cache(engine->runner)) +
                         used_bytes(engine->drafting.engine) + used_bytes(engine->amateur.engine);
}

size_t budget_live_bytes(const tl_engine *engine) {
    return used_bytes(engine) - prefixes_idle_bytes(&engine->prefixes);
}

bool budget_make_room(tl_engine *engine, size_t bytes) {
    bool possible = budget_live_bytes(engine) + bytes <= engine->budget.limit;
    while (possible && used_bytes(engine) + bytes > engine->budget.limit) {
        possible = prefixes_evict(&engine->prefixes);
    }
    return possible;
}

void budget_trim_prefixes(tl_engine *engine, size_t length) {
    const kv_budget *self = &engine->budget;
    const size_t last =
        cache_bytes_for(runner_cache(engine->runner), self->keeps_last ? length : 0);
    prefixes_trim(&engine->prefixes, MAX(self->prefix_limit, last));
}
