// Derivatives of ambiguous grammars, on a graph-structured stack (Tomita 1985). A state is a union
// of stacks, each a head and a tail. All the tails of one head are merged before it is opened, and
// a merged tail only ever ends a stack. A byte then adds few terms however many parses are open,
// where deriving each part by itself could multiply them.
#include <string.h>

#include "base/memory.h"
#include "guide/term/nodes.h"

static bool starts_with_byte(const terms *self, term t) {
    return byte_bits_has(term_first(self, t), self->stacks.byte);
}

// Gives the head of `*stack`, and leaves its tail there.
static term pop(const terms *self, term *stack) {
    const node *it = &self->nodes[*stack];
    const term head = it->kind == NODE_CONCAT ? it->a : *stack;
    *stack = it->kind == NODE_CONCAT ? it->b : TERM_EMPTY;
    return head;
}

static void add_tail(terms *self, term head, term tail) {
    stack_scratch *work = &self->stacks;
    if (!RESERVE(work->tails, work->tail_capacity, work->tail_count + 1)) {
        terms_fail_memory(self);
        return;
    }
    work->tails[work->tail_count++] = (stack_tail){tail, work->marks[head].last_tail};
    work->marks[head].last_tail = (uint32_t)work->tail_count;
}

static void list_head(terms *self, term head);

static void open_sequence(terms *self, term sequence, term tail) {
    const size_t start = self->stack_size;
    for (bool reached = true; reached && starts_with_byte(self, sequence);) {
        const term head = pop(self, &sequence);
        reached = terms_push(self, head) && term_accepts(self, head);
    }
    // From the last of them, so that each tail is built on the one before.
    while (self->stack_size > start) {
        const term head = (term)self->stack[--self->stack_size];
        tail = term_concat(self, sequence, tail);
        sequence = head;
        if (starts_with_byte(self, head) && tail == TERM_NOTHING) {
            list_head(self, head);
        } else if (starts_with_byte(self, head)) {
            add_tail(self, head, tail);
        }
    }
}

// Hands `tail` on to the heads within `head`; or, for TERM_NOTHING, lists them.
static void open_head(terms *self, term head, term tail) {
    const node it = self->nodes[head];
    if (it.kind == NODE_RULE) {
        open_sequence(self, rule_body(self, head), tail);
    } else if (it.kind == NODE_REPEAT) {
        const term others =
            term_repeat(self, it.a, it.b - (it.b > 0), it.c - (it.c != TERM_UNBOUNDED));
        open_sequence(self, it.a, term_concat(self, others, tail));
    }
    for (size_t i = 0; it.kind == NODE_UNION && i < it.b; i++) {
        open_sequence(self, union_member(self, head, i), tail);
    }
}

// Lists a head after all those within it.
static void list_head(terms *self, term head) {
    stack_scratch *work = &self->stacks;
    if (work->marks[head].listed == work->round || !terms_descend(self)) {
        return;
    }
    work->marks[head].listed = work->round;
    work->marks[head].last_tail = 0;
    if (self->nodes[head].flags & NODE_IRREGULAR) {
        open_head(self, head, TERM_NOTHING);
    }
    self->depth--;
    if (RESERVE(work->heads, work->head_capacity, work->head_count + 1)) {
        work->heads[work->head_count++] = head;
    } else {
        terms_fail_memory(self);
    }
}

// Finds the stacks of a state, and those that heads leave by being empty.
static void gather(terms *self, term state) {
    stack_scratch *work = &self->stacks;
    const size_t start = self->stack_size;
    terms_push(self, state);
    while (self->stack_size > start) {
        term stack = (term)self->stack[--self->stack_size];
        if (work->marks[stack].gathered == work->round || !starts_with_byte(self, stack)) {
            continue;
        }
        work->marks[stack].gathered = work->round;
        if (self->nodes[stack].kind == NODE_UNION) {
            for (size_t i = 0; i < self->nodes[stack].b; i++) {
                terms_push(self, union_member(self, stack, i));
            }
            continue;
        }
        const term head = pop(self, &stack);
        if (starts_with_byte(self, head)) {
            list_head(self, head);
            add_tail(self, head, stack);
        }
        if (term_accepts(self, head)) {
            terms_push(self, stack);
        }
    }
}

// Tails have most members in common, which a union would sort before it saw that.
static void push_once(terms *self, term head, term member) {
    const stack_scratch *work = &self->stacks;
    if (member < work->mark_count) {
        stack_mark *mark = &work->marks[member];
        if (mark->merged == work->round && mark->merged_for == head) {
            return;
        }
        mark->merged = work->round;
        mark->merged_for = head;
    }
    terms_push(self, member);
}

static term merged_tail(terms *self, term head) {
    const stack_scratch *work = &self->stacks;
    const size_t start = self->stack_size;
    const uint32_t last = work->marks[head].last_tail;
    if (last > 0 && work->tails[last - 1].earlier == 0) {
        return work->tails[last - 1].tail;
    }
    for (uint32_t at = last; at > 0; at = work->tails[at - 1].earlier) {
        const term *members = &work->tails[at - 1].tail;
        size_t count = 1;
        if (self->nodes[*members].kind == NODE_UNION) {
            members = union_members(self, *members, &count);
        }
        for (size_t i = 0; i < count; i++) {
            push_once(self, head, members[i]);
        }
    }
    return union_merged(self, start, 0);
}

term derive_stacks(terms *self, term t, uint8_t byte) {
    stack_scratch *work = &self->stacks;
    if (!RESERVE(work->marks, work->mark_capacity, self->count)) {
        return terms_fail_memory(self);
    }
    memset(work->marks + work->mark_count, 0,
           (self->count - work->mark_count) * sizeof(stack_mark));
    work->mark_count = self->count;
    work->round++;
    work->byte = byte;
    work->tail_count = 0;
    work->head_count = 0;
    gather(self, t);
    const size_t start = self->stack_size;
    for (size_t i = work->head_count; i > 0 && self->status == TL_OK; i--) {
        const term head = work->heads[i - 1];
        const term tail = merged_tail(self, head);
        if (self->nodes[head].flags & NODE_IRREGULAR) {
            open_head(self, head, tail);
        } else {
            terms_push(self, term_concat(self, derive(self, head, byte), tail));
        }
    }
    return union_merged(self, start, 1);
}
