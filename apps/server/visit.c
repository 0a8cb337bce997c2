// An HTTP request from its head to its end, as libmicrohttpd reports it.
#include "visit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

// A refused body is read and dropped, since a client that is still sending would otherwise see a
// reset and not the reason. Past this size, it does.
enum { MAX_DROPPED_BYTES = 8 * MAX_BODY_BYTES };

static bool check_size(visit *self, unsigned long long size) {
    return size <= MAX_BODY_BYTES ||
           REFUSE_AS(&self->why, 413, "body_too_large", "the body is above the limit of %d bytes",
                     MAX_BODY_BYTES);
}

static bool check_load(visit *self) {
    server *owner = self->owner;
    owner->admitted++;  // first, so that a drain which has not seen this is seen below
    self->admitted = !owner->draining;
    if (!self->admitted) {
        owner->admitted--;
        return REFUSE_AS(&self->why, 503, "shutting_down", "the server is shutting down");
    }
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(self->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);
    return info->socket_context ||
           REFUSE_AS(&self->why, 429, "too_many_connections",
                     "%d connections are open, which is the limit", owner->settings.connections);
}

static bool check_route(visit *self, const char *method) {
    if (strcmp(method, "OPTIONS") == 0 && self->way) {  // a browser asks without the key
        return true;
    }
    if (!(self->way && self->way->needs_no_key) && !access_check_key(self)) {
        return false;
    }
    if (!self->way) {
        return REFUSE_AS(
            &self->why, 404, "unknown_url",
            "there is no such path; text comes from /v1/chat/completions, /v1/completions and "
            "/v1/responses, so the base URL of OpenAI's clients ends in /v1");
    }
    return strcmp(strcmp(method, "HEAD") == 0 ? "GET" : method, self->way->method) == 0 ||
           REFUSE_AS(&self->why, 405, NULL, "%s takes %s", self->way->path, self->way->method);
}

static enum MHD_Result take_head(visit *self, const char *method) {
    const char *length = visit_header(self, "Content-Length");
    const unsigned long long size = length ? strtoull(length, NULL, 10) : 0;
    const bool accepted = access_check_site(self) && check_load(self) &&
                          check_route(self, method) && check_size(self, size);
    const bool at_once = visit_header(self, "Expect") || size > MAX_DROPPED_BYTES;
    return !accepted && at_once ? reply_refusal(self) : MHD_YES;
}

static enum MHD_Result take_bytes(visit *self, const char *bytes, size_t size) {
    self->received_size += size;
    if (self->why.status == 0 && check_size(self, self->received_size)) {
        text_add_bytes(&self->received, bytes, size);
    }
    return self->received_size <= MAX_DROPPED_BYTES && !self->received.failed ? MHD_YES : MHD_NO;
}

enum MHD_Result visit_advance(void *owner, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **context) {
    (void)version;
    visit *self = *context;
    if (!self) {
        *context = self = malloc(sizeof *self);
        if (!self) {
            return MHD_NO;
        }
        *self = (visit){owner, connection, route_find(path), .arrival = seconds_now()};
        return take_head(self, method);
    }
    if (*size > 0) {
        const size_t count = *size;
        *size = 0;
        return take_bytes(self, bytes, count);
    }
    if (self->why.status != 0) {
        return reply_refusal(self);
    }
    if (strcmp(method, "OPTIONS") == 0) {
        return reply_text(self, 204, NULL, (text_buffer){0});
    }
    return self->way->answer(self, path);
}

// Only constants and numbers are written: a path, a header or a message could quote the user.
static void log_visit(const visit *self, unsigned status) {
    char tokens[96] = "";
    if (self->work && self->way->is_logged) {
        const usage used = exchange_usage(self->work);
        snprintf(tokens, sizeof tokens, ", %lld prompt tokens (%lld cached), %lld generated",
                 used.prompt, used.cached, used.completion);
    }
    char line[192];
    snprintf(line, sizeof line, "%s %u in %.2f s%s", self->way ? self->way->path : "(unknown path)",
             status, seconds_now() - self->arrival, tokens);
    self->owner->settings.log(line);
}

void visit_end(void *context_of_server, struct MHD_Connection *connection, void **context,
               enum MHD_RequestTerminationCode cause) {
    (void)connection;
    server *owner = context_of_server;
    visit *self = *context;
    if (!self) {
        return;
    }
    job_free(self->progress);
    const bool delivered = self->status != 0 && cause == MHD_REQUEST_TERMINATED_COMPLETED_OK;
    const unsigned status = delivered ? self->status : STATUS_LEFT;
    owner->counters.responses[status]++;
    if (owner->settings.log && (status >= 400 || self->way->is_logged)) {
        log_visit(self, status);
    }
    exchange_free(self->work);
    free(self->received.data);
    free(self->events.data);
    owner->admitted -= self->admitted;
    free(self);
    *context = NULL;
}
