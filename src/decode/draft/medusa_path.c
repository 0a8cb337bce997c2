// Typical acceptance can pass several children of a node, so the path through a tree is settled
// before any of it is committed.
#include "base/sizes.h"
#include "decode/draft/medusa.h"
#include "decode/request.h"
#include "sample/sampler.h"

// How the answer would stand at a node.
typedef struct standing {
    int node;
    int drafted;  // the tokens up to it that are not committed
    tl_random random;
    double mu;
} standing;

typedef struct passed {
    standing children[MAX_GUESSES];
    int count;
} passed;

static tl_status judge_children(passed *out, tl_request *request, standing from,
                                const float *logits, tl_error *error) {
    const draft_node *nodes = request->speculation.nodes;
    const draft_node *node = &nodes[from.node];
    if (node->end == from.node + 1) {
        return TL_OK;
    }
    choice_memory *memory = &request->engine->choosing;
    tl_sampling sampling = request->chooser.sampling;
    sampling.mirostat_mu = sampling.mirostat_mu ? &from.mu : NULL;
    position at = request_position(request, from.drafted, &from.random);
    at.logits = node->logit_row < 0 ? NULL : logits + node->logit_row * memory->width;
    at.masked = node->masked;
    at.chances = memory->chances;
    choice drawn;
    TRY(choice_make(&drawn, memory, &sampling, &at, error));
    const double cut = typical_cut(at.chances, memory->width, 0, 0);
    for (int i = from.node + 1; i < node->end; i = nodes[i].end) {
        const tl_token token = nodes[i].drafted.token;
        if (at.chances[token] > cut) {
            const double mu = sampler_next_mu(memory->sampler, &sampling, token);
            out->children[out->count++] = (standing){i, from.drafted + 1, from.random, mu};
        }
    }
    return TL_OK;
}

static tl_status explore(int *deepest, tl_request *request, standing from, const float *logits,
                         tl_error *error) {
    draft_node *nodes = request->speculation.nodes;
    tl_guide_state *guide = request->guidance.state;
    nodes[from.node].explored = true;
    *deepest = from.drafted;
    passed good = {0};
    TRY(judge_children(&good, request, from, logits, error));
    for (const standing *child = good.children; child != END_OF(good.children, good.count);
         child++) {
        const tl_token token = nodes[child->node].drafted.token;
        request->tokens[request->count + (size_t)from.drafted] = token;
        TRY(guide ? tl_guide_advance(guide, token, error) : TL_OK);
        int reached = 0;
        const tl_status status = explore(&reached, request, *child, logits, error);
        if (guide) {
            tl_guide_roll_back(guide, 1, NULL);
        }
        TRY(status);
        if (reached > *deepest) {
            *deepest = reached;
            nodes[from.node].judged = child->node - (from.node + 1);
        }
    }
    return TL_OK;
}

tl_status medusa_pick_path(tl_request *request, int node, const float *logits, tl_error *error) {
    const speculation *tree = &request->speculation;
    if (tree->branches < 2 || tree->rule != ACCEPT_TYPICAL || tree->nodes[node].explored) {
        return TL_OK;
    }
    int deepest = 0;
    const standing here = {node, 0, request->chooser.random, request->chooser.mu};
    return explore(&deepest, request, here, logits, error);
}
