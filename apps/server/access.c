// Who may call. On loopback, the danger is a web page in the user's own browser: it can post to
// any address, and can point a name of its own at this one.
#include <arpa/inet.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "visit.h"

const char *visit_header(const visit *self, const char *name) {
    return MHD_lookup_connection_value(self->connection, MHD_HEADER_KIND, name);
}

// Copies the item of a list with commas that is `wanted` or "*", without a closing slash.
static bool find_in_list(char out[MAX_ORIGIN], const char *list, const char *wanted) {
    for (const char *at = list ? list : ""; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        size_t size = strcspn(at, ", ");
        size -= at[size - 1] == '/';
        snprintf(out, MAX_ORIGIN, "%.*s", (int)size, at);
        if (strcmp(out, "*") == 0 || strcasecmp(out, wanted) == 0) {
            return true;
        }
    }
    *out = '\0';
    return false;
}

static bool is_own_host(const server_settings *settings, const char *host) {
    const bool bracketed = *host == '[';
    char name[MAX_ORIGIN];
    const char *start = host + bracketed;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, bracketed ? "]" : ":"), start);
    struct in_addr four;
    struct in6_addr six;
    char found[MAX_ORIGIN];
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, settings->host) == 0 ||
           (inet_pton(AF_INET, name, &four) == 1 && ntohl(four.s_addr) >> 24 == 127) ||
           (inet_pton(AF_INET6, name, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six)) ||
           find_in_list(found, settings->hosts, name);
}

bool access_check_site(visit *self) {
    const server_settings *settings = &self->owner->settings;
    const char *host = visit_header(self, "Host");
    const char *origin = visit_header(self, "Origin");
    if (self->owner->on_loopback && host && !is_own_host(settings, host)) {
        return REFUSE_AS(&self->why, 403, "foreign_host",
                         "the Host is not this machine; start the server with --allow-host");
    }
    if (!origin || find_in_list(self->origin, settings->origins, origin)) {
        return true;
    }
    const bool is_own =
        host && strncmp(origin, "http://", 7) == 0 && strcasecmp(origin + 7, host) == 0;
    return is_own || !self->owner->on_loopback ||
           REFUSE_AS(&self->why, 403, "foreign_origin",
                     "the Origin is not allowed; start the server with --cors");
}

static void digest(uint8_t out[SHA256_DIGEST_SIZE], const char *text) {
    struct sha256_ctx state;
    sha256_init(&state);
    sha256_update(&state, strlen(text), (const uint8_t *)text);
    sha256_digest(&state, SHA256_DIGEST_SIZE, out);
}

// Digests are compared, so the time depends on neither the place of a difference nor the lengths.
bool access_check_key(visit *self) {
    const char *key = self->owner->settings.api_key;
    if (!key) {
        return true;
    }
    const char *header = visit_header(self, "Authorization");
    const char *given = header && strncasecmp(header, "Bearer ", 7) == 0 ? header + 7 : "";
    uint8_t ours[SHA256_DIGEST_SIZE];
    uint8_t theirs[SHA256_DIGEST_SIZE];
    digest(ours, key);
    digest(theirs, given + strspn(given, " "));
    return memeql_sec(ours, theirs, sizeof ours) ||
           REFUSE_AS(&self->why, 401, "invalid_api_key",
                     "send the server's key in the header Authorization: Bearer KEY");
}
