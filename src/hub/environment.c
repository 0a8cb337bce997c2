// Reads the settings that huggingface_hub reads, in its order of precedence.
#include "hub/environment.h"

#include <stdlib.h>
#include <string.h>

#include "base/bom.h"
#include "base/file.h"
#include "base/sizes.h"

enum { DEFAULT_STALL_SECONDS = 10, LONGEST_STALL_SECONDS = 86400 };

// A variable that names a path, and what is added to it.
typedef struct path_source {
    const char *variable;
    const char *suffix;
} path_source;

static const path_source CACHE_SOURCES[] = {
    {"HF_HUB_CACHE", ""},
    {"HUGGINGFACE_HUB_CACHE", ""},
    {"HF_HOME", "/hub"},
    {"XDG_CACHE_HOME", "/huggingface/hub"},
    {"HOME", "/.cache/huggingface/hub"},
#ifdef _WIN32
    {"USERPROFILE", "/.cache/huggingface/hub"},
#endif
    {NULL, NULL},
};

static const path_source TOKEN_SOURCES[] = {
    {"HF_TOKEN_PATH", ""},
    {"HF_HOME", "/token"},
    {"XDG_CACHE_HOME", "/huggingface/token"},
    {"HOME", "/.cache/huggingface/token"},
#ifdef _WIN32
    {"USERPROFILE", "/.cache/huggingface/token"},
#endif
    {NULL, NULL},
};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *either(const char *name, const char *otherwise) {
    const char *value = variable(name);
    return value ? value : otherwise;
}

static const char *home_folder(void) {
#ifdef _WIN32
    return either("HOME", variable("USERPROFILE"));
#else
    return variable("HOME");
#endif
}

static bool is_switched_on(const char *name) {
    static const char *const WORDS[] = {"1", "on", "yes", "true"};
    const char *value = either(name, "");
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (starts_like(value, WORDS[i]) && strlen(value) == strlen(WORDS[i])) {
            return true;
        }
    }
    return false;
}

// The value of the $NAME or ${NAME} at `text`, whose length goes to `size`; else NULL.
static const char *reference_at(const char *text, size_t *size) {
    if (text[0] != '$') {
        return NULL;
    }
    const size_t braced = text[1] == '{';
    const char *name = text + 1 + braced;
    const size_t name_size = strspn(name, WORD_CHARACTERS);
    *size = 1 + name_size + 2 * braced;
    if (braced && name[name_size] != '}') {
        return NULL;
    }
    return getenv(location_of("%.*s", (int)name_size, name).text);
}

// Expands "~" and variables, which reach us as they are from Docker and .env files.
static location expand(const char *text) {
    const char *home = home_folder();
    const bool from_home = text[0] == '~' && (text[1] == '/' || !text[1]) && home;
    location result = location_of("%s", from_home ? home : "");
    for (text += from_home; *text && strlen(result.text) <= LONGEST_SETTING;) {
        size_t size = 0;
        const char *value = reference_at(text, &size);
        result = value ? location_of("%s%s", result.text, value)
                       : location_of("%s%c", result.text, *text);
        text += value ? size : 1;
    }
    return result;
}

// Leaves `out` empty if none of the variables is set.
static tl_status find_path(location *out, const path_source *source, tl_error *error) {
    while (source->variable && !variable(source->variable)) {
        source++;
    }
    out->text[0] = '\0';
    if (!source->variable) {
        return TL_OK;
    }
    location start = expand(either(source->variable, ""));
    const size_t size = strlen(start.text);
    if (size > LONGEST_SETTING) {
        return FAIL(error, TL_ERR_LIMIT, "%s is longer than %d bytes", source->variable,
                    LONGEST_SETTING);
    }
    if (size > 1 && start.text[size - 1] == '/') {
        start.text[size - 1] = '\0';
    }
    *out = location_of("%s%s", start.text, source->suffix);
    return TL_OK;
}

tl_status environment_cache_folder(location *out, tl_error *error) {
    TRY(find_path(out, CACHE_SOURCES, error));
    if (out->text[0] == '\0') {
        return FAIL(error, TL_ERR_IO, "there is no folder for the cache; set HF_HOME or HOME");
    }
    return TL_OK;
}

const char *environment_offline_switch(void) {
    const char *name = variable("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
    return is_switched_on(name) ? name : NULL;
}

// Trims a BOM and white space. What is left goes into a header, and never into a message.
static tl_status take_token(location *out, const uint8_t *text, size_t size, const char *source,
                            tl_error *error) {
    size_t start = bom_size(text, size);
    while (start < size && text[start] <= ' ') {
        start++;
    }
    while (start < size && text[size - 1] <= ' ') {
        size--;
    }
    if (size - start > LONGEST_SETTING) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s must hold one access token of at most %d bytes",
                    source, LONGEST_SETTING);
    }
    for (size_t i = start; i < size; i++) {
        if (text[i] <= ' ' || text[i] > '~') {
            return FAIL(error, TL_ERR_ARGUMENT, "%s must hold one access token and nothing else",
                        source);
        }
    }
    *out = location_of("%.*s", (int)(size - start), (const char *)text + start);
    return TL_OK;
}

static tl_status find_token(location *out, tl_error *error) {
    out->text[0] = '\0';
    if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
        return TL_OK;
    }
    const char *name = variable("HF_TOKEN") ? "HF_TOKEN" : "HUGGING_FACE_HUB_TOKEN";
    const char *value = either(name, "");
    TRY(take_token(out, (const uint8_t *)value, strlen(value), name, error));
    if (out->text[0]) {
        return TL_OK;
    }
    location path;
    TRY(find_path(&path, TOKEN_SOURCES, error));
    if (path_kind_of(path.text) != PATH_FILE) {
        return TL_OK;
    }
    mapped_file file;
    TRY(file_map(&file, path.text, error));
    const tl_status status = take_token(out, file.data, file.size, path.text, error);
    file_unmap(&file);
    return status;
}

static tl_status find_endpoint(location *out, tl_error *error) {
    const char *endpoint = either("HF_ENDPOINT", "https://huggingface.co");
    size_t size = strlen(endpoint);
    while (size > 0 && endpoint[size - 1] == '/') {
        size--;
    }
    *out = location_of("%.*s", (int)size, endpoint);
    if (size > LONGEST_SETTING) {
        return FAIL(error, TL_ERR_ARGUMENT, "HF_ENDPOINT is longer than %d bytes", LONGEST_SETTING);
    }
    if (!(starts_like(out->text, "https://") || starts_like(out->text, "http://"))) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "HF_ENDPOINT must be an address that starts with https:// or http://");
    }
    return TL_OK;
}

static tl_status find_stall_seconds(long *out, tl_error *error) {
    char *end = NULL;
    const long seconds = strtol(either("HF_HUB_DOWNLOAD_TIMEOUT", "0"), &end, 10);
    if (*end != '\0' || seconds < 0) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "HF_HUB_DOWNLOAD_TIMEOUT must be a whole number of seconds");
    }
    *out = seconds > 0 ? MIN(seconds, LONGEST_STALL_SECONDS) : DEFAULT_STALL_SECONDS;
    return TL_OK;
}

tl_status environment_network(network_settings *out, tl_error *error) {
    out->certificates =
        either("REQUESTS_CA_BUNDLE", either("CURL_CA_BUNDLE", variable("SSL_CERT_FILE")));
    TRY(find_endpoint(&out->endpoint, error));
    TRY(find_stall_seconds(&out->stall_seconds, error));
    return find_token(&out->token, error);
}
