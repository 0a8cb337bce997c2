// Responses and their headers, which never hold anything that a client sent.
#include <stdlib.h>

#include "visit.h"

static bool add_headers(const visit *self, unsigned status, const char *type,
                        struct MHD_Response *response) {
    const bool overloaded = status == 429 || status == 503;
    const bool preflight = *self->origin && status == 204;
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"X-Accel-Buffering", self->work ? "no" : NULL},  // keeps nginx from gathering a stream
        {"WWW-Authenticate", status == 401 ? "Bearer" : NULL},
        {"Allow", status == 405 ? self->way->method : NULL},
        {"Retry-After", overloaded ? "1" : NULL},
        {"Connection", overloaded || self->owner->draining ? "close" : NULL},
        {"Access-Control-Allow-Origin", *self->origin ? self->origin : NULL},
        {"Access-Control-Allow-Methods", preflight ? "GET, POST" : NULL},
        {"Access-Control-Allow-Headers", preflight ? "Authorization, Content-Type, *" : NULL},
        {"Access-Control-Max-Age", preflight ? "600" : NULL},
    };
    bool added = true;
    for (size_t i = 0; i < sizeof headers / sizeof *headers && added; i++) {
        added = !headers[i][1] ||
                MHD_add_response_header(response, headers[i][0], headers[i][1]) == MHD_YES;
    }
    return added;
}

enum MHD_Result reply(visit *self, unsigned status, const char *type,
                      struct MHD_Response *response) {
    if (!response) {
        return MHD_NO;
    }
    const bool queued = add_headers(self, status, type, response) &&
                        MHD_queue_response(self->connection, status, response) == MHD_YES;
    MHD_destroy_response(response);
    self->status = queued ? status : 0;
    return queued ? MHD_YES : MHD_NO;
}

enum MHD_Result reply_text(visit *self, unsigned status, const char *type, text_buffer text) {
    struct MHD_Response *response =
        text.failed ? NULL
                    : MHD_create_response_from_buffer(text.size, text.data, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(text.data);
    }
    return reply(self, status, type, response);
}

enum MHD_Result reply_json(visit *self, unsigned status, json_t *value) {
    text_buffer text = {0};
    text_add_json(&text, value);
    text_add(&text, "\n");
    return reply_text(self, status, "application/json", text);
}

enum MHD_Result reply_refusal(visit *self) {
    return reply_json(self, self->why.status, refusal_json(&self->why));
}
