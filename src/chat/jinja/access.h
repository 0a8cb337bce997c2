// Looking into values: attributes, items, slices and iteration, under the rules of Jinja's sandbox.
#ifndef CHAT_JINJA_ACCESS_H
#define CHAT_JINJA_ACCESS_H

#include "chat/jinja/value.h"

// `self.name` tries attributes and then items; `self[key]` tries items first.
value access_attribute(machine *m, value self, value name);
value access_item(machine *m, value self, value key);

// Only an attribute; absent if there is none.
value access_member(machine *m, value self, value name);

// Digits as an integer; any other string as it is.
value access_key(value text);

// Follows a path such as "function.name" or "0". An absent path gives `self`.
value access_path(machine *m, value self, value path);

// The same, but a step that finds nothing goes on from `fallback`, if that is given.
value access_path_or(machine *m, value self, value path, value fallback);

// Each bound may be absent or None.
value access_slice(machine *m, value self, value start, value stop, value step);

// What a loop over `self` sees, for list_at. Uses a generator up.
value access_items(machine *m, value self);

// Leaves a generator with what follows the first `used` of its `items`.
void access_put_back(machine *m, value self, value items, size_t used);

size_t access_length(machine *m, value self);

#endif
