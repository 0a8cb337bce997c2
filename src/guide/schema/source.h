// The text of a schema: its places, drafts and references, and what is said to the user about it.
// The first failure sticks, so callers check `status` only where going on would cost or harm.
#ifndef GUIDE_SCHEMA_SOURCE_H
#define GUIDE_SCHEMA_SOURCE_H

#include "base/exact_json.h"
#include "base/map.h"
#include "guide/schema/normalize.h"

enum { MAX_SCHEMA_NESTING = 256 };  // of subschemas, constants, and references to the same value

typedef enum schema_draft { DRAFT_4, DRAFT_6, DRAFT_7, DRAFT_2019, DRAFT_2020 } schema_draft;

typedef struct place {
    json_t *json;
    const struct place *parent;
    const char *key;  // or NULL, for item `index` of an array
    size_t index;
    struct place *resource;  // the nearest with an id, or the root
    const char *uri;         // of a resource
    bool dynamic;            // a resource with a dynamic or recursive anchor
    schema_draft draft;
    bool unstated;  // the draft is 2020-12, with the older spellings that cannot be mistaken
} place;

static inline bool place_takes(const place *at, schema_draft draft) {
    return at->draft == draft || at->unstated;
}

// What a message is about.
typedef struct origin {
    const place *at;
    const char *keyword;
} origin;

typedef struct schema_source {
    const char *name;
    bool relax;
    interner *notes;
    tl_error *error;
    tl_status status;
    arena memory;
    interner addresses;  // of JSON values, numbered as `places`
    place **places;
    size_t place_capacity;
    interner uris;  // of resources and anchors, numbered as `named`
    place **named;
    size_t named_capacity;
    interner said;  // notes, and the names in them
    buffer ignored;
    size_t ignored_count;
} schema_source;

// messages.c

// Gives `succeeded`, after recording a lack of memory if it is false.
bool source_allocated(schema_source *self, bool succeeded);

void source_fail(schema_source *self, tl_status status, origin about, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// Says `"KEYWORD" cannot be enforced REASON`: a failure, or a note if the keyword may be left out.
void source_refuse(schema_source *self, tl_status status, origin about, const char *reason);

// Only the first note on a `topic` is kept.
void source_note(schema_source *self, const char *topic, origin about, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// Adds a keyword to the one note that source_note_ignored writes.
void source_ignore(schema_source *self, const char *keyword);
void source_note_ignored(schema_source *self);

// source.c. Those that give a place give NULL after a failure.

// Finds all ids and anchors.
place *source_scan(schema_source *self, json_t *root);
void source_free(schema_source *self);

// NULL too if `parent` is NULL or has no such member.
place *place_member(schema_source *self, const place *parent, const char *key);
place *place_item(schema_source *self, const place *parent, size_t index);

// NULL without a failure if `reference` leads out of the document.
place *place_referred(schema_source *self, origin from, const char *reference);

// NULL unless `resource` has a $dynamicAnchor of this name.
place *place_of_dynamic_anchor(schema_source *self, const place *resource, const char *name);

// uris.c

// Resolves the first `size` bytes of `reference`, which hold no fragment (RFC 3986, section 5.2).
bool append_resolved_uri(buffer *out, const char *base, const char *reference, size_t size);

bool append_percent_decoded(buffer *out, const char *text);

#endif
