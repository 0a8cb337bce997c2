// The table of cache policies, with their options and defaults.
#include "decode/policy/policy.h"

#include <string.h>

#include "base/sizes.h"

enum {
    MOST_DEFAULT_BUDGET = 2048,
    DEFAULT_SINKS = 4,
    DEFAULT_OBSERVED = 32,
    MOST_DEFAULT_INTERVAL = 64,
    PYRAMID_SLOPE = 20,  // the paper's beta
    MOST_SETTINGS = 4,
};

struct policy_kind {
    const char *name;
    const char *settings[MOST_SETTINGS];  // the options that only some policies take
    // Fills in the rest, given the budget.
    tl_status (*start)(policy *self, const tl_options *options, tl_error *error);
    bool follows_prompt;
};

static int same_budget(const kv_rule *rule, int layer_index) {
    (void)layer_index;
    return ((const policy *)rule)->budget;
}

static int pyramid_budget(const kv_rule *rule, int layer_index) {
    const policy *self = (const policy *)rule;
    const size_t layers = (size_t)self->layer_count;
    const size_t share = tl_pyramid_budget((size_t)layer_index, layers, layers * self->budget,
                                           (size_t)self->least_budget);
    return (int)MIN(share, ENDLESS_CONTEXT);
}

static tl_status select_sinks(const kv_rule *rule, int32_t *kept, const float *attention, int count,
                              int budget, tl_error *error) {
    (void)attention;
    (void)error;
    tl_keep_sinks(kept, (size_t)count, (size_t)rule->sinks, (size_t)(budget - rule->sinks));
    return TL_OK;
}

// H2O is SnapKV's selection without pooling, on other sums.
static tl_status select_attended(const kv_rule *rule, int32_t *kept, const float *attention,
                                 int count, int budget, tl_error *error) {
    const policy *self = (const policy *)rule;
    size_t kept_count = 0;
    return tl_keep_snapkv(kept, &kept_count, attention, (size_t)count, (size_t)budget,
                          (size_t)self->recent, self->pooling, (size_t)self->kernel, error);
}

static tl_status read_part(int *out, const policy *self, const tl_options *options,
                           const char *name, int otherwise, int most, tl_error *error) {
    *out = (int)option_integer(options, name, MIN(otherwise, most));
    if (*out > most) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s is %d, but kv_budget %d allows at most %d", name,
                    *out, self->budget, most);
    }
    return TL_OK;
}

static void evict_steadily(policy *self, const tl_options *options) {
    const int usual = MIN(MAX(self->budget / 8, 1), MOST_DEFAULT_INTERVAL);
    self->rule.interval = (int)option_integer(options, "kv_interval", usual);
    self->rule.first_eviction = (int)MIN((int64_t)self->budget + self->rule.interval, RULE_NEVER);
}

static tl_status start_streaming(policy *self, const tl_options *options, tl_error *error) {
    kv_rule *rule = &self->rule;
    TRY(read_part(&rule->sinks, self, options, "kv_sinks", DEFAULT_SINKS, self->budget - 1, error));
    rule->recent = self->budget - rule->sinks;
    rule->select = select_sinks;
    evict_steadily(self, options);
    return TL_OK;
}

static tl_status start_h2o(policy *self, const tl_options *options, tl_error *error) {
    self->rule.observed = OBSERVE_ALL;
    evict_steadily(self, options);
    const int half = DIVIDE_UP(self->budget, 2);
    return read_part(&self->recent, self, options, "kv_recent", half, self->budget, error);
}

static tl_status start_snapkv(policy *self, const tl_options *options, tl_error *error) {
    kv_rule *rule = &self->rule;
    rule->interval = (int)option_integer(options, "kv_interval", 0);
    const int longest = rule->interval > 0 ? rule->interval : INT_MAX;
    const int least = (int)option_integer(options, "kv_min_budget", INT_MAX);
    const int usual = MIN(MIN(DEFAULT_OBSERVED, DIVIDE_UP(self->budget, 2)), MIN(longest, least));
    TRY(read_part(&self->recent, self, options, "kv_recent", usual, self->budget, error));
    if (self->recent < 1 || self->recent > longest) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "kv_recent is %d, but those tokens choose what stays, so it must be at least 1 "
                    "and at most kv_interval",
                    self->recent);
    }
    if (self->recent > least) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "kv_recent is %d, but kv_min_budget leaves the last layer only %d entries",
                    self->recent, least);
    }
    rule->observed = self->recent;
    rule->first_eviction = RULE_NEVER;
    self->pooling = option_is(options, "kv_pooling", "max") ? TL_POOLING_MAX : TL_POOLING_AVERAGE;
    self->kernel =
        (int)option_integer(options, "kv_kernel", self->pooling == TL_POOLING_MAX ? 7 : 5);
    if (self->kernel % 2 == 0) {
        return FAIL(error, TL_ERR_ARGUMENT, "kv_kernel must be odd, not %d", self->kernel);
    }
    return TL_OK;
}

