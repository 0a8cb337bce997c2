// Builds terms in a normal form, which keeps the number of distinct derivatives small.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/term/nodes.h"

enum { MAX_FORKS = 8, MAX_COMPARED = 256 };
enum { STEPS_WORTH_KEEPING = 32 };  // of a merge, for each of its terms

term term_bytes(terms *self, const byte_bits *bits) {
    const byte_set *set = byte_set_of(self, bits);
    if (set->count == 0) {
        return TERM_NOTHING;
    }
    node made = {NODE_BYTES, .a = set->number, .longest = 1, .shortest = UNSPELT_BYTE,
                 .first = set};
    for (size_t i = 0; i < COUNT_OF(bits->words); i++) {
        made.shortest = bits->words[i] & self->spelt.words[i] ? 1 : made.shortest;
    }
    return node_add(self, &made);
}

term term_byte_range(terms *self, uint8_t first, uint8_t last) {
    if (first == last && self->single_bytes[first]) {
        return self->single_bytes[first];
    }
    byte_bits bits = {{0}};
    for (int byte = first; byte <= last; byte++) {
        byte_bits_add(&bits, (uint8_t)byte);
    }
    const term made = term_bytes(self, &bits);
    if (first == last) {
        self->single_bytes[first] = made;
    }
    return made;
}

// x{a,b} x{c,d} = x{a+c,b+d}, which keeps the stack of an ambiguous parse from growing.
// TERM_NOTHING if `rest` does not start with a repeat of the same body.
static term join_repeats(terms *self, const node *head, const node *rest) {
    const node *next = rest->kind == NODE_CONCAT ? &self->nodes[rest->a] : rest;
    if (next->kind != NODE_REPEAT || next->a != head->a) {
        return TERM_NOTHING;
    }
    const bool endless = head->c == TERM_UNBOUNDED || next->c == TERM_UNBOUNDED;
    const uint32_t least = capped_length((uint64_t)head->b + next->b);
    const uint32_t most = capped_length((uint64_t)head->c + next->c);
    if (least == TERM_UNBOUNDED || (most == TERM_UNBOUNDED && !endless)) {
        return TERM_NOTHING;
    }
    const term after = rest->kind == NODE_CONCAT ? rest->b : TERM_EMPTY;
    return term_concat(self, term_repeat(self, head->a, least, most), after);
}

// `head` is no concatenation.
static term link(terms *self, term head, term rest) {
    if (head == TERM_NOTHING || rest == TERM_NOTHING) {
        return TERM_NOTHING;
    }
    if (head == TERM_EMPTY || rest == TERM_EMPTY) {
        return head == TERM_EMPTY ? rest : head;
    }
    if (self->nodes[head].kind == NODE_REPEAT) {
        const term joined = join_repeats(self, &self->nodes[head], &self->nodes[rest]);
        if (joined != TERM_NOTHING) {
            return joined;
        }
    }
    const node *a = &self->nodes[head];
    const node *b = &self->nodes[rest];
    node made = {NODE_CONCAT, .a = head, .b = rest, .first = a->first};
    made.shortest = distance_add(a->shortest, b->shortest);
    made.longest = capped_length((uint64_t)a->longest + b->longest);
    made.flags = ((a->flags | b->flags) & NODE_IRREGULAR) | (a->flags & NODE_BINDS);
    if (a->flags & NODE_ACCEPTS) {
        const term known = node_find(self, NODE_CONCAT, head, rest, 0);
        if (known) {
            return known;
        }
        made.flags |= b->flags & (NODE_ACCEPTS | NODE_BINDS);
        byte_bits first = a->first->bits;
        byte_bits_join(&first, &b->first->bits);
        made.first = byte_set_of(self, &first);
    }
    return node_add(self, &made);
}

