// Walks the members of a JSON object, whose keys may hold U+0000.
#ifndef GUIDE_VALIDATE_MEMBER_H
#define GUIDE_VALIDATE_MEMBER_H

#include "base/json.h"

typedef struct json_member {
    json_t *object;
    void *cursor;
    size_t position;
    const char *key;
    size_t size;
    json_t *value;  // NULL after the last member
} json_member;

static inline json_member member_at(json_t *object, void *cursor, size_t position) {
    return (json_member){object,
                         cursor,
                         position,
                         json_object_iter_key(cursor),
                         json_object_iter_key_len(cursor),
                         json_object_iter_value(cursor)};
}

// Anything but an object, NULL too, has no members.
static inline json_member member_first(json_t *object) {
    return member_at(object, json_object_iter(object), 0);
}

static inline void member_next(json_member *self) {
    *self = member_at(self->object, json_object_iter_next(self->object, self->cursor),
                      self->position + 1);
}

#endif
