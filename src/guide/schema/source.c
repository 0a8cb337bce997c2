// The subschemas of a document, each with its draft and base URI, and where references lead.
#include <string.h>

#include "base/sizes.h"
#include "guide/schema/source.h"

static const struct {
    const char *path;
    schema_draft draft;
} DRAFTS[] = {
    {"json-schema.org/draft-04/", DRAFT_4},         {"json-schema.org/draft-06/", DRAFT_6},
    {"json-schema.org/draft-07/", DRAFT_7},         {"json-schema.org/draft/2019-09/", DRAFT_2019},
    {"json-schema.org/draft/2020-12/", DRAFT_2020},
};

// Keywords that hold a schema or a list of them, then those that hold schemas by name.
static const char *const HOLDERS[] = {
    "items",
    "additionalProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "prefixItems",
    "additionalItems",
    "contains",
    "propertyNames",
    "unevaluatedItems",
    "contentSchema",
    "unevaluatedProperties",
};
static const char *const MAPS[] = {
    "properties", "definitions", "$defs", "patternProperties", "dependencies", "dependentSchemas",
};

static const char *text_of(const place *at, const char *key) {
    return json_string_value(json_object_get(at->json, key));
}

static void read_draft(schema_source *self, place *at) {
    const char *uri = text_of(at, "$schema");
    if (!uri) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(DRAFTS); i++) {
        if (strstr(uri, DRAFTS[i].path)) {
            at->draft = DRAFTS[i].draft;
            at->unstated = false;
            return;
        }
    }
    const origin about = {at, "$schema"};
    if (strstr(uri, "json-schema.org/draft-0")) {
        source_fail(self, TL_ERR_UNSUPPORTED, about,
                    "names %.100s; the drafts are 4, 6, 7, 2019-09 and 2020-12", uri);
    } else if (!strstr(uri, "json-schema.org/schema")) {
        source_note(self, uri, about, "%.100s is not a known draft, so it has no effect", uri);
    }
}

static const char *id_of(const place *at) {
    const bool hidden = at->draft <= DRAFT_7 && json_object_get(at->json, "$ref");
    return hidden ? NULL : text_of(at, at->draft == DRAFT_4 ? "id" : "$id");
}

static void read_id(schema_source *self, place *at) {
    const char *id = id_of(at);
    const size_t size = id ? strcspn(id, "#") : 0;
    if (size > 0) {
        buffer uri = {0};
        const char *copy = append_resolved_uri(&uri, at->resource->uri, id, size)
                               ? arena_copy(&self->memory, uri.data, uri.size)
                               : NULL;
        if (source_allocated(self, copy)) {
            at->uri = copy;
            at->resource = at;
        }
        buffer_free(&uri);
    }
}

static place *place_at(schema_source *self, const place *parent, json_t *json, const char *key,
                       size_t index) {
    if (!json || self->status != TL_OK) {
        return NULL;
    }
    // True, false and null have one address wherever they stand.
    const bool distinct = json_is_object(json) || json_is_array(json);
    const uintptr_t address = (uintptr_t)json;
    uint32_t number =
        distinct ? interner_find(&self->addresses, &address, sizeof address) : MAP_NONE;
    if (number != MAP_NONE) {
        return self->places[number];
    }
    place *at = arena_allocate(&self->memory, 1, sizeof *at);
    if (!source_allocated(self, at)) {
        return NULL;
    }
    *at = (place){json, parent, key, index, .uri = ""};
    at->resource = parent ? parent->resource : at;
    at->draft = parent ? parent->draft : DRAFT_2020;
    at->unstated = !parent || parent->unstated;
    if (distinct) {
        number = interner_add(&self->addresses, &address, sizeof address);
        if (source_allocated(self, number != MAP_NONE &&
                                       RESERVE(self->places, self->place_capacity, number + 1))) {
            self->places[number] = at;
        }
        read_draft(self, at);
        read_id(self, at);
    }
    return self->status == TL_OK ? at : NULL;
}

place *place_member(schema_source *self, const place *parent, const char *key) {
    void *entry = parent ? json_object_iter_at(parent->json, key) : NULL;
    return place_at(self, parent, json_object_iter_value(entry), json_object_iter_key(entry), 0);
}

place *place_item(schema_source *self, const place *parent, size_t index) {
    return parent ? place_at(self, parent, json_array_get(parent->json, index), NULL, index) : NULL;
}

// The place called `uri`, `mark` and `anchor`. If there is none yet, that becomes `fresh`.
static place *named(schema_source *self, const char *uri, const char *mark, const char *anchor,
                    place *fresh) {
    buffer name = {0};
    place *found = NULL;
    if (source_allocated(self, buffer_printf(&name, "%s%s%s", uri, mark, anchor))) {
        const size_t known = self->uris.count;
        const uint32_t number = interner_find(&self->uris, name.data, name.size);
        if (number != MAP_NONE) {
            found = self->named[number];
        } else if (fresh &&
                   source_allocated(
                       self, RESERVE(self->named, self->named_capacity, known + 1) &&
                                 interner_add(&self->uris, name.data, name.size) != MAP_NONE)) {
            self->named[known] = fresh;
        }
    }
    buffer_free(&name);
    return found;
}

