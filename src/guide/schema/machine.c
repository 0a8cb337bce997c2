// Values, punctuation, and the shortest distance of every set.
#include "guide/schema/machine.h"

#include <string.h>

#include "base/sizes.h"
#include "guide/schema/numbers.h"
#include "guide/schema/positions.h"
#include "guide/term/characters.h"

enum { MAX_FREE_SPACE = 40, PIECE_BYTES = 16 };

static const char SPACES[] = " \t\n\r";

static position array_start(const array_shape *shape) {
    return (position){.array = shape, .opening = 1};
}

static uint32_t number_of(machine *self, const position *at) {
    const uint32_t number = interner_add(&self->positions, at, sizeof *at);
    if (number == MAP_NONE) {
        terms_fail_memory(self->pool);
    }
    return number;
}

static position position_of(const machine *self, uint32_t number) {
    return *(const position *)interner_key(&self->positions, number, NULL);
}

term machine_rule(machine *self, const position *at, distance rest) {
    if (rest == DISTANCE_NONE) {
        return TERM_NOTHING;
    }
    byte_bits first = {{0}};
    if (at->opening) {
        byte_bits_add(&first, at->object ? '{' : '[');
    } else {
        first = *term_first(self->pool, self->space);
        byte_bits_add(&first, at->object ? '}' : ']');
        byte_bits_add(&first, ',');
    }
    return term_rule(self->pool, number_of(self, at), rest, &first);
}

term machine_binding(machine *self, const position *at, term guess, bool loose) {
    return guess ? term_binding(self->pool, number_of(self, at), guess, loose) : TERM_NOTHING;
}

term machine_body(machine *self, const position *at, term members, bool closes) {
    terms *pool = self->pool;
    const term end = closes ? term_text(pool, at->object ? "}" : "]") : TERM_NOTHING;
    const term more = at->opening ? members : term_concat(pool, self->comma, members);
    const term body = term_concat(pool, self->space, term_or(pool, more, end));
    return at->opening ? after_byte(self, at->object ? '{' : '[', body) : body;
}

distance machine_rest(const machine *self, const position *at, distance members) {
    if (at->opening && members > 0 && members < DISTANCE_MOST) {
        members -= term_shortest(self->pool, self->comma);
    }
    const char *brackets = at->object ? "}{" : "][";
    return distance_add(members, terms_text_distance(self->pool, brackets, 1 + at->opening));
}

static taken_string take_shortest(machine *self, term strings, term counted) {
    const term left = term_minus(self->pool, strings, counted);
    buffer *text = &self->scratch;
    buffer_truncate(text, 0);
    if (left != TERM_NOTHING && term_write_shortest(self->pool, left, false, SIZE_MAX, text)) {
        const term taken = term_prefix(self->pool, text->data, text->size, TERM_EMPTY);
        counted = term_or(self->pool, counted, taken);
    }
    return (taken_string){term_shortest(self->pool, left), counted};
}

distance machine_take_shortest(machine *self, term strings, term *counted) {
    const size_t known = self->taken_keys.count;
    const uint32_t number =
        RESERVE(self->taken, self->taken_capacity, known + 1)
            ? interner_add(&self->taken_keys, (term[]){strings, *counted}, sizeof(term[2]))
            : MAP_NONE;
    if (number == MAP_NONE) {
        terms_fail_memory(self->pool);
        return DISTANCE_NONE;
    }
    if (number == known) {
        self->taken[number] = take_shortest(self, strings, *counted);
    }
    *counted = self->taken[number].counted;
    return self->taken[number].length;
}

term machine_value(machine *self, set_id set) {
    if (self->values[set] || self->fewest[set] == DISTANCE_NONE) {
        return self->values[set];
    }
    terms *pool = self->pool;
    const value_set *it = &self->graph.sets[set];
    const term string = term_concat(pool, term_lexeme(pool, it->strings), term_text(pool, "\""));
    term value = term_or(pool, term_lexeme(pool, it->scalars), after_byte(self, '"', string));
    for (size_t i = 0; i < it->array_count; i++) {
        const position at = array_start(&it->arrays[i]);
        value = term_or(pool, value, machine_rule(self, &at, array_rest(self, &at)));
    }
    for (size_t i = 0; i < it->object_count; i++) {
        const position at = object_start(self, &it->objects[i]);
        value = term_or(pool, value, machine_rule(self, &at, object_rest(self, &at)));
    }
    return self->values[set] = value;
}

