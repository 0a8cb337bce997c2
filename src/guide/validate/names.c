// Declares the addresses and anchors of subschemas, and finds them for references.
#include "guide/validate/names.h"

#include <stdlib.h>
#include <string.h>

#include "guide/validate/uri.h"

enum { MOST_NAME_BYTES = 4096 };

// Addresses have no resource.
typedef struct name_key {
    const schema_resource *resource;
    bool dynamic;
    char name[MOST_NAME_BYTES];
} name_key;

// Stands in the table for a name that several subschemas have.
static const subschema AMBIGUOUS;

// The key's size, or 0 if the name is too long.
static size_t make_key(name_key *key, const schema_resource *resource, bool dynamic,
                       const char *name) {
    const size_t size = strlen(name);
    if (size > MOST_NAME_BYTES) {
        return 0;
    }
    key->resource = resource;
    key->dynamic = dynamic;
    memcpy(key->name, name, size);  // NOLINT(bugprone-not-null-terminated-result)
    return offsetof(name_key, name) + size;
}

static subschema *find(const tl_validator *self, const schema_resource *resource, bool dynamic,
                       const char *name) {
    name_key key;
    return pointer_table_get(&self->names, &key, make_key(&key, resource, dynamic, name));
}

subschema *names_dynamic(const tl_validator *self, const schema_resource *resource,
                         const char *name) {
    return find(self, resource, true, name);
}

static tl_status add(tl_validator *self, const schema_resource *resource, bool dynamic,
                     const char *name, subschema *node, tl_error *error) {
    name_key key;
    const size_t size = make_key(&key, resource, dynamic, name);
    if (size == 0) {
        return FAIL_AT(error, TL_ERR_LIMIT, &node->place,
                       "an address or anchor is limited to %d bytes", MOST_NAME_BYTES);
    }
    const subschema *earlier = pointer_table_get(&self->names, &key, size);
    if (earlier && dynamic) {
        return FAIL_AT(error, TL_ERR_FORMAT, &node->place,
                       "the \"$dynamicAnchor\" \"%s\" is declared twice", name);
    }
    if (earlier && earlier != node) {
        node = (subschema *)&AMBIGUOUS;
    }
    return pointer_table_set(&self->names, &key, size, node) ? TL_OK : FAIL_MEMORY(error);
}

