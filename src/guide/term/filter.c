// Intersections and differences. Their form does not tell whether they hold any string, so each is
// settled when it is made, by an A* search over its derivatives.
#include <stdlib.h>

#include "base/sizes.h"
#include "guide/term/nodes.h"

enum { MAX_SEARCH_STATES = 200000 };

static bool holds_all_digit_runs(terms *self, term t) {
    bool holds = term_accepts(self, t);
    for (int digit = '0'; holds && digit <= '9'; digit++) {
        holds = derive(self, t, (uint8_t)digit) == t;
    }
    return holds;
}

// Whether the filter is a multiple, with only bounds that more digits cannot break. Then arithmetic
// has found a shortest string, all of digits; a search for each remainder would fill the pool.
static bool ends_by_arithmetic(terms *self, node_kind kind, term a, term b) {
    for (int side = 0; kind == NODE_AND && side < 2; side++) {
        const node it = self->nodes[side ? a : b];
        if ((it.kind == NODE_MULTIPLE || ends_by_arithmetic(self, it.kind, it.a, it.b)) &&
            it.shortest < UNSPELT_BYTE && holds_all_digit_runs(self, side ? b : a)) {
            return true;
        }
    }
    return false;
}

// The filter as a node that may be unsolved, unless it reduces to something simpler.
static term filter_unsolved(terms *self, node_kind kind, term a, term b) {
    const bool both = kind == NODE_AND;
    if (a == TERM_NOTHING || b == TERM_NOTHING || a == b) {
        return (a == b) == both ? a : TERM_NOTHING;
    }
    if (both && a > b) {
        const term swapped = a;
        a = b;
        b = swapped;
    }
    const bool accepts = term_accepts(self, a) && term_accepts(self, b) == both;
    if (a == TERM_EMPTY) {
        return accepts ? TERM_EMPTY : TERM_NOTHING;
    }
    term made = node_find(self, kind, a, b, 0);
    if (made == TERM_NOTHING) {
        const bool solved = accepts || ends_by_arithmetic(self, kind, a, b);
        const node *left = &self->nodes[a];
        const node *right = &self->nodes[b];
        byte_bits first = left->first->bits;
        for (size_t i = 0; both && i < COUNT_OF(first.words); i++) {
            first.words[i] &= right->first->bits.words[i];
        }
        node fresh = {(uint8_t)kind,
                      accepts  ? NODE_ACCEPTS
                      : solved ? 0
                               : NODE_UNSOLVED,
                      .a = a, .b = b};
        fresh.longest = both ? MIN(left->longest, right->longest) : left->longest;
        fresh.shortest = MAX(MAX(left->shortest, both ? right->shortest : 0), accepts ? 0 : 1);
        fresh.first = byte_set_of(self, &first);
        made = node_add(self, &fresh);
    }
    return self->nodes[made].shortest == DISTANCE_NONE ? TERM_NOTHING : made;
}

typedef struct visit {
    term state;
    uint32_t parent;
    uint32_t tried;  // of its first bytes
    distance travelled;
    distance estimate;  // of the whole path
} visit;

typedef struct search {
    terms *pool;
    visit *visits;  // a state has a new one for each shorter path to it
    size_t count;
    size_t capacity;
    uint32_t *heap;
    size_t heap_size;
    size_t heap_capacity;
    interner states;
    distance *least_travelled;  // by number in `states`
    size_t states_capacity;
} search;

// Among equals the newest comes first, so a good estimate leads straight to the goal.
static bool comes_before(const search *self, uint32_t a, uint32_t b) {
    const distance left = self->visits[a].estimate;
    const distance right = self->visits[b].estimate;
    return left < right || (left == right && a > b);
}

static void heap_push(search *self, uint32_t index) {
    size_t at = self->heap_size++;
    for (; at > 0 && comes_before(self, index, self->heap[(at - 1) / 2]); at = (at - 1) / 2) {
        self->heap[at] = self->heap[(at - 1) / 2];
    }
    self->heap[at] = index;
}

static void heap_pop(search *self) {
    const uint32_t last = self->heap[--self->heap_size];
    size_t at = 0;
    for (size_t child = 1; child < self->heap_size; child = 2 * at + 1) {
        child += child + 1 < self->heap_size &&
                 comes_before(self, self->heap[child + 1], self->heap[child]);
        if (!comes_before(self, self->heap[child], last)) {
            break;
        }
        self->heap[at] = self->heap[child];
        at = child;
    }
    self->heap[at] = last;
}

