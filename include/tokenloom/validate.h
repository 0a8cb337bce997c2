// Checking JSON documents against a JSON Schema.
#ifndef TOKENLOOM_VALIDATE_H
#define TOKENLOOM_VALIDATE_H

#include "tokenloom/common.h"

/** A compiled schema. It never changes, so threads may share it. */
typedef struct tl_validator tl_validator;

/** Compiles the `size` bytes of `schema`, which are not needed afterwards. Messages call it `name`
 *  (NULL for "schema"). Fails with TL_ERR_FORMAT and the path if the schema is malformed, and with
 *  TL_ERR_UNSUPPORTED if it refers to another document. */
TL_API tl_status tl_validator_new(tl_validator **out, const char *schema, size_t size,
                                  const char *name, tl_error *error);

/** TL_OK if `document` is valid. Otherwise TL_ERR_INVALID, with the path that fails, the keyword
 *  and the cause; TL_ERR_FORMAT if it is not JSON; TL_ERR_LIMIT if a limit left it undecided.
 *  Messages call it `name` (NULL for "document"). */
TL_API tl_status tl_validator_check(const tl_validator *validator, const char *document,
                                    size_t size, const char *name, tl_error *error);

TL_API void tl_validator_free(tl_validator *validator);

#endif
