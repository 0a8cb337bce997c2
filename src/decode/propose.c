// The rows that a request brings to a pass: the tokens that the cache lacks, and then its draft.
#include <string.h>

#include "base/sizes.h"
#include "base/system.h"
#include "decode/request.h"
#include "decode/rows.h"

int request_wanted_rows(const tl_request *self) {
    return (int)self->count - self->cached.length + strategy_wanted_rows(self);
}

static int own_possible_rows(const tl_request *self) {
    const int length = self->cached.length;
    return MIN((int)self->count - length, rule_room(self->cached.rule, length));
}

int request_possible_rows(const tl_request *self) {
    return own_possible_rows(self) + strategy_possible_rows(self);
}

bool request_will_choose(const tl_request *self) {
    return self->granted_rows == request_wanted_rows(self) && self->count < self->limit;
}

bool request_scores_prompt(const tl_request *self) {
    return self->prompt_scores.wanted && self->prompt_scores.count + 1 < self->prompt_count;
}

// A token of the prompt is scored by the row before it.
static void ask_for_scores(tl_request *self, row *rows, int count) {
    self->scored_rows = 0;
    for (int i = 0; i < count && self->prompt_scores.wanted; i++) {
        const size_t place = (size_t)rows[i].position;
        if (place >= self->prompt_scores.count && place + 1 < self->prompt_count) {
            rows[i].wants_logits = true;
            self->scored_rows++;
        }
    }
}

static bool needs_whole_rows(const tl_request *self) {
    const drafter *source = self->speculation.source;
    return self->scores.wanted || self->trace.wanted || self->chooser.sampling.processor ||
           (source && source->review);
}

// Spares the logits that the guide rules out, and all of them if it allows one token only.
static tl_status spare_logits(row *out, tl_request *self, uint32_t *mask, tl_error *error) {
    if (!guide_is_narrow(self->guidance.state)) {
        return TL_OK;
    }
    const size_t words = self->engine->choosing.words;
    memset(mask, 0, words * sizeof *mask);
    TRY(tl_guide_mask(mask, self->guidance.state, TL_GUIDE_IGNORE_BUDGET, error));
    int allowed = 0;
    for (size_t i = 0; i < words && allowed < 2; i++) {
        allowed += mask[i] ? __builtin_popcount(mask[i]) : 0;
    }
    out->mask = mask;
    out->wants_logits = allowed > 1;
    return TL_OK;
}

// `rows` and `masks` start at those of node 0.
static tl_status mask_nodes(tl_request *self, int index, row *rows, uint32_t *masks,
                            tl_error *error) {
    const draft_node *nodes = self->speculation.nodes;
    tl_guide_state *guide = self->guidance.state;
    TRY(spare_logits(&rows[index], self, masks + index * self->engine->choosing.words, error));
    for (int child = index + 1; child < nodes[index].end; child = nodes[child].end) {
        TRY(tl_guide_advance(guide, nodes[child].drafted.token, error));
        const tl_status status = mask_nodes(self, child, rows, masks, error);
        tl_guide_roll_back(guide, 1, NULL);
        TRY(status);
    }
    return TL_OK;
}

tl_status request_propose(tl_request *self, pass_rows *pass, tl_error *error) {
    const bool chooses = request_will_choose(self) && !self->strategy.method;
    const int own_rows = MIN(self->granted_rows, own_possible_rows(self));
    rows_chain(pass->rows, pass->count, &self->cached, self->tokens + self->cached.length, own_rows,
               chooses);
    ask_for_scores(self, pass->rows + pass->count, own_rows);
    pass->count += own_rows;
    pass->logit_count += self->scored_rows;
    self->first_logit_row = pass->logit_count;
    if (self->strategy.method) {
        strategy_propose(self, pass, own_rows);
    }
    if (!chooses) {
        return TL_OK;
    }
    const speculation *tree = &self->speculation;
    const int root = pass->count - 1;
    tree->nodes[0].sequence = &self->cached;
    for (int i = 1; i < tree->count; i++) {
        draft_node *node = &tree->nodes[i];
        node->sequence = node->parent == i - 1 ? tree->nodes[i - 1].sequence : &node->branch;
        pass->rows[pass->count++] = (row){
            .sequence = node->sequence,
            .token = node->drafted.token,
            .position = pass->rows[root].position + node->depth,
            .parent = root + node->parent,
            .wants_logits = true,
        };
    }
    TRY(tree->source && tree->source->tap ? tree->source->tap(self, pass->rows + root, error)
                                          : TL_OK);
    if (self->guidance.state && !needs_whole_rows(self)) {
        const double start = system_milliseconds();
        uint32_t *masks = pass->masks + pass->mask_count * self->engine->choosing.words;
        pass->mask_count += (size_t)tree->count;
        TRY(mask_nodes(self, 0, pass->rows + root, masks, error));
        self->guidance.milliseconds += system_milliseconds() - start;
    }
    for (int i = 0; i < tree->count; i++) {
        const row *own = &pass->rows[root + i];
        tree->nodes[i].masked = own->mask != NULL;
        tree->nodes[i].logit_row =
            own->wants_logits ? (int)(pass->logit_count++ - self->first_logit_row) : -1;
    }
    return TL_OK;
}
