// A schema made ready for checking: a node for each subschema, and a rule for each keyword.
#ifndef GUIDE_VALIDATE_VALIDATOR_H
#define GUIDE_VALIDATE_VALIDATOR_H

#include "base/buffer.h"
#include "base/exact_json.h"
#include "base/map.h"
#include "guide/validate/formats.h"
#include "guide/validate/keywords.h"
#include "guide/validate/matcher.h"
#include "guide/validate/place.h"
#include "tokenloom/validate.h"

typedef struct subschema subschema;

// A subschema with an address of its own, and all that lies in it up to the next such one.
typedef struct schema_resource {
    const char *uri;
    subschema *root;
    bool has_dynamic_anchor;
} schema_resource;

struct keyword_rule {
    const keyword_row *keyword;
    json_t *value;
    const subschema *target;   // of a reference
    const char *dynamic_name;  // of a reference that the dynamic scope may lead elsewhere
    const string_format *format;
    const pcre2_code *code;  // of "pattern" or "format"
};

struct subschema {
    json_t *json;
    json_place place;
    schema_resource *resource;
    schema_draft draft;
    keyword_rule *rules;  // in the order of KEYWORD_ROWS
    size_t rule_count;
    bool has_unevaluated;
    bool reached;  // the root leads to it
    subschema *next_waiting;
};

// Finds a pointer by a string of bytes.
typedef struct pointer_table {
    interner keys;
    void **values;
    size_t capacity;
} pointer_table;

struct tl_validator {
    exact_json schema;
    arena memory;
    subschema *root;
    subschema *waiting;        // reached, and not yet linked
    pointer_table subschemas;  // by the address of their JSON
    pointer_table names;       // subschemas by address or anchor
    pointer_table patterns;    // by their text
    pointer_table formats;     // patterns, by the format's name
    interner choices;          // the address of an "enum", then one of its values in canonical form
};

// NULL for a key that is not there.
void *pointer_table_get(const pointer_table *self, const void *key, size_t size);
bool pointer_table_set(pointer_table *self, const void *key, size_t size, void *value);
void pointer_table_free(pointer_table *self);

// NULL if `json` has not been scanned. All `true` schemas share one node, as do all `false`.
subschema *subschema_of(const tl_validator *self, const json_t *json);

// NULL if the keyword is absent, or is not of the subschema's draft.
json_t *subschema_value(const subschema *self, const char *keyword);

// Checks the form of `json` and all its subschemas, and makes their nodes. `parent` may be NULL.
tl_status validator_scan(tl_validator *self, json_t *json, const subschema *parent,
                         const json_place *place, tl_error *error);

// Notes that a document may be checked against `node`.
void subschema_reach(tl_validator *self, subschema *node);

// Resolves the references and compiles the patterns that the root leads to.
tl_status validator_link(tl_validator *self, tl_error *error);

// Calls `visit` for each subschema in a rule's value, until one call fails.
typedef tl_status subschema_visitor(void *context, json_t *json, const json_place *place);
tl_status rule_each_subschema(const keyword_rule *rule, const json_place *place,
                              subschema_visitor *visit, void *context);

// Fails with "PATH: " before the message.
#define FAIL_AT(error, status, place, ...) \
    (error_set((error), (status), __VA_ARGS__), json_place_prefix((error), (place)), (status))

#endif
