// The life of a validator.
#include "guide/validate/validator.h"

#include <stdlib.h>

#include "guide/validate/visit.h"

void *pointer_table_get(const pointer_table *self, const void *key, size_t size) {
    const uint32_t number = interner_find(&self->keys, key, size);
    return number == MAP_NONE ? NULL : self->values[number];
}

bool pointer_table_set(pointer_table *self, const void *key, size_t size, void *value) {
    if (!RESERVE(self->values, self->capacity, self->keys.count + 1)) {
        return false;
    }
    const uint32_t number = interner_add(&self->keys, key, size);
    if (number != MAP_NONE) {
        self->values[number] = value;
    }
    return number != MAP_NONE;
}

void pointer_table_free(pointer_table *self) {
    interner_free(&self->keys);
    free(self->values);
}

static void free_patterns(pointer_table *table) {
    for (size_t i = 0; i < table->keys.count; i++) {
        pcre2_code_free(table->values[i]);
    }
    pointer_table_free(table);
}

static tl_status prepare(tl_validator *self, tl_error *error) {
    TRY(validator_scan(self, self->schema.root, NULL, &(json_place){0}, error));
    self->root = subschema_of(self, self->schema.root);
    return validator_link(self, error);
}

tl_status tl_validator_new(tl_validator **out, const char *schema, size_t size, const char *name,
                           tl_error *error) {
    if (!out || !schema) {
        return FAIL(error, TL_ERR_ARGUMENT, "tl_validator_new: out or schema is NULL");
    }
    *out = NULL;
    name = name ? name : "schema";
    tl_validator *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    tl_status status = exact_json_parse(&self->schema, schema, size, name, error);
    if (status == TL_OK && (status = prepare(self, error)) != TL_OK) {
        error_prefix(error, "%s", name);
    }
    if (status != TL_OK) {
        tl_validator_free(self);
        return status;
    }
    *out = self;
    return TL_OK;
}

tl_status tl_validator_check(const tl_validator *validator, const char *document, size_t size,
                             const char *name, tl_error *error) {
    if (!validator || !document) {
        return FAIL(error, TL_ERR_ARGUMENT, "tl_validator_check: validator or document is NULL");
    }
    name = name ? name : "document";
    exact_json json;
    TRY(exact_json_parse(&json, document, size, name, error));
    const tl_status status = visit_document(validator, json.root, error);
    if (status != TL_OK) {
        error_prefix(error, "%s", name);
    }
    exact_json_free(&json);
    return status;
}

void tl_validator_free(tl_validator *validator) {
    if (!validator) {
        return;
    }
    free_patterns(&validator->patterns);
    free_patterns(&validator->formats);
    pointer_table_free(&validator->subschemas);
    pointer_table_free(&validator->names);
    interner_free(&validator->choices);
    arena_free(&validator->memory);
    exact_json_free(&validator->schema);
    free(validator);
}
