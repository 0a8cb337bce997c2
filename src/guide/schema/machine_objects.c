// The positions inside an object: which members may come next, and how far the end is.
#include <string.h>

#include "base/sizes.h"
#include "guide/schema/positions.h"

// A member with the comma before it, given the length of its name.
static distance member_length(const machine *self, distance name, set_id values) {
    const distance marks =
        term_shortest(self->pool, self->comma) + term_shortest(self->pool, self->colon);
    return distance_add(distance_add(quoted_length(self, name), marks), self->fewest[values]);
}

static distance property_length(const machine *self, const property *it) {
    return member_length(self, terms_text_distance(self->pool, it->name, it->name_size),
                         it->values);
}

// In any order, `written` is 0 for the empty set, else 1 + the number of a set of bits.
static bool may_come(const machine *self, const position *at, uint32_t index) {
    if (!self->any_order || at->written == 0) {
        return index >= at->written;
    }
    const uint8_t *bits = interner_key(&self->written_sets, at->written - 1, NULL);
    return !(bits[index / 8] >> (index % 8) & 1);
}

static uint32_t written_after(machine *self, const position *at, uint32_t index) {
    if (!self->any_order) {
        return index + 1;
    }
    buffer *bits = &self->scratch;
    const size_t size = DIVIDE_UP(at->object->property_count, 8);
    if (!RESERVE(bits->data, bits->capacity, size)) {
        return terms_fail_memory(self->pool);
    }
    if (at->written == 0) {
        memset(bits->data, 0, size);
    } else {
        memcpy(bits->data, interner_key(&self->written_sets, at->written - 1, NULL), size);
    }
    ((uint8_t *)bits->data)[index / 8] |= 1U << (index % 8);
    const uint32_t number = interner_add(&self->written_sets, bits->data, size);
    return number == MAP_NONE ? terms_fail_memory(self->pool) : number + 1;
}

position object_start(machine *self, const object_shape *shape) {
    position at = {.object = shape, .opening = 1};
    for (const property *it = shape->properties;
         it != END_OF(shape->properties, shape->property_count); it++) {
        if (it->required) {
            at.owed = distance_add(at.owed, property_length(self, it));
            at.required++;
        }
    }
    return at;
}

static int compare_distances(const void *a, const void *b) {
    return (*(const distance *)a > *(const distance *)b) -
           (*(const distance *)a < *(const distance *)b);
}

// The shortest unnamed member that is not in `*counted`, if it is shorter than `other`; its name is
// then added there.
static distance take_shorter_extra(machine *self, const object_shape *shape, term *counted,
                                   distance other) {
    const term before = *counted;
    for (const extra_class *it = shape->extras; it != END_OF(shape->extras, shape->extra_count);
         it++) {
        term after = before;
        const distance name = machine_take_shortest(self, it->names, &after);
        const distance length = member_length(self, name, it->value.values);
        if (length < other) {
            other = length;
            *counted = after;
        }
    }
    return other;
}

// The `missing` shortest members that are not required.
static distance filling(machine *self, const position *at, term counted, uint32_t missing) {
    const object_shape *shape = at->object;
    distance *named = malloc((shape->property_count + 1) * sizeof *named);
    if (!named) {
        terms_fail_memory(self->pool);
        return DISTANCE_NONE;
    }
    size_t count = 0;
    for (uint32_t i = 0; i < shape->property_count; i++) {
        if (!shape->properties[i].required && may_come(self, at, i)) {
            named[count++] = property_length(self, &shape->properties[i]);
        }
    }
    qsort(named, count, sizeof *named, compare_distances);
    named[count] = DISTANCE_NONE;
    distance total = 0;
    for (size_t next = 0; missing > 0 && total != DISTANCE_NONE; missing--) {
        const distance length = take_shorter_extra(self, shape, &counted, named[next]);
        total = distance_add(total, length);
        next += length == named[next];
    }
    free(named);
    return total;
}

// The members that are needed beside the required ones, which `count` includes.
static distance beyond_required(machine *self, const position *at, uint32_t count, uint32_t met,
                                term counted) {
    const object_shape *shape = at->object;
    if (count > shape->most || shape->least > shape->most) {
        return DISTANCE_NONE;
    }
    const uint32_t unmet = ~met & ((1U << shape->demand_count) - 1);
    if (unmet == 0) {
        return count < shape->least ? filling(self, at, counted, shape->least - count) : 0;
    }
    distance best = DISTANCE_NONE;
    for (const extra_class *it = shape->extras; it != END_OF(shape->extras, shape->extra_count);
         it++) {
        if (it->value.counts & unmet & -unmet) {
            term after = counted;
            const distance name = machine_take_shortest(self, it->names, &after);
            const distance rest =
                beyond_required(self, at, count + 1, met | it->value.counts, after);
            const distance total = distance_add(member_length(self, name, it->value.values), rest);
            best = MIN(best, total);
        }
    }
    return best;
}

