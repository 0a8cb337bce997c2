// The shortest string of each part, by Knuth's generalisation of Dijkstra's algorithm (1977).
#include <stdlib.h>

#include "guide/grammar/parts.h"

typedef struct offer {
    distance length;
    uint32_t part;
} offer;

typedef struct tally {
    uint32_t first_parent;  // a place in `parents`; the next part's is where they end
    uint32_t settled;       // children
    distance sum;
} tally;

typedef struct solver {
    grammar *subject;
    tally *tallies;
    uint32_t *parents;
    offer *heap;  // has room for one offer from each part and each link
    size_t heap_size;
} solver;

static void make_offer(solver *self, uint32_t number, distance length) {
    if (length == DISTANCE_NONE) {
        return;
    }
    size_t at = self->heap_size++;
    for (; at > 0 && self->heap[(at - 1) / 2].length > length; at = (at - 1) / 2) {
        self->heap[at] = self->heap[(at - 1) / 2];
    }
    self->heap[at] = (offer){length, number};
}

static offer take_best(solver *self) {
    offer *heap = self->heap;
    const offer best = heap[0];
    const offer last = heap[--self->heap_size];
    size_t at = 0;
    for (size_t child = 1; child < self->heap_size; child = 2 * at + 1) {
        child += child + 1 < self->heap_size && heap[child + 1].length < heap[child].length;
        if (heap[child].length >= last.length) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return best;
}

static void list_parents(solver *self, const number_list *reached) {
    const grammar *subject = self->subject;
    for (size_t i = 0; i < reached->count; i++) {
        const part *it = &subject->parts[reached->items[i]];
        for (size_t child = 0; child < it->count; child++) {
            self->tallies[child_of(subject, it, child)].first_parent++;
        }
    }
    for (size_t i = 0; i < subject->count; i++) {
        self->tallies[i + 1].first_parent += self->tallies[i].first_parent;
    }
    for (size_t i = 0; i < reached->count; i++) {
        const part *it = &subject->parts[reached->items[i]];
        for (size_t child = 0; child < it->count; child++) {
            tally *counts = &self->tallies[child_of(subject, it, child)];
            self->parents[--counts->first_parent] = reached->items[i];
        }
    }
}

// What a part gives without any child.
static distance own_length(const grammar *subject, const part *it) {
    if (it->kind == PART_CLASS) {
        return term_shortest(subject->pool, it->known - 1);
    }
    if (it->kind == PART_TEXT && it->text_size > 0) {
        return terms_text_distance(subject->pool, subject->texts.data + it->text, it->text_size);
    }
    const bool empty = it->kind == PART_TEXT || (it->kind == PART_SEQUENCE && it->count == 0) ||
                       (it->kind == PART_REPEAT && it->least == 0);
    return empty ? 0 : DISTANCE_NONE;
}

static void offer_to_parent(solver *self, uint32_t parent, distance length) {
    const part *it = &self->subject->parts[parent];
    tally *counts = &self->tallies[parent];
    if (it->kind == PART_SEQUENCE) {
        counts->sum = distance_add(counts->sum, length);
        length = ++counts->settled == it->count ? counts->sum : DISTANCE_NONE;
    }
    make_offer(self, parent, it->kind == PART_REPEAT ? distance_times(length, it->least) : length);
}

// A part that may be empty is filled by filling any one child.
static void settle(solver *self, bool filled) {
    part *parts = self->subject->parts;
    while (self->heap_size > 0) {
        const offer best = take_best(self);
        distance *known = filled ? &parts[best.part].shortest_filled : &parts[best.part].shortest;
        if (*known != DISTANCE_NONE) {
            continue;
        }
        *known = best.length;
        const tally *counts = &self->tallies[best.part];
        for (size_t i = counts[0].first_parent; i < counts[1].first_parent; i++) {
            const part *parent = &parts[self->parents[i]];
            if (!filled) {
                offer_to_parent(self, self->parents[i], best.length);
            } else if (parent->shortest == 0 && (parent->kind != PART_REPEAT || parent->most > 0)) {
                make_offer(self, self->parents[i], best.length);
            }
        }
    }
}

static void solve(solver *self, const number_list *reached) {
    list_parents(self, reached);
    for (size_t i = 0; i < reached->count; i++) {
        part *it = &self->subject->parts[reached->items[i]];
        it->shortest = DISTANCE_NONE;
        it->shortest_filled = DISTANCE_NONE;
        make_offer(self, reached->items[i], own_length(self->subject, it));
    }
    settle(self, false);
    for (size_t i = 0; i < reached->count; i++) {
        const distance length = self->subject->parts[reached->items[i]].shortest;
        make_offer(self, reached->items[i], length > 0 ? length : DISTANCE_NONE);
    }
    settle(self, true);
}

bool grammar_find_shortest(grammar *self, const number_list *reached) {
    solver work = {self, calloc(self->count + 1, sizeof(tally)),
                   calloc(self->links.count, sizeof(uint32_t)),
                   .heap = calloc(self->count + self->links.count, sizeof(offer))};
    const bool allocated = work.tallies && work.parents && work.heap;
    if (allocated) {
        solve(&work, reached);
    }
    free(work.tallies);
    free(work.parents);
    free(work.heap);
    return allocated || grammar_fail_memory(self);
}