term term_concat(terms *self, term first, term rest) {
    if (rest == TERM_EMPTY || rest == TERM_NOTHING) {
        return rest == TERM_EMPTY ? first : TERM_NOTHING;
    }
    const size_t start = self->stack_size;
    while (self->nodes[first].kind == NODE_CONCAT && terms_push(self, self->nodes[first].a)) {
        first = self->nodes[first].b;
    }
    rest = link(self, first, rest);
    while (self->stack_size > start) {
        rest = link(self, (term)self->stack[--self->stack_size], rest);
    }
    return rest;
}

term term_prefix(terms *self, const void *bytes, size_t size, term rest) {
    for (const uint8_t *byte = bytes; size > 0; size--) {
        rest = link(self, term_byte_range(self, byte[size - 1], byte[size - 1]), rest);
    }
    return rest;
}

term term_text(terms *self, const char *text) {
    return term_prefix(self, text, strlen(text), TERM_EMPTY);
}

// A member of a union, as its first term and the rest, in a form that sorts by the first.
static uint64_t split(const terms *self, term t) {
    const node *it = &self->nodes[t];
    return it->kind == NODE_CONCAT ? (uint64_t)it->a << 32 | it->b : (uint64_t)t << 32 | TERM_EMPTY;
}

static int compare_words(const void *a, const void *b) {
    const uint64_t left = *(const uint64_t *)a;
    const uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void sort_words(uint64_t *words, size_t count) {
    if (count > 24) {
        qsort(words, count, sizeof *words, compare_words);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const uint64_t word = words[i];
        size_t at = i;
        for (; at > 0 && words[at - 1] > word; at--) {
            words[at] = words[at - 1];
        }
        words[at] = word;
    }
}

// Replaces the terms on the stack from `start` by their members, split, sorted and distinct.
static void spread(terms *self, size_t start) {
    const size_t end = self->stack_size;
    for (size_t i = start; i < end; i++) {
        const term t = (term)self->stack[i];
        size_t count = t != TERM_NOTHING;
        const term *members = &t;
        if (self->nodes[t].kind == NODE_UNION) {
            members = union_members(self, t, &count);
        }
        for (size_t member = 0; member < count; member++) {
            terms_push(self, split(self, members[member]));
        }
    }
    const size_t total = self->stack_size - end;
    size_t kept = start;
    if (total > 1) {
        sort_words(self->stack + end, total);
    }
    for (size_t i = 0; i < total; i++) {
        if (kept == start || self->stack[kept - 1] != self->stack[end + i]) {
            self->stack[kept++] = self->stack[end + i];
        }
    }
    self->stack_size = kept;
}

// The union of the finished members on the stack from `start`.
static term intern_union(terms *self, size_t start) {
    const size_t count = self->stack_size - start;
    if (count < 2 || self->status != TL_OK) {
        return count == 1 && self->status == TL_OK ? (term)self->stack[start] : TERM_NOTHING;
    }
    node made = {NODE_UNION, .b = (uint32_t)count, .shortest = DISTANCE_NONE};
    byte_bits first = {{0}};
    char *packed = (char *)(self->stack + start);
    for (size_t i = 0; i < count; i++) {
        const term member = (term)self->stack[start + i];
        made.flags |= self->nodes[member].flags & (NODE_IRREGULAR | NODE_ACCEPTS | NODE_BINDS);
        made.shortest = MIN(made.shortest, self->nodes[member].shortest);
        made.longest = MAX(made.longest, self->nodes[member].longest);
        byte_bits_join(&first, &self->nodes[member].first->bits);
        memcpy(packed + i * sizeof member, &member, sizeof member);
    }
    made.a = interner_add(&self->lists, packed, count * sizeof(term));
    made.first = byte_set_of(self, &first);
    return made.a == MAP_NONE ? terms_fail_memory(self) : node_add(self, &made);
}

static term head_at(const terms *self, size_t index) {
    return (term)(self->stack[index] >> 32);
}

// Stacks of an ambiguous parse share their ends, so merging them to the bottom could take
// exponential time. Past a rule, or MAX_FORKS forks, members stay apart until they are derived.
static int forks_after(const terms *self, term head, int forks) {
    return self->nodes[head].flags & NODE_IRREGULAR ? 0 : forks;
}

// x{a,b} y | x{c,d} y = x{min(a,c),max(b,d)} y, where the counts leave no gap. Rewrites the split
// member at `index`, which starts with a repeat, to take in `other` if it can.
static bool absorb_counts(terms *self, size_t index, uint64_t other) {
    const node *one = &self->nodes[head_at(self, index)];
    const node *two = &self->nodes[other >> 32];
    if ((term)self->stack[index] != (term)other || two->kind != NODE_REPEAT || one->a != two->a ||
        MAX(one->b, two->b) > (uint64_t)MIN(one->c, two->c) + 1) {
        return false;
    }
    const term both = term_repeat(self, one->a, MIN(one->b, two->b), MAX(one->c, two->c));
    self->stack[index] = (uint64_t)both << 32 | (term)other;
    return both != TERM_NOTHING;
}

// An ambiguous repeat, such as (a|aa){9999}, would otherwise keep a member for each number of
// rounds that it may have taken, and need quadratic time. The members' order changes nothing.
static void merge_counts(terms *self, size_t start) {
    const size_t end = self->stack_size;
    for (size_t i = start; i < self->stack_size && end - start <= MAX_COMPARED; i++) {
        const node *head = &self->nodes[head_at(self, i)];
        const bool counted = head->kind == NODE_REPEAT && !(head->flags & NODE_IRREGULAR);
        for (size_t other = i + 1; counted && other < self->stack_size; other++) {
            if (absorb_counts(self, i, self->stack[other])) {
                self->stack[other] = self->stack[--self->stack_size];
                other = i;  // the wider counts may now reach one that they did not
            }
        }
    }
    if (self->stack_size < end) {
        sort_words(self->stack + start, self->stack_size - start);
    }
}

static void keep_merge(terms *self, const uint64_t *key, size_t size, term result) {
    const bool room = RESERVE(self->merged, self->merged_capacity, self->merges.count + 1);
    const uint32_t number = room ? interner_add(&self->merges, key, size) : MAP_NONE;
    if (number == MAP_NONE) {
        terms_fail_memory(self);
    } else {
        self->merged[number] = result;
    }
}

// Like union_merged. Terms share their ends, so the same tails meet again along many paths.
static term merge_tails(terms *self, size_t start, int forks) {
    const size_t end = self->stack_size;
    if (end == start + 1 || !terms_push(self, (uint64_t)forks)) {
        return union_merged(self, start, forks);
    }
    const size_t size = (end + 1 - start) * sizeof *self->stack;
    const uint32_t known = interner_find(&self->merges, self->stack + start, size);
    term result = known == MAP_NONE ? TERM_NOTHING : self->merged[known];
    if (known == MAP_NONE) {
        const size_t steps = self->steps;
        for (size_t i = start; i < end; i++) {
            terms_push(self, self->stack[i]);
        }
        result = union_merged(self, end + 1, forks);
        if (self->steps - steps > STEPS_WORTH_KEEPING * (end - start)) {
            keep_merge(self, self->stack + start, size, result);
        }
    }
    self->stack_size = start;
    return result;
}

// Members that start alike become one: a x | a y = a (x | y). That makes a trie of words, and
// merges the stacks of an ambiguous parse.
static term factor(terms *self, size_t start, int forks) {
    const size_t end = self->stack_size;
    size_t kept = start;
    for (size_t i = start, next = start; i < end; i = next) {
        const term head = head_at(self, i);
        do {
            terms_push(self, (term)self->stack[next++]);
        } while (forks > 0 && next < end && head_at(self, next) == head);
        const term member =
            link(self, head, merge_tails(self, end, forks_after(self, head, forks - 1)));
        self->stack[kept++] = member;
    }
    self->stack_size = kept;
    return intern_union(self, start);
}

term union_merged(terms *self, size_t start, int forks) {
    term result = self->stack_size == start + 1 ? (term)self->stack[start] : TERM_NOTHING;
    if (self->stack_size > start + 1) {
        // What all members start with is set aside in a loop, as it may be long.
        size_t members = start;
        spread(self, members);
        while (forks > 0 && self->stack_size > members + 1 &&
               head_at(self, members) == head_at(self, self->stack_size - 1) &&
               terms_push(self, (term)self->stack[members])) {
            forks = forks_after(self, head_at(self, members), forks);
            self->stack[members] = head_at(self, members);
            for (size_t i = ++members; i < self->stack_size; i++) {
                self->stack[i] = (term)self->stack[i];
            }
            spread(self, members);
        }
        merge_counts(self, members);
        for (result = factor(self, members, forks); members > start; members--) {
            result = link(self, (term)self->stack[members - 1], result);
        }
    }
    self->stack_size = start;
    return result;
}

term union_of_stack(terms *self, size_t start) {
    return union_merged(self, start, MAX_FORKS);
}

term term_union(terms *self, const term *members, size_t count) {
    const size_t start = self->stack_size;
    for (size_t i = 0; i < count; i++) {
        if (members[i] != TERM_NOTHING) {
            terms_push(self, members[i]);
        }
    }
    return union_of_stack(self, start);
}

term term_or(terms *self, term a, term b) {
    return a == b ? a : term_union(self, (term[]){a, b}, 2);
}

term term_repeat(terms *self, term body, uint32_t least, uint32_t most) {
    const node *it = &self->nodes[body];
    if (least > most || (body == TERM_NOTHING && least > 0)) {
        return TERM_NOTHING;
    }
    if (most == 0 || body == TERM_NOTHING || body == TERM_EMPTY) {
        return TERM_EMPTY;
    }
    least = it->flags & NODE_ACCEPTS ? 0 : least;
    const bool starred = it->kind == NODE_REPEAT && it->b == 0 && it->c == TERM_UNBOUNDED;
    if (starred || (most == 1 && (least == 1 || it->flags & NODE_ACCEPTS))) {
        return body;
    }
    node made = {NODE_REPEAT, .a = body, .b = least, .c = most, .first = it->first};
    made.flags = (it->flags & (NODE_IRREGULAR | NODE_BINDS)) | (least == 0 ? NODE_ACCEPTS : 0);
    made.longest = capped_length((uint64_t)it->longest * most);
    made.shortest = distance_times(it->shortest, least);
    return node_add(self, &made);
}

term term_lexeme(terms *self, term body) {
    const node *it = &self->nodes[body];
    if ((it->kind != NODE_CONCAT && it->kind != NODE_UNION) || it->flags & NODE_IRREGULAR) {
        return body;
    }
    const node made = {NODE_LEXEME,
                       it->flags & (NODE_IRREGULAR | NODE_ACCEPTS),
                       .a = body,
                       .longest = it->longest,
                       .shortest = it->shortest,
                       .first = it->first};
    return node_add(self, &made);
}

term term_rule(terms *self, uint32_t key, distance shortest, const byte_bits *first) {
    if (shortest == DISTANCE_NONE) {
        return TERM_NOTHING;
    }
    const node made = {NODE_RULE,
                       NODE_IRREGULAR,
                       .a = key,
                       .c = self->acting,
                       .longest = TERM_UNBOUNDED,
                       .shortest = shortest,
                       .first = byte_set_of(self, first)};
    return node_add(self, &made);
}

term term_binding(terms *self, uint32_t key, term guess, bool loose) {
    if (guess == TERM_NOTHING) {
        return TERM_NOTHING;
    }
    const node *it = &self->nodes[guess];
    const node made = {NODE_BINDING,
                       NODE_IRREGULAR | (loose ? NODE_BINDS_LOOSE : NODE_BINDS_TIGHT),
                       .a = key,
                       .b = guess,
                       .c = self->acting,
                       .longest = TERM_UNBOUNDED,
                       .shortest = it->shortest,
                       .first = it->first};
    return node_add(self, &made);
}
