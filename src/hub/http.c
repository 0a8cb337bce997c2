// GET requests on libcurl.
#include "hub/http.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/disk.h"
#include "base/file.h"
#include "base/sizes.h"
#include "base/system.h"

enum { MOST_ATTEMPTS = 5, MOST_REDIRECTS = 10, PAUSE_MILLISECONDS = 250, RECEIVE_BYTES = 1 << 18 };

typedef struct answer {
    long code;
    location content_range;
    location error_code;
    location error_message;
    location link;
} answer;

typedef struct attempt {
    http_client *client;
    http_sink *sink;
    answer answer;
    bool has_body;
    bool may_pass;     // whether the failure is of a kind that another attempt can get past
    tl_status status;  // of the callbacks
    tl_error error;
} attempt;

tl_status http_report(const http_client *self, const char *file, uint64_t done, uint64_t total,
                      tl_error *error) {
    if (self->progress && !self->progress(self->user, file ? file : "", done, total)) {
        return FAIL(error, TL_ERR_CANCELLED, "the download was cancelled");
    }
    return TL_OK;
}

static tl_status report_sink(const http_client *client, const http_sink *sink, tl_error *error) {
    return http_report(client, sink->file, sink->file ? sink->size : 0, sink->total, error);
}

static int on_progress(void *user, curl_off_t expected, curl_off_t received, curl_off_t to_send,
                       curl_off_t sent) {
    (void)expected;
    (void)received;
    (void)to_send;
    (void)sent;
    attempt *self = user;
    if (self->status == TL_OK) {
        self->status = report_sink(self->client, self->sink, &self->error);
    }
    return self->status != TL_OK;
}

static void take_header(location *value, const char *line, const char *name) {
    if (starts_like(line, name)) {
        const char *start = line + strlen(name);
        start += strspn(start, " \t");
        *value = location_of("%.*s", (int)strcspn(start, "\r\n"), start);
    }
}

static size_t on_header(char *bytes, size_t one, size_t size, void *user) {
    answer *self = user;
    const location line = location_of("%.*s", (int)size, bytes);
    if (starts_like(line.text, "HTTP/")) {  // each redirect starts a new answer
        *self = (answer){.code = strtol(line.text + strcspn(line.text, " "), NULL, 10)};
    }
    take_header(&self->content_range, line.text, "Content-Range:");
    take_header(&self->error_code, line.text, "X-Error-Code:");
    take_header(&self->error_message, line.text, "X-Error-Message:");
    if (strstr(line.text, "next")) {
        take_header(&self->link, line.text, "Link:");
    }
    return one * size;
}

static location next_page_of(const char *link) {
    for (const char *start = strchr(link, '<'); start; start = strchr(start + 1, '<')) {
        const location entry = location_of("%.*s", (int)strcspn(start + 1, "<"), start + 1);
        if (strstr(entry.text, "rel=\"next\"") || strstr(entry.text, "rel=next")) {
            return location_of("%.*s", (int)strcspn(entry.text, ">"), entry.text);
        }
    }
    return (location){""};
}

static tl_status clear_sink(attempt *self) {
    self->sink->size = 0;
    return self->sink->clear(self->sink->user, &self->error);
}

static tl_status refuse_range(attempt *self) {
    TRY(clear_sink(self));
    self->may_pass = true;
    return FAIL(&self->error, TL_ERR_NETWORK, "the hub did not send the part that was asked for");
}

static tl_status start_body(attempt *self) {
    if (self->answer.code == 200) {  // the whole file, whatever was asked for
        return clear_sink(self);
    }
    const location expected = location_of("bytes %" PRIu64 "-", self->sink->size);
    return starts_like(self->answer.content_range.text, expected.text) ? TL_OK : refuse_range(self);
}

static bool is_success(long code) {
    return code == 200 || code == 206;
}

static tl_status take_body(attempt *self, const char *bytes, size_t size) {
    if (!self->has_body) {
        self->has_body = true;
        TRY(start_body(self));
    }
    TRY(self->sink->append(self->sink->user, bytes, size, &self->error));
    self->sink->size += size;
    return TL_OK;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *user) {
    attempt *self = user;
    if (self->status != TL_OK || !is_success(self->answer.code)) {
        return 0;  // the headers of a refusal say all that is needed
    }
    self->status = take_body(self, bytes, size);
    return self->status == TL_OK ? one * size : 0;
}