distance object_rest(machine *self, const position *at) {
    const distance others =
        beyond_required(self, at, at->count + at->required, at->progress, at->counted[QUOTED]);
    return machine_rest(self, at, distance_add(at->owed, others));
}

static position after_member(const position *at) {
    const object_shape *shape = at->object;
    position next = *at;
    next.opening = 0;
    next.reading = 0;
    next.count += shape->most != TERM_UNBOUNDED || at->count < shape->least;
    return next;
}

// From after a name's closing quote.
static term value_then(machine *self, set_id values, const position *next) {
    terms *pool = self->pool;
    const term rest = machine_rule(self, next, object_rest(self, next));
    return term_concat(pool, self->colon, term_concat(pool, machine_value(self, values), rest));
}

static term named_member(machine *self, const position *at, uint32_t index) {
    terms *pool = self->pool;
    const property *it = &at->object->properties[index];
    if (self->fewest[it->values] == DISTANCE_NONE) {
        return TERM_NOTHING;
    }
    position next = after_member(at);
    next.written = written_after(self, at, index);
    if (it->required) {
        next.required--;
        next.owed -= next.owed < DISTANCE_MOST ? property_length(self, it) : 0;
        next.owed = next.required == 0 ? 0 : next.owed;
    }
    const term name = term_prefix(pool, it->name, it->name_size, term_text(pool, "\""));
    return term_concat(pool, term_lexeme(pool, name), value_then(self, it->values, &next));
}

static position after_extra(const machine *self, const position *at, const extra_class *kind) {
    position next = after_member(at);
    next.progress |= kind->value.counts;
    next.written = self->any_order ? at->written : at->object->property_count;
    return next;
}

static term extra_member(machine *self, const position *at, uint32_t index) {
    terms *pool = self->pool;
    const object_shape *shape = at->object;
    const extra_class *kind = &shape->extras[index];
    const term names = term_minus(pool, kind->names, at->used[QUOTED]);
    position guessed = after_extra(self, at, kind);
    if (guessed.count + guessed.required < shape->least ||
        guessed.progress + 1 < 1U << shape->demand_count) {
        machine_take_shortest(self, kind->names, &guessed.counted[QUOTED]);
    }
    position reading = *at;
    reading.reading = index;
    const term binding =
        machine_binding(self, &reading, value_then(self, kind->value.values, &guessed),
                        term_is_open_ended(pool, names));
    return term_concat(pool, term_lexeme(pool, names), after_byte(self, '"', binding));
}

// Whether `name` can change how far the end is. With no demands, the names that fill an object are
// always among the `least` shortest of their class. Leaving longer ones uncounted lets positions
// share the work of `filling`.
static bool may_fill(machine *self, const position *next, const extra_class *kind, term name) {
    const object_shape *shape = next->object;
    if (shape->demand_count > 0 || next->count + next->required >= shape->least) {
        return shape->demand_count > 0;
    }
    term counted = TERM_NOTHING;
    for (uint32_t i = 0; i < shape->least; i++) {
        if (machine_take_shortest(self, kind->names, &counted) >= term_shortest(self->pool, name)) {
            return true;
        }
    }
    return false;
}

term object_bind(machine *self, position at, term name) {
    const extra_class *kind = &at.object->extras[at.reading];
    position next = after_extra(self, &at, kind);
    next.used[QUOTED] = term_or(self->pool, at.used[QUOTED], name);
    if (may_fill(self, &next, kind, name)) {
        next.counted[QUOTED] = term_or(self->pool, at.counted[QUOTED], name);
    }
    return value_then(self, kind->value.values, &next);
}

term object_expand(machine *self, const position *at) {
    const object_shape *shape = at->object;
    term *members = malloc((shape->property_count + shape->extra_count + 1) * sizeof *members);
    if (!members) {
        return terms_fail_memory(self->pool);
    }
    size_t count = 0;
    bool blocked = false;  // by a required property, which nothing may pass in the schema's order
    for (uint32_t i = self->any_order ? 0 : at->written; i < shape->property_count && !blocked;
         i++) {
        if (may_come(self, at, i)) {
            members[count++] = named_member(self, at, i);
            blocked = !self->any_order && shape->properties[i].required;
        }
    }
    for (uint32_t i = 0; i < shape->extra_count && !blocked; i++) {
        members[count++] = extra_member(self, at, i);
    }
    const term any = after_byte(self, '"', term_union(self->pool, members, count));
    free(members);
    const bool closes = at->required == 0 && at->count >= shape->least &&
                        at->progress + 1 == 1U << shape->demand_count;
    return machine_body(self, at, any, closes);
}
