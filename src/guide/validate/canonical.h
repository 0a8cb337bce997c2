// Turns values into bytes that are equal exactly when the values are, for hash tables.
#ifndef GUIDE_VALIDATE_CANONICAL_H
#define GUIDE_VALIDATE_CANONICAL_H

#include "base/buffer.h"
#include "base/exact_json.h"

// Replaces `out` with the address of `list`, then `value`. False when out of memory.
bool canonical_key(buffer *out, const json_t *list, json_t *value);

#endif