static void reach(search *self, term state, uint32_t parent, distance travelled) {
    const size_t known = self->states.count;
    const uint32_t number = interner_add(&self->states, &state, sizeof state);
    if (number == MAP_NONE || !RESERVE(self->least_travelled, self->states_capacity, known + 1) ||
        !RESERVE(self->visits, self->capacity, self->count + 1) ||
        !RESERVE(self->heap, self->heap_capacity, self->heap_size + 1)) {
        terms_fail_memory(self->pool);
        return;
    }
    if (self->count == MAX_SEARCH_STATES) {
        terms_fail(self->pool, TL_ERR_LIMIT,
                   "constraints on one string or number combine into more than 200,000 states");
    } else if (number == known || travelled < self->least_travelled[number]) {
        self->least_travelled[number] = travelled;
        const distance estimate = distance_add(travelled, term_shortest(self->pool, state));
        self->visits[self->count] = (visit){state, parent, 0, travelled, estimate};
        heap_push(self, (uint32_t)self->count++);
    }
}

// Tries bytes of the visit at the top of the heap until another one is there.
static void expand(search *self) {
    terms *pool = self->pool;
    const uint32_t index = self->heap[0];
    const node it = pool->nodes[self->visits[index].state];
    term previous[2] = {TERM_NOTHING, TERM_NOTHING};
    distance previous_step = 0;
    while (self->heap[0] == index && pool->status == TL_OK) {
        if (self->visits[index].tried == it.first->count) {
            heap_pop(self);
            return;
        }
        const uint8_t byte = it.first->members[self->visits[index].tried++];
        const term a = derive(pool, it.a, byte);
        const term b = a ? derive(pool, it.b, byte) : TERM_NOTHING;
        const distance step = byte_distance(pool, byte);
        if (a == previous[0] && b == previous[1] && step == previous_step) {
            continue;
        }
        previous[0] = a;
        previous[1] = b;
        previous_step = step;
        const term next = filter_unsolved(pool, it.kind, a, b);
        if (next != TERM_NOTHING) {
            reach(self, next, index, distance_add(self->visits[index].travelled, step));
        }
    }
}

static void settle(terms *pool, term state, distance shortest) {
    pool->nodes[state].flags &= (uint8_t)~NODE_UNSOLVED;
    pool->nodes[state].shortest = shortest;
}

static void solve(terms *pool, term start) {
    search self = {.pool = pool};
    reach(&self, start, MAP_NONE, 0);
    while (pool->status == TL_OK && self.heap_size > 0 &&
           pool->nodes[self.visits[self.heap[0]].state].flags & NODE_UNSOLVED) {
        expand(&self);
    }
    if (pool->status == TL_OK && self.heap_size > 0) {
        const visit *goal = &self.visits[self.heap[0]];
        const distance total = distance_add(goal->travelled, term_shortest(pool, goal->state));
        for (uint32_t i = goal->parent; i != MAP_NONE; i = self.visits[i].parent) {
            settle(pool, self.visits[i].state, total - self.visits[i].travelled);
        }
    } else if (pool->status == TL_OK) {
        for (size_t i = 0; i < self.count; i++) {
            settle(pool, self.visits[i].state, DISTANCE_NONE);
        }
    }
    free(self.visits);
    free(self.heap);
    free(self.least_travelled);
    interner_free(&self.states);
}

term filter_solved(terms *self, node_kind kind, term a, term b) {
    const term made = filter_unsolved(self, kind, a, b);
    if (self->nodes[made].flags & NODE_UNSOLVED) {
        solve(self, made);
    }
    const bool holds = self->status == TL_OK && self->nodes[made].shortest != DISTANCE_NONE;
    return holds ? made : TERM_NOTHING;
}

term term_and(terms *self, term a, term b) {
    return filter_solved(self, NODE_AND, a, b);
}

term term_minus(terms *self, term kept, term removed) {
    if (self->nodes[kept].kind == NODE_MINUS) {
        const node earlier = self->nodes[kept];
        kept = earlier.a;
        removed = term_or(self, earlier.b, removed);
    }
    return filter_solved(self, NODE_MINUS, kept, removed);
}
