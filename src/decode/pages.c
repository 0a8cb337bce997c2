// The pages of one request: what it needs, what it can take from others, and what it leaves them.
#include "base/sizes.h"
#include "base/tokens.h"
#include "decode/request.h"

// Fewer shared tokens than this are computed sooner than they are waited for.
enum { WORTH_WAITING = 16 };

// The rows whose logits it needs are always computed: the last, and those that score the prompt.
// So are all those whose hidden states it lacks, or whose attention its policy counts.
static size_t reusable_count(const tl_request *self) {
    if (self->strategy.states && !self->strategy.has_decided) {
        return 0;
    }
    const size_t count = request_scores_prompt(self) ? self->prompt_scores.count : self->count - 1;
    return MIN(count, (size_t)rule_reusable_length(self->cached.rule));
}

bool request_is_intact(const tl_request *self) {
    return MAX((int)self->prompt_count, self->cached.length) <
           rule_intact_length(self->cached.rule);
}

void request_take_pages(tl_request *self) {
    prefixes_fork(&self->engine->prefixes, &self->hold, &self->cached, self->tokens,
                  reusable_count(self));
}

bool request_gains_from(const tl_request *self, const tl_request *other) {
    if ((size_t)other->cached.length >= other->prompt_count || self->adapter != other->adapter ||
        !request_is_intact(other)) {
        return false;
    }
    const size_t most = MIN(reusable_count(self), other->prompt_count);
    const size_t least_gain = self->owner && self->owner == other->owner ? 1 : WORTH_WAITING;
    return tokens_shared(self->tokens, other->tokens, most) >=
           (size_t)self->cached.length + least_gain;
}

size_t request_needed_bytes(const tl_request *self) {
    const size_t length = MIN(self->count + (size_t)speculation_reserved_rows(self), self->limit);
    const drafter *source = self->speculation.source;
    return cache_growth(runner_cache(self->engine->runner), &self->cached, length) +
           strategy_needed_bytes(self) +
           (source && source->needed_bytes ? source->needed_bytes(self) : 0);
}

// Under a policy an answer's pages wait for its end, since eviction would have to copy them.
void request_share_pages(tl_request *self, bool all) {
    if (request_is_intact(self) && (all || !self->cached.rule)) {
        prefixes_add(&self->engine->prefixes, &self->hold, &self->cached, self->tokens, all);
    }
}

void request_drop_pages(tl_request *self) {
    request_share_pages(self, true);
    prefixes_release(&self->engine->prefixes, &self->hold, &self->cached);
    strategy_drop_pages(self);
    const drafter *source = self->speculation.source;
    if (source && source->drop_pages) {
        source->drop_pages(self);
    }
}
