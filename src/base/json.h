// Reading JSON as people save it.
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>

#include "base/error.h"

// Parses any JSON value, after a BOM if there is one; strings may hold U+0000. Fails with
// TL_ERR_FORMAT, naming `source`, the line and the column. The caller calls json_decref.
tl_status json_parse(json_t **out, const char *text, size_t size, const char *source,
                     tl_error *error);

// Parses a file, which must hold an object.
tl_status json_read_object(json_t **out, const char *path, tl_error *error);

#endif
