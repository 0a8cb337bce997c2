// Grows a tree of guesses, and keeps the part of it that is expected to save the most time.
//
// A drafted token costs a row. If the answer reaches it, its logits save the pass that would have
// started there, less what that pass would have saved with a draft of its own. So forced text is
// worth little by itself, and all it leads up to is worth a pass.
#include "base/sizes.h"
#include "decode/request.h"

typedef struct grower {
    tl_request *request;
    speculation *tree;
    int most_depth;
    bool sized;  // else it is a chain of the likeliest guesses
    float row_cost;
    tl_error *error;
} grower;

static tl_status grow(const grower *self, int parent, float reach, tl_random random);

// The guide has taken the token. An answer's last token needs no row, unless a rule must judge it.
static tl_status add_child(const grower *self, int parent, const guess *drafted, float reach,
                           tl_random random) {
    tl_request *request = self->request;
    speculation *tree = self->tree;
    bool last = false;
    TRY(request_ends_after(&last, request, drafted->token, self->error));
    if (last && tree->rule == ACCEPT_EXACT) {
        return TL_OK;
    }
    const int index = tree->count++;
    const int depth = tree->nodes[parent].depth + 1;
    tree->nodes[index] = (draft_node){*drafted, parent, index + 1, .depth = depth};
    request->tokens[request->count + (size_t)depth - 1] = drafted->token;
    return last ? TL_OK : grow(self, index, reach, random);
}

static tl_status grow(const grower *self, int parent, float reach, tl_random random) {
    speculation *tree = self->tree;
    if (tree->nodes[parent].depth == self->most_depth) {
        return TL_OK;
    }
    const position at = request_position(self->request, tree->nodes[parent].depth, &random);
    guess_list guesses = {0};
    TRY(tree->source->guess(&guesses, self->request, &at, self->error));
    tl_status status = TL_OK;
    const size_t count = self->sized || tree->branches ? guesses.count : MIN(guesses.count, 1);
    for (const guess *it = guesses.items; it != END_OF(guesses.items, count) && status == TL_OK;
         it++) {
        const bool hopeless = self->sized && reach * it->chance <= self->row_cost;
        // A tokenizer may have more tokens than the model.
        const bool unknown = (size_t)it->token >= self->request->engine->choosing.width;
        if (hopeless || unknown || tree->count == MAX_DRAFT_NODES ||
            (at.guide && tl_guide_advance(at.guide, it->token, NULL) != TL_OK)) {
            continue;
        }
        status = add_child(self, parent, it, reach * it->chance, random);
        if (at.guide) {
            tl_guide_roll_back(at.guide, 1, NULL);
        }
    }
    tree->nodes[parent].end = tree->count;
    return status;
}

static float gain(const grower *self, int index, float reach);

static float gain_below(const grower *self, int parent, float reach) {
    const draft_node *nodes = self->tree->nodes;
    float total = 0;
    for (int i = parent + 1; i < nodes[parent].end; i = nodes[i].end) {
        const float own = gain(self, i, reach * nodes[i].drafted.chance);
        total += MAX(own, 0);
    }
    return total;
}

// In passes: of drafting a node that is reached with this chance, and the best of its descendants.
static float gain(const grower *self, int index, float reach) {
    const float own = reach * self->tree->nodes[index].worth - self->row_cost;
    return own + gain_below(self, index, reach);
}

// Moves the descendants of `from` that are worth their rows to the end of what is kept. No node
// moves up, so none is overwritten before it is read.
static void keep_below(const grower *self, int from, int to, float reach, int room) {
    speculation *tree = self->tree;
    const int end = tree->nodes[from].end;
    for (int i = from + 1; i < end && tree->count <= room;) {
        const draft_node node = tree->nodes[i];
        if (gain(self, i, reach * node.drafted.chance) > 0) {
            const int place = tree->count++;
            tree->nodes[place] = node;
            tree->nodes[place].parent = to;
            keep_below(self, i, place, reach * node.drafted.chance, room);
        }
        i = node.end;
    }
    tree->nodes[to].end = tree->count;
}

static void prune(const grower *self, int room) {
    speculation *tree = self->tree;
    for (int i = tree->count - 1; i > 0; i--) {
        tree->nodes[i].worth = 1 - gain_below(self, i, 1);
    }
    tree->count = 1;
    keep_below(self, 0, 0, 1, room);
}

tl_status speculation_plan(tl_request *request, int room, float row_cost, tl_error *error) {
    speculation *tree = &request->speculation;
    speculation_clear(tree);
    if (!request_will_choose(request)) {
        return TL_OK;
    }
    const bool exact = tree->rule == ACCEPT_EXACT;
    room = exact ? MIN(room, (int)tree->most_tokens) : speculation_reserved_rows(request);
    room = medusa_levels_within(room, tree->branches);
    const int before_stop = rule_room(request->cached.rule, (int)request->count - 1) - 1;
    const int most_depth = MIN(MIN(room, before_stop), (int)(request->limit - request->count) - 1);
    if (most_depth == 0) {
        return TL_OK;
    }
    if (!RESERVE(request->tokens, request->capacity, request->count + (size_t)most_depth)) {
        return FAIL_MEMORY(error);
    }
    const bool sized = exact && tree->source->knows_chances && !tree->branches;
    const grower self = {request, tree, most_depth, sized, row_cost, error};
    TRY(grow(&self, 0, 1, request->chooser.random));
    if (sized) {
        prune(&self, room);
    }
    return TL_OK;
}
