// Turns the plainest recursion into repeats: r ::= b r | r a | c becomes b* c a*. A rule such as
// ws ::= (" " ws)? is then regular, and its masks are cached.
#include <stdlib.h>

#include "guide/grammar/parts.h"

enum { BEFORE, MIDDLE, AFTER, PLACES };

static void sort_alternative(grammar *self, uint32_t rule, uint32_t alternative,
                             number_list places[PLACES]) {
    part it = self->parts[alternative];
    const bool sequence = it.kind == PART_SEQUENCE && it.count > 0;
    const bool starts = sequence && child_of(self, &it, 0) == rule;
    if (starts || (sequence && child_of(self, &it, it.count - 1) == rule)) {
        it.children += starts;
        it.count--;
        grammar_push(self, &places[starts ? AFTER : BEFORE], grammar_add(self, &it, NULL));
    } else {
        grammar_push(self, &places[MIDDLE], alternative);
    }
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

uint32_t grammar_make_loops(grammar *self, uint32_t rule, uint32_t body) {
    const part it = self->parts[body];
    const bool optional = it.kind == PART_REPEAT && it.least == 0 && it.most == 1;
    number_list places[PLACES] = {{0}};
    for (size_t i = 0; (optional || it.kind == PART_CHOICE) && i < it.count; i++) {
        sort_alternative(self, rule, child_of(self, &it, i), places);
    }
    if (places[BEFORE].count + places[AFTER].count > 0) {
        if (optional) {
            const uint32_t empty = grammar_add(self, &(part){PART_SEQUENCE, .at = it.at}, NULL);
            grammar_push(self, &places[MIDDLE], empty);
        }
        body = join_places(self, it.at, places);
    }
    for (int place = 0; place < PLACES; place++) {
        free(places[place].items);
    }
    return body;
}