static const char *refusal_in_words(const answer *refusal, bool has_token) {
    const char *kind = refusal->error_code.text;
    if (strcmp(kind, "GatedRepo") == 0) {
        return "the model is gated; " GATED_ADVICE;
    }
    if (strcmp(kind, "RevisionNotFound") == 0) {
        return "the model has no such revision";
    }
    if (strcmp(kind, "EntryNotFound") == 0) {
        return "the hub has no such file";
    }
    if (refusal->code == 401 && has_token && strcmp(kind, "RepoNotFound") != 0) {
        return "the hub did not accept the token; check HF_TOKEN, or log in again";
    }
    if (refusal->code == 401 || refusal->code == 404) {
        return has_token ? "not found here or on the hub; check the name and revision, and that "
                           "the token may read the model"
                         : "not found here or on the hub; check the name and revision, or set "
                           "HF_TOKEN if the model is private";
    }
    if (refusal->code == 403) {
        return "the hub denies access; check the name, or set HF_TOKEN to a token that may read "
               "the model";
    }
    return refusal->code == 429 ? "the hub is limiting requests; try again later"
                                : "the hub failed to answer";
}

static tl_status explain_refusal(attempt *self) {
    const long code = self->answer.code;
    if (code == 416) {
        return refuse_range(self);
    }
    self->may_pass = code == 408 || code == 429 || code >= 500;
    const char *words = refusal_in_words(&self->answer, self->client->settings.token.text[0]);
    const char *detail = self->answer.error_message.text;
    return FAIL(&self->error, TL_ERR_NETWORK, "%s (HTTP %ld%s%.200s)", words, code,
                *detail ? ": " : "", detail);
}

static tl_status explain_failure(attempt *self, CURLcode result, const char *detail) {
    switch (result) {
        case CURLE_OUT_OF_MEMORY:
            return FAIL_MEMORY(&self->error);
        case CURLE_PEER_FAILED_VERIFICATION:
        case CURLE_SSL_CACERT_BADFILE:
            return FAIL(
                &self->error, TL_ERR_NETWORK,
                "cannot trust the hub: %s; REQUESTS_CA_BUNDLE names the certificates to use",
                detail);
        case CURLE_UNSUPPORTED_PROTOCOL:
        case CURLE_URL_MALFORMAT:
        case CURLE_TOO_MANY_REDIRECTS:
            break;
        case CURLE_COULDNT_RESOLVE_PROXY:
        case CURLE_COULDNT_RESOLVE_HOST:
        case CURLE_COULDNT_CONNECT:
            // A machine with no network should say so at once.
            self->may_pass = self->client->has_reached_hub;
            break;
        default:
            self->may_pass = true;
    }
    return FAIL(&self->error, TL_ERR_NETWORK, "%s: %s",
                self->client->has_reached_hub ? "the download failed" : "cannot reach the hub",
                detail);
}

static bool is_at_endpoint(const network_settings *settings, const char *address) {
    const size_t size = strlen(settings->endpoint.text);
    return strncmp(address, settings->endpoint.text, size) == 0 && address[size] == '/';
}

static CURLcode perform(attempt *self, const char *address, char detail[CURL_ERROR_SIZE]) {
    CURL *curl = self->client->curl;
    const network_settings *settings = &self->client->settings;
    const bool sends_token = settings->token.text[0] && is_at_endpoint(settings, address);
    const location range = location_of("%" PRIu64 "-", self->sink->size);
    // libcurl itself withholds the token from a redirect to another host, port or scheme.
    if (curl_easy_setopt(curl, CURLOPT_URL, address) ||
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, sends_token ? CURLAUTH_BEARER : CURLAUTH_BASIC) ||
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, sends_token ? settings->token.text : NULL) ||
        curl_easy_setopt(curl, CURLOPT_RANGE, self->sink->size > 0 ? range.text : NULL)) {
        return CURLE_OUT_OF_MEMORY;
    }
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &self->answer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, self);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    const CURLcode result = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    return result;
}

