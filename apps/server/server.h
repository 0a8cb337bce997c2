// An HTTP server for one model: a thread for each connection, and one that steps the engine.
#ifndef SERVER_SERVER_H
#define SERVER_SERVER_H

#include "openai/exchange.h"

enum { MAX_BODY_BYTES = 8 << 20 };

typedef struct server_settings {
    service with;
    const char *host;
    int port;             // 0 takes a free one
    const char *api_key;  // these three may be NULL
    const char *origins;  // that browsers may call from, with commas between them, or "*"
    const char *hosts;    // more names by which a server on loopback may be called, likewise
    int parallel;         // sequences in the engine
    int queue;            // requests beyond `parallel`
    int connections;
    int timeout_seconds;            // for a client that neither sends nor reads
    void (*log)(const char *line);  // is called from any thread
} server_settings;

typedef struct server server;

// Listens, and takes over the engine until server_stop. What `settings` point to must last as long.
bool server_start(server **out, const server_settings *settings, tl_error *error);

// Such as "http://127.0.0.1:8080".
const char *server_url(const server *self);
bool server_is_on_loopback(const server *self);

// Turns new requests away from now on. Gives how many earlier ones are still being answered.
size_t server_drain(server *self);

// Ends those with an error.
void server_cut_off(server *self);

// Closes the connections and frees the server.
void server_stop(server *self);

#endif