static tl_status start_pyramidkv(policy *self, const tl_options *options, tl_error *error) {
    TRY(start_snapkv(self, options, error));
    self->rule.budget = pyramid_budget;
    const int usual = self->recent + (self->budget - self->recent) / PYRAMID_SLOPE;
    return read_part(&self->least_budget, self, options, "kv_min_budget", usual, self->budget,
                     error);
}

static const policy_kind KINDS[] = {
    {"streaming", {"kv_sinks"}, start_streaming, false},
    {"h2o", {"kv_recent"}, start_h2o, false},
    {"snapkv", {"kv_recent", "kv_pooling", "kv_kernel"}, start_snapkv, true},
    {"pyramidkv", {"kv_recent", "kv_pooling", "kv_kernel", "kv_min_budget"}, start_pyramidkv, true},
};

// NULL for the full cache.
static const policy_kind *kind_of(const tl_options *options) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (option_is(options, "kv_policy", KINDS[i].name)) {
            return &KINDS[i];
        }
    }
    return NULL;
}

static bool takes(const policy_kind *kind, const char *name) {
    bool found = strcmp(name, "kv_budget") == 0 || strcmp(name, "kv_interval") == 0;
    for (size_t i = 0; i < MOST_SETTINGS && kind->settings[i]; i++) {
        found |= strcmp(name, kind->settings[i]) == 0;
    }
    return found;
}

static tl_status check_settings(const tl_options *options, tl_error *error) {
    const policy_kind *kind = kind_of(options);
    for (size_t i = 0; tl_option_at(i); i++) {
        const tl_option_info *option = tl_option_at(i);
        if (option->scope != (TL_SCOPE_REQUEST | TL_SCOPE_CACHE) ||
            !option_given(options, option->name) || strcmp(option->name, "kv_policy") == 0) {
            continue;
        }
        if (!kind) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s needs a kv_policy other than full",
                        option->name);
        }
        if (!takes(kind, option->name)) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s does not go with kv_policy %s", option->name,
                        kind->name);
        }
    }
    return TL_OK;
}

tl_status policy_start(policy *self, int layer_count, int context, bool extended,
                       const tl_options *options, tl_error *error) {
    TRY(check_settings(options, error));
    *self = (policy){.kind = kind_of(options), .layer_count = layer_count};
    if (!self->kind) {
        return TL_OK;
    }
    if (extended) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "kv_policy does not go with self_extend_group, which needs every position");
    }
    const int usual = MIN(DIVIDE_UP(context, 2), MOST_DEFAULT_BUDGET);
    self->budget = (int)MIN(option_integer(options, "kv_budget", usual), ENDLESS_CONTEXT);
    self->rule.budget = same_budget;
    self->rule.select = select_attended;
    return self->kind->start(self, options, error);
}

tl_status policy_check(const tl_options *options, tl_error *error) {
    policy unused;
    const bool extended = option_integer(options, "self_extend_group", 1) > 1;
    return policy_start(&unused, 1, ENDLESS_CONTEXT, extended, options, error);
}

// Intervals count back from the end of the prompt, so that its last tokens always get to choose.
void policy_set_prompt(policy *self, int length) {
    kv_rule *rule = &self->rule;
    if (!self->kind || !self->kind->follows_prompt) {
        return;
    }
    const int overfull = MAX(rule->budget(rule, self->layer_count - 1) + 1, rule->observed);
    if (rule->interval == 0) {
        rule->first_eviction = length >= overfull ? length : RULE_NEVER;
        return;
    }
    const int64_t offset = ((int64_t)length - overfull) % rule->interval;
    const int64_t first = overfull + (offset < 0 ? offset + rule->interval : offset);
    rule->first_eviction = (int)MIN(first, RULE_NEVER);
}