static tl_status try_once(attempt *self, const char *address) {
    if (!self->sink->file) {
        TRY(clear_sink(self));
    }
    char detail[CURL_ERROR_SIZE] = "";
    const CURLcode result = perform(self, address, detail);
    TRY(self->status);
    long code = 0;  // unlike that of the last header, never a proxy's answer to CONNECT
    curl_easy_getinfo(self->client->curl, CURLINFO_RESPONSE_CODE, &code);
    self->client->has_reached_hub |= code != 0;
    if (code != 0 && !is_success(code) && (result == CURLE_OK || result == CURLE_WRITE_ERROR)) {
        return explain_refusal(self);
    }
    if (self->sink->file && self->sink->size == self->sink->total) {
        return TL_OK;
    }
    if (result != CURLE_OK) {
        return explain_failure(self, result, *detail ? detail : curl_easy_strerror(result));
    }
    if (self->sink->file) {
        return explain_failure(self, CURLE_PARTIAL_FILE, "the hub sent less than it lists");
    }
    self->sink->next_page = next_page_of(self->answer.link.text);
    return TL_OK;
}

tl_status http_get(http_client *self, const char *address, http_sink *sink, tl_error *error) {
    uint64_t furthest = sink->size;
    for (int failures = 1;; failures++) {
        attempt latest = {.client = self, .sink = sink};
        const tl_status status = try_once(&latest, address);
        if (status == TL_OK) {
            return TL_OK;
        }
        if (sink->file && sink->size > furthest) {  // a poor line that still advances is kept
            furthest = sink->size;
            failures = 1;
        }
        if (!latest.may_pass || failures == MOST_ATTEMPTS) {
            return FAIL(error, status, "%s", latest.error.message);
        }
        for (int pause = 0; pause < 1 << (failures - 1); pause++) {
            sleep_milliseconds(PAUSE_MILLISECONDS);
            TRY(report_sink(self, sink, error));
        }
    }
}

static CURLcode allow_only_http(CURL *curl) {
#if LIBCURL_VERSION_NUM >= 0x075500
    return curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    return curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

// Trusts these in place of the system's certificates, not beside them.
static CURLcode trust(CURL *curl, const char *certificates) {
    const bool is_folder = path_kind_of(certificates) == PATH_FOLDER;
    curl_easy_setopt(curl, is_folder ? CURLOPT_CAINFO : CURLOPT_CAPATH, NULL);
    return curl_easy_setopt(curl, is_folder ? CURLOPT_CAPATH : CURLOPT_CAINFO, certificates);
}

// A libcurl that came in a wheel looks where the system that built it keeps its certificates. If
// there are none, this gives the place where this system does, or NULL.
static const char *other_certificates(CURL *curl) {
#if defined(TOKENLOOM_WHEEL) && LIBCURL_VERSION_NUM >= 0x075400
    static const char *const PLACES[] = {
        "/etc/ssl/certs/ca-certificates.crt",  // Debian, Arch
        "/etc/pki/tls/certs/ca-bundle.crt",    // Fedora, Red Hat, Amazon
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/ssl/ca-bundle.pem",  // SUSE
        "/etc/ssl/cert.pem",
    };
    char *own = NULL;
    curl_easy_getinfo(curl, CURLINFO_CAINFO, &own);
    for (size_t i = 0; own && path_kind_of(own) != PATH_FILE && i < COUNT_OF(PLACES); i++) {
        if (path_kind_of(PLACES[i]) == PATH_FILE) {
            return PLACES[i];
        }
    }
#endif
    (void)curl;
    return NULL;
}

tl_status http_open(http_client *out, const tl_hub_options *options, tl_error *error) {
    *out = (http_client){.progress = options->progress, .user = options->user};
    const network_settings *settings = &out->settings;
    TRY(environment_network(&out->settings, error));
    CURL *curl = out->curl = curl_easy_init();
    if (curl && !settings->certificates) {
        out->settings.certificates = other_certificates(curl);
    }
    if (!curl || allow_only_http(curl) ||
        curl_easy_setopt(curl, CURLOPT_USERAGENT, "tokenloom/" TOKENLOOM_VERSION) ||
        (settings->certificates && trust(curl, settings->certificates))) {
        return FAIL(error, TL_ERR_NETWORK, "libcurl cannot be set up");
    }
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, settings->stall_seconds);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, settings->stall_seconds);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    return TL_OK;
}

void http_close(http_client *self) {
    curl_easy_cleanup(self->curl);
    self->curl = NULL;
}
