// Why a request is not answered, in the terms of OpenAI's protocol.
#ifndef SERVER_OPENAI_REFUSAL_H
#define SERVER_OPENAI_REFUSAL_H

#include <jansson.h>

#include "tokenloom/tokenloom.h"

typedef struct refusal {
    unsigned status;   // HTTP's; 0 while there is none
    const char *code;  // a constant, or NULL
    char param[64];    // the field at fault, or ""
    char message[1024];
} refusal;

// Both fill `out`; `code` and `param` may be NULL.
void refusal_set(refusal *out, unsigned status, const char *code, const char *param,
                 const char *format, ...) __attribute__((format(printf, 5, 6)));
void refusal_from_error(refusal *out, const char *param, const tl_error *error);

// Each gives false, for a function to return.
#define REFUSE_AS(out, status, code, ...) (refusal_set(out, status, code, NULL, __VA_ARGS__), false)
#define REFUSE(out, param, ...) (refusal_set(out, 400, NULL, param, __VA_ARGS__), false)
#define REFUSE_ERROR(out, param, error) (refusal_from_error(out, param, error), false)
#define REFUSE_MEMORY(out) REFUSE_AS(out, 500, NULL, "out of memory")

// {"error": {"message", "type", "param", "code"}}, or NULL without memory.
json_t *refusal_json(const refusal *self);

#endif