static void read_names(schema_source *self, place *at) {
    const char *uri = at->resource->uri;
    if (at->resource == at) {
        named(self, uri, "#", "", at);
    }
    const char *id = at->draft <= DRAFT_7 ? id_of(at) : NULL;
    const char *fragment = id ? strchr(id, '#') : NULL;
    const char *anchor = at->draft > DRAFT_7 ? text_of(at, "$anchor") : NULL;
    if (fragment || anchor) {
        named(self, uri, "#", fragment ? fragment + 1 : anchor, at);
    }
    const char *dynamic = at->draft == DRAFT_2020 ? text_of(at, "$dynamicAnchor") : NULL;
    if (dynamic) {
        named(self, uri, "#", dynamic, at);
        named(self, uri, "##", dynamic, at);
    }
    if (dynamic || (place_takes(at, DRAFT_2019) &&
                    json_is_true(json_object_get(at->json, "$recursiveAnchor")))) {
        at->resource->dynamic = true;
    }
}

static bool is_among(const char *key, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (key[0] == names[i][0] && strcmp(key, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

static void scan(schema_source *self, place *at, int depth) {
    if (!at) {
        return;
    }
    if (depth > MAX_SCHEMA_NESTING) {
        source_fail(self, TL_ERR_LIMIT, (origin){at, NULL}, "the schema nests more than %d deep",
                    MAX_SCHEMA_NESTING);
        return;
    }
    read_names(self, at);
    const char *key;
    json_t *value;
    json_object_foreach (at->json, key, value) {
        if (json_is_object(value) && is_among(key, MAPS, COUNT_OF(MAPS))) {
            const place *map = place_at(self, at, value, key, 0);
            const char *name;
            json_t *member;
            json_object_foreach (value, name, member) {
                scan(self, place_at(self, map, member, name, 0), depth + 1);
            }
        } else if (is_among(key, HOLDERS, COUNT_OF(HOLDERS))) {
            place *held = place_at(self, at, value, key, 0);
            scan(self, json_is_object(value) ? held : NULL, depth + 1);
            for (size_t i = 0; i < json_array_size(value); i++) {
                scan(self, place_item(self, held, i), depth + 1);
            }
        }
    }
}

place *source_scan(schema_source *self, json_t *root) {
    place *at = place_at(self, NULL, root, NULL, 0);
    scan(self, at, 0);
    return self->status == TL_OK ? at : NULL;
}

void source_free(schema_source *self) {
    arena_free(&self->memory);
    interner_free(&self->addresses);
    interner_free(&self->uris);
    interner_free(&self->said);
    buffer_free(&self->ignored);
    free(self->places);
    free(self->named);
}

// Follows a JSON pointer (RFC 6901), which is unescaped where it lies.
static place *follow(schema_source *self, place *at, char *pointer) {
    for (bool more = *pointer == '/'; at && more;) {
        char *token = ++pointer;
        char *end = token;
        for (; *pointer && *pointer != '/'; pointer++) {
            const bool escape = pointer[0] == '~' && (pointer[1] == '0' || pointer[1] == '1');
            pointer += escape;
            *end++ = (char)(escape ? "~/"[*pointer - '0'] : *pointer);
        }
        more = *pointer == '/';
        *end = '\0';
        if (json_is_array(at->json) && *token && token[strspn(token, "0123456789")] == '\0') {
            at = place_item(self, at, strtoull(token, NULL, 10));
        } else {
            at = place_member(self, at, token);
        }
    }
    return at;
}

place *place_referred(schema_source *self, origin from, const char *reference) {
    const size_t size = strcspn(reference, "#");
    place *resource = from.at->resource;
    buffer text = {0};
    if (size > 0) {
        const bool resolved = append_resolved_uri(&text, resource->uri, reference, size);
        resource = source_allocated(self, resolved) ? named(self, text.data, "#", "", NULL) : NULL;
        buffer_free(&text);
    }
    const char *fragment = reference + size + (reference[size] == '#');
    place *found = NULL;
    if (resource && source_allocated(self, append_percent_decoded(&text, fragment))) {
        found = text.size == 0 || text.data[0] == '/'
                    ? follow(self, resource, text.data)
                    : named(self, resource->uri, "#", text.data, NULL);
        if (!found) {
            source_fail(self, TL_ERR_FORMAT, from,
                        "leads to %.150s, which the schema does not have", reference);
        }
    }
    buffer_free(&text);
    return found;
}

place *place_of_dynamic_anchor(schema_source *self, const place *resource, const char *name) {
    return named(self, resource->uri, "##", name, NULL);
}
