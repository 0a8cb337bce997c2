// Turns the plainest recursion into repeats: r ::= b r | r a | c becomes b* c a*, if that leaves
// none. A rule such as ws ::= (" " ws)? is then regular, and its masks are cached.
#include <stdlib.h>

#include "guide/grammar/parts.h"

enum { BEFORE, MIDDLE, AFTER, PLACES };

// PLACES if the alternative leads back to the rule in any other way.
static int place_of(const grammar *self, uint32_t rule, uint32_t alternative) {
    const part *it = &self->parts[alternative];
    const uint32_t group = self->parts[rule].group;
    if (it->group != group) {
        return MIDDLE;
    }
    size_t ways_back = 0;
    for (size_t i = 0; it->kind == PART_SEQUENCE && i < it->count; i++) {
        ways_back += self->parts[child_of(self, it, i)].group == group;
    }
    if (ways_back != 1) {
        return PLACES;
    }
    if (child_of(self, it, 0) == rule) {
        return AFTER;
    }
    return child_of(self, it, it->count - 1) == rule ? BEFORE : PLACES;
}

static void sort_alternative(grammar *self, uint32_t rule, uint32_t alternative,
                             number_list places[PLACES]) {
    const int place = place_of(self, rule, alternative);
    self->parts[alternative].children += place == AFTER;
    self->parts[alternative].count -= place != MIDDLE;
    grammar_push(self, &places[place], alternative);
}

static uint32_t join_places(grammar *self, uint32_t at, const number_list places[PLACES]) {
    uint32_t items[PLACES];
    uint32_t count = 0;
    for (int place = 0; place < PLACES; place++) {
        const part choice = {PART_CHOICE, at, .count = (uint32_t)places[place].count};
        const part repeat = {PART_REPEAT, at, .count = 1, .most = TERM_UNBOUNDED};
        if (place == MIDDLE || choice.count > 0) {
            const uint32_t any = grammar_add(self, &choice, places[place].items);
            items[count++] = place == MIDDLE ? any : grammar_add(self, &repeat, &any);
        }
    }
    return grammar_add(self, &(part){PART_SEQUENCE, at, .count = count}, items);
}

void grammar_make_loops(grammar *self, uint32_t rule) {
    const uint32_t link = self->parts[rule].children;
    const part body = self->parts[self->links.items[link]];
    const bool optional = body.kind == PART_REPEAT && body.least == 0 && body.most == 1;
    if (body.group != self->parts[rule].group || !(optional || body.kind == PART_CHOICE)) {
        return;
    }
    for (size_t i = 0; i < body.count; i++) {
        if (place_of(self, rule, child_of(self, &body, i)) == PLACES) {
            return;
        }
    }
    number_list places[PLACES] = {{0}};
    for (size_t i = 0; i < body.count; i++) {
        sort_alternative(self, rule, child_of(self, &body, i), places);
    }
    if (optional) {
        const uint32_t empty = grammar_add(self, &(part){PART_SEQUENCE, .at = body.at}, NULL);
        grammar_push(self, &places[MIDDLE], empty);
    }
    const uint32_t loops = join_places(self, body.at, places);
    self->links.items[link] = loops;
    for (int place = 0; place < PLACES; place++) {
        free(places[place].items);
    }
}