static bool is_plain_string(const json_t *value) {
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

// `*out` is NULL if the keyword is absent or not of the subschema's draft.
static tl_status read_name(const char **out, const subschema *node, const char *keyword,
                           unsigned drafts, tl_error *error) {
    const json_t *value = node->draft & drafts ? json_object_get(node->json, keyword) : NULL;
    *out = json_string_value(value);
    if (value && !is_plain_string(value)) {
        return FAIL_AT(error, TL_ERR_FORMAT, &node->place, "\"%s\" must be a string", keyword);
    }
    return TL_OK;
}

static tl_status read_draft(subschema *node, tl_error *error) {
    static const struct {
        const char *address;
        schema_draft draft;
    } drafts[] = {
        {"json-schema.org/draft-04/", DRAFT_4},
        {"json-schema.org/draft-06/", DRAFT_6},
        {"json-schema.org/draft-07/", DRAFT_7},
        {"json-schema.org/draft/2019-09/", DRAFT_2019},
        {"json-schema.org/draft/2020-12/", DRAFT_2020},
    };
    const char *uri = NULL;
    TRY(read_name(&uri, node, "$schema", ALL_DRAFTS, error));
    if (!uri) {
        return TL_OK;
    }
    for (size_t i = 0; i < sizeof drafts / sizeof *drafts; i++) {
        if (strstr(uri, drafts[i].address)) {
            node->draft = drafts[i].draft;
            return TL_OK;
        }
    }
    if (!strstr(uri, "json-schema.org/draft-0")) {
        return TL_OK;
    }
    return FAIL_AT(error, TL_ERR_UNSUPPORTED, &node->place,
                   "\"$schema\" is \"%.200s\", not draft 4, 6, 7, 2019-09 or 2020-12", uri);
}

static tl_status declare_address(tl_validator *self, subschema *node, const char *id,
                                 tl_error *error) {
    size_t size = 0;
    const char *uri = address_resolve(&self->memory, node->resource ? node->resource->uri : "", id);
    const char *anchor = address_fragment(&self->memory, id, &size);
    if (!uri || !anchor) {
        return FAIL_MEMORY(error);
    }
    if (!node->resource || strcmp(uri, node->resource->uri) != 0) {
        node->resource = arena_allocate(&self->memory, 1, sizeof *node->resource);
        if (!node->resource) {
            return FAIL_MEMORY(error);
        }
        *node->resource = (schema_resource){.uri = uri, .root = node};
        TRY(add(self, NULL, false, uri, node, error));
    }
    return size > 0 ? add(self, node->resource, false, anchor, node, error) : TL_OK;
}

tl_status names_declare(tl_validator *self, subschema *node, tl_error *error) {
    TRY(read_draft(node, error));
    const bool is_root = !node->resource;
    if (!is_root && !(node->draft & SINCE_2019) && json_object_get(node->json, "$ref")) {
        return TL_OK;
    }
    const char *name = NULL;
    TRY(read_name(&name, node, node->draft == DRAFT_4 ? "id" : "$id", ALL_DRAFTS, error));
    if (name || is_root) {
        TRY(declare_address(self, node, name ? name : "", error));
    }
    TRY(read_name(&name, node, "$anchor", SINCE_2019, error));
    if (name) {
        TRY(add(self, node->resource, false, name, node, error));
    }
    TRY(read_name(&name, node, "$dynamicAnchor", SINCE_2020, error));
    if (name) {
        TRY(add(self, node->resource, false, name, node, error));
    } else if (node->draft & RECURSIVE_DRAFTS && node->resource->root == node &&
               json_is_true(json_object_get(node->json, "$recursiveAnchor"))) {
        name = "";
    } else {
        return TL_OK;
    }
    node->resource->has_dynamic_anchor = true;
    subschema_reach(self, node);  // any dynamic reference may lead here
    return add(self, node->resource, true, name, node, error);
}

// Decodes the step of a JSON Pointer that starts at `*at`, in place, and gives its size.
static size_t take_step(char **at, const char *end) {
    char *start = *at;
    char *out = start;
    for (; *at < end && **at != '/'; ++*at) {
        const bool escape = **at == '~' && ((*at)[1] == '0' || (*at)[1] == '1');
        *at += escape;
        *out++ = (char)(escape ? "~/"[**at - '0'] : **at);
    }
    return (size_t)(out - start);
}

static json_t *step_into(json_t *json, const char *key, size_t size) {
    if (!json_is_array(json)) {
        return json_object_getn(json, key, size);
    }
    const bool is_index =
        size > 0 && strspn(key, "0123456789") == size && (*key > '0' || size == 1);
    return is_index ? json_array_get(json, strtoull(key, NULL, 10)) : NULL;
}

// A pointer may lead under an unknown keyword, to a schema that has not been scanned.
static tl_status follow_pointer(const subschema **node, tl_validator *self, char *at,
                                const char *end, tl_error *error) {
    const subschema *holder = *node;
    const json_place *place = &holder->place;
    json_t *json = holder->json;
    while (json && at < end) {
        const char *key = ++at;
        const size_t size = take_step(&at, end);
        json = step_into(json, key, size);
        json_place *inner = arena_allocate(&self->memory, 1, sizeof *inner);
        if (!inner) {
            return FAIL_MEMORY(error);
        }
        *inner = place_in(place, key, size);
        place = inner;
        if (json_is_object(json) && subschema_of(self, json)) {
            holder = subschema_of(self, json);
        }
    }
    if (json) {
        TRY(validator_scan(self, json, holder, place, error));
    }
    *node = subschema_of(self, json);
    return TL_OK;
}

tl_status names_resolve(tl_validator *self, const subschema *node, keyword_rule *rule,
                        const json_place *place, tl_error *error) {
    const char *reference = json_string_value(rule->value);
    size_t size = 0;
    char *fragment = address_fragment(&self->memory, reference, &size);
    const char *uri = address_resolve(&self->memory, node->resource->uri, reference);
    if (!fragment || !uri) {
        return FAIL_MEMORY(error);
    }
    const bool local = strcmp(uri, node->resource->uri) == 0;
    const subschema *target = local ? node->resource->root : find(self, NULL, false, uri);
    if (!target) {
        return FAIL_AT(error, TL_ERR_UNSUPPORTED, place,
                       "\"%.300s\" is in another document, and none is fetched; copy that schema "
                       "into this one",
                       reference);
    }
    if (target != &AMBIGUOUS && *fragment == '/') {
        TRY(follow_pointer(&target, self, fragment, fragment + size, error));
    } else if (target != &AMBIGUOUS) {
        if (strcmp(rule->keyword->name, "$ref") != 0 &&
            names_dynamic(self, target->resource, fragment)) {
            rule->dynamic_name = fragment;
        }
        target = size > 0 ? find(self, target->resource, false, fragment) : target;
    }
    if (!target || target == &AMBIGUOUS || !is_plain_string(rule->value)) {
        return FAIL_AT(error, TL_ERR_FORMAT, place, "\"%.300s\" names %s", reference,
                       target == &AMBIGUOUS ? "more than one schema" : "nothing in this schema");
    }
    rule->target = target;
    return TL_OK;
}
