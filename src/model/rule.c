// The positions that follow from a rule.
#include "model/rule.h"

#include "base/sizes.h"

enum { MOST_UNCOUNTED = 64 };  // rows whose queries wait in memory

int rule_next_eviction(const kv_rule *self, int length) {
    if (!self || (length >= self->first_eviction && self->interval == 0)) {
        return RULE_NEVER;
    }
    if (length < self->first_eviction) {
        return self->first_eviction;
    }
    const int64_t ahead = self->interval - (length - self->first_eviction) % self->interval;
    return (int)MIN(length + ahead, RULE_NEVER);
}

int rule_next_stop(const kv_rule *self, int length) {
    const int eviction = rule_next_eviction(self, length);
    if (eviction == RULE_NEVER || self->observed == 0) {
        return eviction;
    }
    const int before = MIN(eviction - length, self->observed) - 1;
    return eviction - before / MOST_UNCOUNTED * MOST_UNCOUNTED;
}

bool rule_observes(const kv_rule *self, int position) {
    const int eviction = rule_next_eviction(self, position);
    return eviction != RULE_NEVER && eviction - position <= self->observed;
}

int rule_intact_length(const kv_rule *self) {
    if (!self) {
        return RULE_NEVER;
    }
    return self->recent > 0 ? self->sinks + self->recent : self->first_eviction;
}

int rule_reusable_length(const kv_rule *self) {
    const int intact = rule_intact_length(self);
    return intact == RULE_NEVER ? intact : MAX(intact - self->observed, 0);
}

int rule_most_held(const kv_rule *self, int layer, int length) {
    if (!self || length <= self->first_eviction) {
        return length;
    }
    const int64_t added = self->interval > 0 ? self->interval : length - self->first_eviction;
    return (int)MIN(MAX(self->first_eviction, self->budget(self, layer) + added), length);
}
