// Reading JSON as people save it, and writing it to a buffer.
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

// Parses any JSON value, after a BOM if there is one; strings may hold U+0000. Fails with
// TL_ERR_FORMAT, naming `source`, the line and the column. The caller calls json_decref.
tl_status json_parse(json_t **out, const char *text, size_t size, const char *source,
                     tl_error *error);

// The same, but up to 16 integers past 63 bits become reals.
tl_status json_parse_rounding(json_t **out, const char *text, size_t size, const char *source,
                              tl_error *error);

// Parses a file of settings, which must hold an object. It rounds huge integers too, since
// transformers saves 10^30 as one, for a model_max_length without limit.
tl_status json_read_object(json_t **out, const char *path, tl_error *error);

#endif