static distance set_distance(machine *self, const value_set *set) {
    const distance string = quoted_length(self, term_shortest(self->pool, set->strings));
    distance fewest = MIN(term_shortest(self->pool, set->scalars), string);
    for (size_t i = 0; i < set->array_count; i++) {
        const position at = array_start(&set->arrays[i]);
        const distance array = array_rest(self, &at);
        fewest = MIN(fewest, array);
    }
    for (size_t i = 0; i < set->object_count; i++) {
        const position at = object_start(self, &set->objects[i]);
        const distance object = object_rest(self, &at);
        fewest = MIN(fewest, object);
    }
    return fewest;
}

// Children mostly come after their parents, so the first sweep is from the end. References may lead
// either way, so the sweeps alternate.
static void find_distances(machine *self) {
    memset(self->fewest, 0xFF, self->graph.count * sizeof *self->fewest);
    bool backwards = true;
    for (bool changed = true; changed && terms_status(self->pool, NULL) == TL_OK;
         backwards = !backwards) {
        changed = false;
        for (size_t done = 0; done < self->graph.count; done++) {
            const size_t i = backwards ? self->graph.count - 1 - done : done;
            const distance fewest = set_distance(self, &self->graph.sets[i]);
            changed |= fewest < self->fewest[i];
            self->fewest[i] = MIN(fewest, self->fewest[i]);
        }
    }
}

static term expand(void *context, uint32_t key) {
    const position at = position_of(context, key);
    return at.object ? object_expand(context, &at) : array_expand(context, &at);
}

// Whether the quote at `at` is inside a string.
static bool is_escaped(const char *text, size_t at) {
    size_t slashes = 0;
    while (slashes < at && text[at - 1 - slashes] == '\\') {
        slashes++;
    }
    return slashes % 2 == 1;
}

static term piece_of(machine *self, const char *text, size_t size) {
    const size_t known = self->piece_keys.count;
    const uint32_t number = RESERVE(self->pieces, self->piece_capacity, known + 1)
                                ? interner_add(&self->piece_keys, text, size)
                                : MAP_NONE;
    if (number == known) {
        self->pieces[number] =
            term_lexeme(self->pool, term_prefix(self->pool, text, size, TERM_EMPTY));
    }
    return number == MAP_NONE ? terms_fail_memory(self->pool) : self->pieces[number];
}

// A mask binds every ending of one start, and plain texts would share only their ends. So the start
// is cut into pieces, one for each bit of its size, and a new ending adds only a few terms.
static term text_in_pieces(machine *self, const char *text, size_t size) {
    size_t left = size - size % PIECE_BYTES;
    term rest = term_prefix(self->pool, text + left, size - left, TERM_EMPTY);
    for (; left > 0; left &= left - 1) {
        const size_t start = left & (left - 1);
        rest = term_concat(self->pool, piece_of(self, text + start, left - start), rest);
    }
    return rest;
}

// `text` ends with a scalar inside an object or an array.
static term bind(void *context, uint32_t key, const char *text, size_t size) {
    machine *self = context;
    const position at = position_of(self, key);
    const bool quoted = at.object || at.reading == QUOTED;
    const size_t end = size - quoted;
    size_t start = end;
    while (quoted ? text[start - 1] != '"' || is_escaped(text, start - 1)
                  : !strchr("[, \t\n\r", text[start - 1])) {
        start--;
    }
    const term read = text_in_pieces(self, text + start, end - start);
    return at.object ? object_bind(self, at, read) : array_bind(self, at, read);
}

