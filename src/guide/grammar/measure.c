// Works out which rules to write out, which parts start with one another, and their first bytes.
// Nothing here recurses, as a chain of rules may be very long.
#include <stdlib.h>

#include "base/sizes.h"
#include "guide/grammar/parts.h"

// A rule is written out up to this size, which bounds both copying and recursion.
enum { MAX_INLINE_WEIGHT = 4000, MAX_INLINE_HEIGHT = 64 };
enum { MAX_LEADING_DEPTH = 500 };  // a level costs a derivative up to three of its own

typedef struct mark {
    uint32_t arrival;  // from 1
    uint32_t lowest;   // the earliest arrival that it is known to reach
    uint32_t next_child;
    bool grouped;
    uint32_t weight;  // from 1
    uint32_t height;
    uint32_t depth;
} mark;

typedef struct survey {
    grammar *subject;
    mark *marks;
    uint32_t arrivals;
    number_list path;
    number_list waiting;
} survey;

static void arrive(survey *self, uint32_t number) {
    self->arrivals++;
    self->marks[number] = (mark){self->arrivals, .lowest = self->arrivals};
    grammar_push(self->subject, &self->path, number);
    grammar_push(self->subject, &self->waiting, number);
}

static void close_group(survey *self, uint32_t head) {
    grammar *subject = self->subject;
    while (!self->marks[head].grouped) {
        const uint32_t member = self->waiting.items[--self->waiting.count];
        self->marks[member].grouped = true;
        subject->parts[member].group = head;
        grammar_push(subject, &subject->grouped, member);
    }
}

// Tarjan's search for strongly connected components (1972), along the leading children. With
// `finished`, it goes along all children, and lists each part as it leaves it.
static bool explore(survey *self, uint32_t start, number_list *finished) {
    grammar *subject = self->subject;
    if (!self->marks[start].arrival) {
        arrive(self, start);
    }
    while (self->path.count > 0 && subject->status == TL_OK) {
        const uint32_t number = self->path.items[self->path.count - 1];
        const part *it = &subject->parts[number];
        mark *own = &self->marks[number];
        if (own->next_child < (finished ? it->count : it->leading)) {
            const uint32_t child = child_of(subject, it, own->next_child);
            const mark *other = &self->marks[child];
            if (other->arrival) {
                own->lowest = other->grouped ? own->lowest : MIN(own->lowest, other->lowest);
                own->next_child++;
            } else {
                arrive(self, child);
            }
            continue;
        }
        self->path.count--;
        if (finished) {
            grammar_push(subject, finished, number);
        }
        if (own->lowest == own->arrival) {
            close_group(self, number);
        }
    }
    return subject->status == TL_OK;
}

// A child that has no weight yet closes a cycle, and is a rule.
static void weigh(survey *self, uint32_t number) {
    part *it = &self->subject->parts[number];
    uint64_t weight = 1 + (uint64_t)it->text_size;
    uint32_t height = 0;
    bool regular = true;
    for (size_t i = 0; i < it->count; i++) {
        part *child = &self->subject->parts[child_of(self->subject, it, i)];
        const mark *other = &self->marks[child_of(self->subject, it, i)];
        child->called |= other->weight == 0;
        weight += child->called ? 1 : other->weight;
        height = MAX(height, child->called ? 0 : other->height);
        regular = regular && child->regular;
    }
    it->called |=
        it->kind == PART_RULE && (weight > MAX_INLINE_WEIGHT || height > MAX_INLINE_HEIGHT);
    it->regular = regular && !it->called;
    self->marks[number].weight = (uint32_t)MIN(weight, MAX_INLINE_WEIGHT + 1);
    self->marks[number].height = height + 1;
}

static uint32_t count_leading(const grammar *subject, const part *it) {
    if (it->shortest_filled == DISTANCE_NONE) {
        return 0;
    }
    for (uint32_t i = 0; it->kind == PART_SEQUENCE && i < it->count; i++) {
        if (subject->parts[child_of(subject, it, i)].shortest > 0) {
            return i + 1;
        }
    }
    return it->count;
}

// The groups that this one starts with are done.
static bool measure_group(survey *self, const uint32_t *members, size_t count) {
    grammar *subject = self->subject;
    byte_bits first = {{0}};
    uint32_t depth = 0;
    uint32_t called = 0;
    for (size_t i = 0; i < count; i++) {
        const part *it = &subject->parts[members[i]];
        called += it->called;
        if (it->kind == PART_CLASS) {
            byte_bits_join(&first, term_first(subject->pool, it->known - 1));
        } else if (it->text_size > 0) {
            byte_bits_add(&first, (uint8_t)subject->texts.data[it->text]);
        }
        for (size_t child = 0; child < it->leading; child++) {
            byte_bits_join(&first, &subject->parts[child_of(subject, it, child)].first);
            depth = MAX(depth, self->marks[child_of(subject, it, child)].depth);
        }
    }
    const part *head = &subject->parts[members[count - 1]];
    depth += count > 1 ? 2 * called : head->called || head->kind != PART_RULE;
    for (size_t i = 0; i < count; i++) {
        subject->parts[members[i]].first = first;
        self->marks[members[i]].depth = depth;
    }
    if (called > MAX_GROUP_RULES) {
        return grammar_fail(subject, TL_ERR_LIMIT, head->at,
                            "more than 100 left-recursive rules start with one another");
    }
    return depth <= MAX_LEADING_DEPTH ||
           grammar_fail(subject, TL_ERR_LIMIT, head->at,
                        "parts nest more than 500 deep before their first character");
}

static bool start_afresh(survey *self) {
    free(self->marks);
    self->marks = calloc(self->subject->count, sizeof *self->marks);
    self->subject->grouped.count = 0;
    return self->marks ? self->subject->status == TL_OK : grammar_fail_memory(self->subject);
}

static bool list_reached(survey *self, number_list *reached) {
    reached->count = 0;
    return start_afresh(self) && explore(self, self->subject->root, reached);
}

static bool measure(survey *self, number_list *reached) {
    grammar *subject = self->subject;
    if (!list_reached(self, reached)) {
        return false;
    }
    for (size_t i = 0; i < reached->count; i++) {
        if (subject->parts[reached->items[i]].kind == PART_RULE) {
            grammar_make_loops(subject, reached->items[i]);
        }
    }
    if (!list_reached(self, reached) || !grammar_find_shortest(subject, reached)) {
        return false;
    }
    for (size_t i = 0; i < reached->count; i++) {
        part *it = &subject->parts[reached->items[i]];
        weigh(self, reached->items[i]);
        it->leading = count_leading(subject, it);
    }
    if (!start_afresh(self)) {
        return false;
    }
    for (size_t i = reached->count; i > 0; i--) {
        if (!explore(self, reached->items[i - 1], NULL)) {
            return false;
        }
    }
    for (size_t start = 0, end = 0; start < subject->grouped.count; start = end) {
        end = grammar_group_end(subject, start);
        if (!measure_group(self, subject->grouped.items + start, end - start)) {
            return false;
        }
    }
    return true;
}

bool grammar_measure(grammar *self) {
    survey work = {.subject = self};
    number_list reached = {0};
    const bool measured = measure(&work, &reached);
    free(work.marks);
    free(work.path.items);
    free(work.waiting.items);
    free(reached.items);
    return measured;
}
