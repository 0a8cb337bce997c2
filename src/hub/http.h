// Requests to the hub: its token, retries, resuming, progress, and its refusals in plain words.
#ifndef HUB_HTTP_H
#define HUB_HTTP_H

#include "hub/environment.h"
#include "tokenloom/hub.h"

#define GATED_ADVICE \
    "accept its terms on its page at the hub, and set HF_TOKEN to a token of that account"

typedef struct http_client {
    void *curl;
    network_settings settings;
    tl_progress_callback *progress;
    void *user;
    bool has_reached_hub;
} http_client;

// Where the body of an answer goes.
typedef struct http_sink {
    const char *file;  // for progress; NULL if this is no file, and then it is never resumed
    uint64_t size;     // how much it holds
    uint64_t total;    // the size of the file
    void *user;
    tl_status (*append)(void *user, const void *bytes, size_t size, tl_error *error);
    tl_status (*clear)(void *user, tl_error *error);
    location next_page;  // from the Link header; empty if there is none
} http_sink;

// http_close follows, whether this fails or not.
tl_status http_open(http_client *out, const tl_hub_options *options, tl_error *error);
void http_close(http_client *self);

// Tells the caller's callback. Fails with TL_ERR_CANCELLED if that asks to stop.
tl_status http_report(const http_client *self, const char *file, uint64_t done, uint64_t total,
                      tl_error *error);

// Fills `sink` from `address`, going on from what it holds. The token goes to the endpoint only.
tl_status http_get(http_client *self, const char *address, http_sink *sink, tl_error *error);

#endif