static void machine_free(void *context) {
    machine *self = context;
    shape_graph_free(&self->graph);
    interner_free(&self->positions);
    interner_free(&self->written_sets);
    interner_free(&self->taken_keys);
    free(self->taken);
    interner_free(&self->piece_keys);
    free(self->pieces);
    buffer_free(&self->scratch);
    free(self);
}

static bool spell_out_anything(machine *self, set_id id) {
    terms *pool = self->pool;
    struct {
        choice item;
        array_shape array;
        extra_class member;
        object_shape object;
    } *parts = arena_allocate(&self->graph.memory, 1, sizeof *parts);
    if (!parts) {
        return false;
    }
    const term names =
        term_repeat(pool, term_any_character(pool, SPELLING_JSON), 0, TERM_UNBOUNDED);
    parts->item = (choice){id, 0};
    parts->array = (array_shape){.rest = {&parts->item, 1}, .most = TERM_UNBOUNDED};
    parts->member = (extra_class){names, parts->item};
    parts->object =
        (object_shape){.extras = &parts->member, .extra_count = 1, .most = TERM_UNBOUNDED};
    const term scalars[] = {term_text(pool, "null"), term_text(pool, "true"),
                            term_text(pool, "false"), numbers_any(pool)};
    self->graph.sets[id] = (value_set){
        .scalars = term_union(pool, scalars, COUNT_OF(scalars)),
        .strings = term_repeat(pool, term_any_json_spelling(pool), 0, TERM_UNBOUNDED),
        .arrays = &parts->array,
        .array_count = 1,
        .objects = &parts->object,
        .object_count = 1,
    };
    return true;
}

// Whether a shortest value has two names or items that must differ.
static bool needs_distinct(const value_set *set) {
    for (size_t i = 0; i < set->array_count; i++) {
        if (set->arrays[i].unique && set->arrays[i].least > 1) {
            return true;
        }
    }
    for (const object_shape *it = set->objects; it != END_OF(set->objects, set->object_count);
         it++) {
        uint32_t required = 0;
        for (uint32_t i = 0; i < it->property_count; i++) {
            required += it->properties[i].required;
        }
        if (it->extra_count > 0 && (it->demand_count > 0 || it->least > required + 1)) {
            return true;
        }
    }
    return false;
}

static void set_punctuation(machine *self, tl_whitespace whitespace) {
    terms *pool = self->pool;
    byte_bits spaces = {{0}};
    for (const char *space = SPACES; *space; space++) {
        byte_bits_add(&spaces, (uint8_t)*space);
    }
    const uint32_t most = whitespace == TL_WHITESPACE_FREE ? MAX_FREE_SPACE : 0;
    self->space = term_repeat(pool, term_bytes(pool, &spaces), 0, most);
    const term after = whitespace == TL_WHITESPACE_SPACED ? term_text(pool, " ") : self->space;
    self->comma = after_byte(self, ',', after);
    self->colon = term_concat(pool, self->space, after_byte(self, ':', after));
}

term machine_compile(terms *pool, shape_graph *graph, const tl_guide_options *options,
                     bool *needs_history) {
    machine *self = calloc(1, sizeof *self);
    if (!self) {
        shape_graph_free(graph);
        return terms_fail_memory(pool);
    }
    *self = (machine){pool, *graph, .any_order = options->any_property_order};
    if (!terms_add_owner(pool, &(term_owner){self, expand, bind, .free = machine_free})) {
        return TERM_NOTHING;
    }
    self->fewest = arena_allocate(&self->graph.memory, graph->count, sizeof *self->fewest);
    self->values = arena_allocate(&self->graph.memory, graph->count, sizeof *self->values);
    bool ready = self->fewest && self->values && buffer_append(&self->scratch, "", 0);
    for (set_id id = 0; ready && id < graph->count; id++) {
        ready = !self->graph.sets[id].anything || spell_out_anything(self, id);
        *needs_history |= needs_distinct(&self->graph.sets[id]);
    }
    if (!ready) {
        return terms_fail_memory(pool);
    }
    set_punctuation(self, options->whitespace);
    find_distances(self);
    return machine_value(self, graph->root);
}
