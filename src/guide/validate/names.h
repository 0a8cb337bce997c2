// The names that references can use: addresses and anchors.
#ifndef GUIDE_VALIDATE_NAMES_H
#define GUIDE_VALIDATE_NAMES_H

#include "guide/validate/validator.h"

// Reads a new subschema's "$schema", "$id" and anchors. It starts with its parent's draft and
// resource.
tl_status names_declare(tl_validator *self, subschema *node, tl_error *error);

// Sets the target of a reference in `node`, which lies at `place`.
tl_status names_resolve(tl_validator *self, const subschema *node, keyword_rule *rule,
                        const json_place *place, tl_error *error);

// The subschema of `resource` with this "$dynamicAnchor", or NULL. A "$recursiveAnchor" is one
// with an empty name.
subschema *names_dynamic(const tl_validator *self, const schema_resource *resource,
                         const char *name);

#endif
