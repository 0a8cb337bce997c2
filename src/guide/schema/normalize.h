// Works out the logic of a JSON Schema.
#ifndef GUIDE_SCHEMA_NORMALIZE_H
#define GUIDE_SCHEMA_NORMALIZE_H

#include "base/map.h"
#include "guide/schema/shape.h"

// The graph holds valid documents only. A keyword that cannot be enforced fails with
// TL_ERR_UNSUPPORTED, or, if `relax`, is left out with a note. Messages start with `name`, then
// give the path and the keyword. Notes are for the user, and join `notes` each with its NUL.
// The caller frees `out` and `notes`, after a failure too.
tl_status schema_normalize(shape_graph *out, interner *notes, terms *pool, const char *text,
                           size_t size, const char *name, bool relax, tl_error *error);

// For a schema whose graph holds no value: TL_ERR_ARGUMENT with the path of the part to blame, or
// TL_ERR_UNSUPPORTED if that is a format which must fail.
tl_status schema_fail_as_empty(terms *pool, const char *text, size_t size, const char *name,
                               tl_error *error);

#endif
