// Error objects. Clients retry a 5xx, so all that a request itself has caused is a 400.
#include "refusal.h"

#include <stdarg.h>
#include <stdio.h>

void refusal_set(refusal *out, unsigned status, const char *code, const char *param,
                 const char *format, ...) {
    out->status = status;
    out->code = code;
    snprintf(out->param, sizeof out->param, "%s", param ? param : "");
    va_list values;
    va_start(values, format);
    vsnprintf(out->message, sizeof out->message, format, values);
    va_end(values);
}

void refusal_from_error(refusal *out, const char *param, const tl_error *error) {
    const bool ours = error->status == TL_ERR_MEMORY || error->status == TL_ERR_IO ||
                      error->status == TL_ERR_DEVICE;
    const char *code = error->status == TL_ERR_CONTEXT ? "context_length_exceeded" : NULL;
    refusal_set(out, ours ? 500 : 400, code, param, "%s", error->message);
}

// Quoted input may have been cut inside a character.
static json_t *quoted(const char *text) {
    json_t *string = json_string(text);
    if (string) {
        return string;
    }
    char plain[sizeof((refusal){0}).message];
    snprintf(plain, sizeof plain, "%s", text);
    for (char *letter = plain; *letter; letter++) {
        *letter = (unsigned char)*letter < 0x80 ? *letter : '?';
    }
    return json_string(plain);
}

static const char *type_of(unsigned status) {
    if (status == 429) {
        return "rate_limit_error";
    }
    return status >= 500 ? "server_error" : "invalid_request_error";
}

json_t *refusal_json(const refusal *self) {
    return json_pack("{s{so ss so ss?}}", "error", "message", quoted(self->message), "type",
                     type_of(self->status), "param",
                     *self->param ? quoted(self->param) : json_null(), "code", self->code);
}
