// The values that a schema names, numbered so that equal ones are the same, and equality with them.
#include <string.h>

#include "guide/schema/formula.h"
#include "guide/term/characters.h"

// `head` and `bytes` tell it from others of its type.
static constant_id intern(logic *self, constant made, int64_t head, const char *bytes,
                          size_t size) {
    const int64_t tagged = head * TYPE_COUNT + made.type;
    buffer *key = &self->scratch;
    key->size = 0;
    const size_t known = self->constant_keys.count;
    source_allocated(&self->source,
                     buffer_append(key, &tagged, sizeof tagged) &&
                         buffer_append(key, bytes, size) &&
                         RESERVE(self->constants, self->constant_capacity, known + 1));
    if (!logic_ok(self)) {
        return NO_KEY;
    }
    const uint32_t number = interner_add(&self->constant_keys, key->data, key->size);
    if (number < known) {
        return number;
    }
    constant *fresh = logic_allocate(self, 1, sizeof *fresh);
    if (!source_allocated(&self->source, number != MAP_NONE) || !fresh) {
        return NO_KEY;
    }
    *fresh = made;
    self->constants[number] = fresh;
    return number;
}

bool constants_open(logic *self) {
    static const constant FIRST[] = {
        [NO_KEY] = {TYPE_OBJECT, .text = ""},
        [CONSTANT_NULL] = {TYPE_NULL, .text = "null"},
        [CONSTANT_FALSE] = {TYPE_BOOLEAN, .text = "false"},
        [CONSTANT_TRUE] = {TYPE_BOOLEAN, .text = "true"},
    };
    for (int i = NO_KEY; i <= CONSTANT_TRUE; i++) {
        intern(self, FIRST[i], i, "", 0);
    }
    return logic_ok(self);
}

constant_id constant_of_string(logic *self, const char *text, size_t size) {
    return intern(self, (constant){TYPE_STRING, .text = text, .size = size}, 0, text, size);
}

constant_id constant_of_position(logic *self, size_t position) {
    return intern(self, (constant){TYPE_ARRAY, .size = position}, (int64_t)position, "", 0);
}

constant_id constant_of_scalar(logic *self, const json_t *json) {
    const decimal *number = exact_number(json);
    if (number) {
        // The sign and the exponent together may not fit the head, so they are numbered first.
        const int64_t parts[] = {number->negative, number->exponent};
        const constant_id scale =
            intern(self, (constant){.type = TYPE_OBJECT}, -1, (const char *)parts, sizeof parts);
        return intern(self, (constant){TYPE_NUMBER, .number = number}, scale,
                      number->count > 0 ? number->digits : "", number->count);
    }
    if (json_is_string(json)) {
        return constant_of_string(self, json_string_value(json), json_string_length(json));
    }
    return json_is_null(json) ? CONSTANT_NULL : json_is_true(json) ? CONSTANT_TRUE : CONSTANT_FALSE;
}

const constant *constant_spelling(logic *self, constant_id id) {
    constant *it = self->constants[id];
    if (!it->spelling) {
        buffer *text = &self->scratch;
        text->size = 0;
        const char *copy = append_json_spelling(text, it->text, it->size)
                               ? arena_copy(&self->source.memory, text->data, text->size)
                               : NULL;
        it->spelling = source_allocated(&self->source, copy) ? copy : "";
        it->spelling_size = copy ? text->size : 0;
    }
    return it;
}

static literal equal_array(logic *self, json_t *array) {
    const size_t start = self->stack_size;
    const size_t count = json_array_size(array);
    logic_push(self, formula_types(self, 1U << TYPE_ARRAY));
    logic_push(self, formula_size_from(self, TYPE_ARRAY, count));
    logic_push(self, negated(formula_size_from(self, TYPE_ARRAY, count + 1)));
    for (size_t i = 0; i < count; i++) {
        const literal item = formula_equal(self, json_array_get(array, i), true);
        const constant_id key = constant_of_position(self, i);
        logic_push(self, formula_atom(self, MEMBER, TYPE_ARRAY, key, item, 0));
    }
    return formula_all(self, start);
}

static literal equal_object(logic *self, json_t *object) {
    const size_t start = self->stack_size;
    logic_push(self, formula_types(self, 1U << TYPE_OBJECT));
    logic_push(self, negated(formula_size_from(self, TYPE_OBJECT, json_object_size(object) + 1)));
    const char *name;
    size_t size;
    json_t *value;
    json_object_keylen_foreach(object, name, size, value) {
        const constant_id key = constant_of_string(self, name, size);
        logic_push(self, formula_atom(self, HAS, TYPE_OBJECT, key, 0, 0));
        const literal equal = formula_equal(self, value, true);
        logic_push(self, formula_atom(self, MEMBER, TYPE_OBJECT, key, equal, 0));
    }
    return formula_all(self, start);
}

literal formula_equal(logic *self, json_t *list, bool whole) {
    if (self->depth >= MAX_SCHEMA_NESTING) {
        source_fail(&self->source, TL_ERR_LIMIT, self->current, "nests more than %d deep",
                    MAX_SCHEMA_NESTING);
        return NEVER;
    }
    const size_t count = whole ? 1 : json_array_size(list);
    const size_t start = self->stack_size;
    for (size_t i = 0; i < count; i++) {
        const json_t *value = whole ? list : json_array_get(list, i);
        if (!json_is_array(value) && !json_is_object(value)) {
            const constant_id id = constant_of_scalar(self, value);
            self->constants[id]->pointed |= exact_number(value) && !exact_number(value)->plain;
            logic_push(self, id);
        }
    }
    logic_push(self, formula_among(self, start));
    self->depth++;
    for (size_t i = 0; i < count; i++) {
        json_t *value = whole ? list : json_array_get(list, i);
        if (json_is_array(value) || json_is_object(value)) {
            logic_push(self, (json_is_array(value) ? equal_array : equal_object)(self, value));
        }
    }
    self->depth--;
    return formula_any(self, start);
}
