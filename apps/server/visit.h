// One HTTP request, and what the files of the server share to answer it.
#ifndef SERVER_VISIT_H
#define SERVER_VISIT_H

#include <microhttpd.h>

#include "server.h"
#include "worker.h"

enum { MAX_ORIGIN = 320 };
enum { STATUS_LEFT = 499 };  // for the log, when the client has gone before its answer

struct server {
    server_settings settings;
    struct MHD_Daemon *daemon;
    worker *engine_thread;
    metrics counters;
    json_int_t started;
    char url[96];
    bool on_loopback;
    atomic_bool draining;
    atomic_size_t admitted;  // visits that began before the draining, and have not ended
};

typedef struct route route;

typedef struct visit {
    server *owner;
    struct MHD_Connection *connection;
    const route *way;         // NULL for an unknown path
    char origin[MAX_ORIGIN];  // from the settings, if a browser may read the answer; or ""
    double arrival;
    bool admitted;
    refusal why;      // known from the head, the answer waits until the body has been read
    unsigned status;  // as it was answered, or 0
    text_buffer received;
    size_t received_size;  // with what was dropped

    exchange *work;
    job *progress;
    text_buffer events;
    size_t events_sent;
    bool ended;
} visit;

struct route {
    const char *path;  // if it ends in a slash, anything may follow
    const char *method;
    enum MHD_Result (*answer)(visit *self, const char *path);
    bool needs_no_key;
    bool is_logged;
};

/* visit.c: libmicrohttpd's callbacks, whose first argument is the server. */

enum MHD_Result visit_advance(void *owner, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **context);
void visit_end(void *context_of_server, struct MHD_Connection *connection, void **context,
               enum MHD_RequestTerminationCode cause);

/* replies.c. Each takes over what it sends. */

enum MHD_Result reply(visit *self, unsigned status, const char *type,
                      struct MHD_Response *response);
enum MHD_Result reply_text(visit *self, unsigned status, const char *type, text_buffer text);
enum MHD_Result reply_json(visit *self, unsigned status, json_t *value);
enum MHD_Result reply_refusal(visit *self);

/* access.c */

const char *visit_header(const visit *self, const char *name);

// Checks Host and Origin, and sets `origin`.
bool access_check_site(visit *self);
bool access_check_key(visit *self);

/* routes.c, generation.c and vocabulary_routes.c */

const route *route_find(const char *path);
enum MHD_Result answer_generation(visit *self, const char *path);
enum MHD_Result answer_tokenize(visit *self, const char *path);
enum MHD_Result answer_detokenize(visit *self, const char *path);

#endif
