// The positions inside an array: which items may come next, and how far the end is.
#include <string.h>

#include "base/sizes.h"
#include "guide/schema/positions.h"

enum { TOO_MANY = MAX_TALLY_STATES };

static const choice_list *choices_at(const array_shape *shape, uint32_t index) {
    return index < shape->prefix_count ? &shape->prefix[index] : &shape->rest;
}

// The tallies are the digits of one number. An unbounded one stops counting at its least.
static uint32_t tally_base(const tally *it) {
    return 1 + (it->most == TERM_UNBOUNDED ? it->least : it->most);
}

static uint32_t tallies_after(const array_shape *shape, uint32_t progress, uint32_t counts) {
    uint32_t unit = 1;
    for (uint32_t i = 0; i < shape->tally_count; unit *= tally_base(&shape->tallies[i++])) {
        const uint32_t base = tally_base(&shape->tallies[i]);
        const bool full = progress / unit % base == base - 1;
        if (counts >> i & 1 && full && shape->tallies[i].most != TERM_UNBOUNDED) {
            return TOO_MANY;
        }
        progress += counts >> i & 1 && !full ? unit : 0;
    }
    return progress;
}

static bool may_close(const array_shape *shape, uint32_t count, uint32_t progress) {
    for (uint32_t i = 0; i < shape->tally_count; progress /= tally_base(&shape->tallies[i++])) {
        if (progress % tally_base(&shape->tallies[i]) < shape->tallies[i].least) {
            return false;
        }
    }
    return count >= shape->least;
}

// An item with the comma before it.
static distance item_length(const machine *self, distance value) {
    return distance_add(value, term_shortest(self->pool, self->comma));
}

static distance shortest_item(const machine *self, const choice_list *choices) {
    distance best = DISTANCE_NONE;
    for (size_t i = 0; i < choices->count; i++) {
        best = MIN(best, self->fewest[choices->items[i].values]);
    }
    return item_length(self, best);
}

static distance plain_items(const machine *self, const array_shape *shape, uint32_t count) {
    distance total = 0;
    for (; count < MIN(shape->least, shape->prefix_count); count++) {
        total = distance_add(total, shortest_item(self, &shape->prefix[count]));
    }
    const uint32_t missing = count < shape->least ? shape->least - count : 0;
    return distance_add(total, distance_times(shortest_item(self, &shape->rest), missing));
}

// Tries every length that can matter, keeping the shortest way to each state of the tallies.
static distance tallied_items(const machine *self, const position *at) {
    const array_shape *shape = at->array;
    uint32_t states = 1;
    uint32_t last = MAX(at->count, MAX(shape->least, shape->prefix_count));
    for (uint32_t i = 0; i < shape->tally_count; i++) {
        states *= tally_base(&shape->tallies[i]);
        last += shape->tallies[i].least;
    }
    distance ways[2][MAX_TALLY_STATES + 1];
    memset(ways[at->count % 2], 0xFF, states * sizeof(distance));
    ways[at->count % 2][at->progress] = 0;
    distance best = DISTANCE_NONE;
    for (uint32_t count = at->count; count <= MIN(last, shape->most); count++) {
        const distance *now = ways[count % 2];
        distance *next = memset(ways[1 - count % 2], 0xFF, states * sizeof(distance));
        next[TOO_MANY] = 0;
        const choice_list *choices = choices_at(shape, count);
        for (uint32_t state = 0; state < states; state++) {
            best = may_close(shape, count, state) ? MIN(best, now[state]) : best;
            for (size_t i = 0; i < choices->count && now[state] < best; i++) {
                const choice *it = &choices->items[i];
                const uint32_t to = tallies_after(shape, state, it->counts);
                const distance way =
                    distance_add(now[state], item_length(self, self->fewest[it->values]));
                next[to] = MIN(next[to], way);
            }
        }
    }
    return best;
}

static term unique_values(const machine *self, const array_shape *shape, uint32_t form) {
    const value_set *set = &self->graph.sets[shape->rest.items[0].values];
    return form == BARE ? set->scalars : set->strings;
}

static distance unique_items(machine *self, const position *at) {
    term counted[2] = {at->counted[BARE], at->counted[QUOTED]};
    distance total = 0;
    for (uint32_t count = at->count; count < at->array->least && total != DISTANCE_NONE; count++) {
        term after[2] = {counted[BARE], counted[QUOTED]};
        distance lengths[2];
        for (uint32_t form = BARE; form <= QUOTED; form++) {
            lengths[form] =
                machine_take_shortest(self, unique_values(self, at->array, form), &after[form]);
        }
        lengths[QUOTED] = quoted_length(self, lengths[QUOTED]);
        const uint32_t form = lengths[QUOTED] < lengths[BARE] ? QUOTED : BARE;
        counted[form] = after[form];
        total = distance_add(total, item_length(self, lengths[form]));
    }
    return total;
}

distance array_rest(machine *self, const position *at) {
    const array_shape *shape = at->array;
    if (MAX(at->count, shape->least) > shape->most || at->progress == TOO_MANY) {
        return DISTANCE_NONE;
    }
    const distance items = shape->unique            ? unique_items(self, at)
                           : shape->tally_count > 0 ? tallied_items(self, at)
                                                    : plain_items(self, shape, at->count);
    return machine_rest(self, at, items);
}

static position after_item(const position *at, uint32_t counts) {
    const array_shape *shape = at->array;
    position next = *at;
    next.opening = 0;
    next.reading = 0;
    next.count +=
        shape->most != TERM_UNBOUNDED || at->count < MAX(shape->least, shape->prefix_count);
    next.progress = tallies_after(shape, at->progress, counts);
    return next;
}

static term rest_after(machine *self, const position *next) {
    return machine_rule(self, next, array_rest(self, next));
}

static term unique_item(machine *self, const position *at, uint32_t form) {
    terms *pool = self->pool;
    const term all = unique_values(self, at->array, form);
    const term left = term_minus(pool, all, at->used[form]);
    position guessed = after_item(at, 0);
    if (guessed.count < at->array->least) {
        machine_take_shortest(self, all, &guessed.counted[form]);
    }
    position reading = *at;
    reading.reading = form;
    const term binding = machine_binding(self, &reading, rest_after(self, &guessed),
                                         form == QUOTED && term_is_open_ended(pool, left));
    const term rest = form == QUOTED ? after_byte(self, '"', binding) : binding;
    const term item = term_concat(pool, term_lexeme(pool, left), rest);
    return form == QUOTED ? after_byte(self, '"', item) : item;
}

term array_bind(machine *self, position at, term item) {
    position next = after_item(&at, 0);
    next.used[at.reading] = term_or(self->pool, at.used[at.reading], item);
    memcpy(next.counted, next.used, sizeof next.counted);
    return rest_after(self, &next);
}

term array_expand(machine *self, const position *at) {
    terms *pool = self->pool;
    const array_shape *shape = at->array;
    const choice_list *choices = choices_at(shape, at->count);
    term items = TERM_NOTHING;
    if (shape->unique) {
        items = term_or(pool, unique_item(self, at, BARE), unique_item(self, at, QUOTED));
    }
    for (size_t i = 0; !shape->unique && i < choices->count; i++) {
        const position next = after_item(at, choices->items[i].counts);
        const term rest = rest_after(self, &next);
        items = term_or(pool, items,
                        term_concat(pool, machine_value(self, choices->items[i].values), rest));
    }
    return machine_body(self, at, items, may_close(shape, at->count, at->progress));
}
