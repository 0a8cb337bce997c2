// The listening socket, and the start and end of the server's threads.
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "visit.h"

// So many connections beyond the limit are told so. Any more are closed at once.
enum { SPARE_CONNECTIONS = 64 };

static bool fail(tl_error *error, const server_settings *settings, const char *cause) {
    error->status = TL_ERR_IO;
    snprintf(error->message, sizeof error->message, "cannot listen on %.200s, port %d: %s",
             settings->host, settings->port, cause);
    return false;
}

static int listen_at(const struct addrinfo *address) {
    const int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0) {
        return -1;
    }
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(listener, SOMAXCONN) != 0) {
        const int cause = errno;
        close(listener);
        errno = cause;
        return -1;
    }
    return listener;
}

static void describe_address(server *self, int listener) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[64] = "";
    char port[8] = "";
    getsockname(listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    const bool bracketed = address.ss_family == AF_INET6;
    snprintf(self->url, sizeof self->url, "http://%s%s%s:%s", bracketed ? "[" : "", host,
             bracketed ? "]" : "", port);
    self->on_loopback = strcmp(host, "::1") == 0 || strncmp(host, "127.", 4) == 0 ||
                        strncmp(host, "::ffff:127.", 11) == 0;
}

static bool open_listener(int *out, server *self, tl_error *error) {
    const server_settings *settings = &self->settings;
    char port[12];
    snprintf(port, sizeof port, "%d", settings->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    const int code = getaddrinfo(settings->host, port, &hints, &found);
    if (code != 0) {
        return fail(error, settings, gai_strerror(code));
    }
    int cause = 0;
    *out = -1;
    for (const struct addrinfo *at = found; at && *out < 0 && cause != EADDRINUSE;
         at = at->ai_next) {
        *out = listen_at(at);
        cause = errno;
    }
    freeaddrinfo(found);
    if (*out < 0) {
        return fail(error, settings, strerror(cause));
    }
    describe_address(self, *out);
    return true;
}

// A connection within the limit has the server as its context, and one beyond it has none. Only
// the listening thread adds to the count.
static void on_connection(void *context_of_server, struct MHD_Connection *connection,
                          void **context, enum MHD_ConnectionNotificationCode event) {
    (void)connection;
    server *self = context_of_server;
    _Atomic int64_t *count = &self->counters.values[METRIC_CONNECTIONS];
    if (event == MHD_CONNECTION_NOTIFY_STARTED && *count < self->settings.connections) {
        ++*count;
        *context = self;
    } else if (event == MHD_CONNECTION_NOTIFY_CLOSED && *context) {
        --*count;
    }
}

static bool start_threads(server *self, int listener, tl_error *error) {
    const server_settings *settings = &self->settings;
    self->engine_thread =
        worker_start(settings->with.engine, settings->parallel, settings->queue, &self->counters);
    if (self->engine_thread) {
        self->daemon = MHD_start_daemon(
            MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
            NULL, visit_advance, self, MHD_OPTION_LISTEN_SOCKET, listener,
            MHD_OPTION_CONNECTION_LIMIT, (unsigned)(settings->connections + SPARE_CONNECTIONS),
            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)settings->timeout_seconds,
            MHD_OPTION_NOTIFY_COMPLETED, visit_end, self, MHD_OPTION_NOTIFY_CONNECTION,
            on_connection, self, MHD_OPTION_END);
    }
    return self->daemon || fail(error, settings, "no thread can be started");
}

bool server_start(server **out, const server_settings *settings, tl_error *error) {
    *out = NULL;
    server *self = calloc(1, sizeof *self);
    if (!self) {
        return fail(error, settings, "out of memory");
    }
    self->settings = *settings;
    self->started = time(NULL);
    int listener = -1;
    if (!open_listener(&listener, self, error) || !start_threads(self, listener, error)) {
        server_stop(self);
        return false;
    }
    *out = self;
    return true;
}

const char *server_url(const server *self) {
    return self->url;
}

bool server_is_on_loopback(const server *self) {
    return self->on_loopback;
}

size_t server_drain(server *self) {
    self->draining = true;
    return self->admitted;
}

void server_cut_off(server *self) {
    worker_cut_off(self->engine_thread);
}

void server_stop(server *self) {
    if (self->daemon) {
        MHD_stop_daemon(self->daemon);
    }
    worker_free(self->engine_thread);
    free(self);
}
