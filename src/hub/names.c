// Parses model names, and checks what the user and the hub give us to build paths from.
#include "hub/names.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/ascii.h"
#include "base/sizes.h"

static const char *const FILE_ENDINGS[] = {".gguf", ".safetensors", ".json", ".tiktoken", ".bin"};

location location_of(const char *format, ...) {
    location result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

location location_escape(const char *text, const char *kept) {
    location result = {""};
    for (size_t size = 0; *text && size + 4 <= sizeof result.text; text++) {
        const bool plain = strchr(WORD_CHARACTERS "-.~", *text) || strchr(kept, *text);
        size += (size_t)snprintf(result.text + size, 4, plain ? "%c" : "%%%02X", (uint8_t)*text);
    }
    return result;
}

bool is_safe_path(const char *path) {
    if (strlen(path) > LONGEST_PATH) {
        return false;
    }
    for (const char *next = path; *next; next++) {
        if ((uint8_t)*next < ' ' || *next == '\\' || *next == ':') {
            return false;
        }
    }
    for (const char *part = path;; part++) {
        const size_t size = strcspn(part, "/");
        if (strspn(part, ".") == size) {
            return false;
        }
        part += size;
        if (*part == '\0') {
            return true;
        }
    }
}

bool is_hex(const char *text, size_t count) {
    return strspn(text, "0123456789abcdef") == count && text[count] == '\0';
}

bool starts_like(const char *text, const char *prefix) {
    for (; *prefix; text++, prefix++) {
        if (ascii_lower(*text) != ascii_lower(*prefix)) {
            return false;
        }
    }
    return true;
}

bool ends_like(const char *text, const char *suffix) {
    const size_t size = strlen(text);
    return size >= strlen(suffix) && starts_like(text + size - strlen(suffix), suffix);
}

static bool looks_local(const char *text) {
    for (size_t i = 0; i < COUNT_OF(FILE_ENDINGS); i++) {
        if (ends_like(text, FILE_ENDINGS[i]) && !strchr(text, ':')) {
            return true;
        }
    }
    return text[0] == '.' || text[0] == '/' || text[0] == '~';
}

// The hub's own rule for both halves of a name. "--" would be ambiguous in the cache.
static bool take_name(char out[LONGEST_NAME + 1], const char *text, size_t size) {
    if (size == 0 || size > LONGEST_NAME) {
        return false;
    }
    memcpy(out, text, size);
    out[size] = '\0';
    return strspn(out, WORD_CHARACTERS "-.") == size && !strchr("-.", out[0]) &&
           !strchr("-.", out[size - 1]) && !strstr(out, "--") && !strstr(out, "..");
}

tl_status hub_name_parse(hub_name *out, const char *text, const char *revision, tl_error *error) {
    if (looks_local(text)) {
        return FAIL(error, TL_ERR_IO, "no such file or folder");
    }
    const size_t slash = strcspn(text, "/");
    const size_t colon = strcspn(text, ":");
    if (slash < colon && (slash > LONGEST_NAME || colon - slash - 1 > LONGEST_NAME)) {
        return FAIL(error, TL_ERR_IO,
                    "no such file or folder, and each half of a hub name has at most %d characters",
                    LONGEST_NAME);
    }
    if (slash >= colon || !take_name(out->owner, text, slash) ||
        !take_name(out->repository, text + slash + 1, colon - slash - 1)) {
        return FAIL(error, TL_ERR_IO,
                    "no such file or folder, and not a hub name such as owner/name or "
                    "owner/name:Q4_0");
    }
    out->tag = text[colon] ? text + colon + 1 : NULL;
    out->revision = revision ? revision : "main";
    if (strlen(out->revision) > LONGEST_PATH || (out->tag && strlen(out->tag) > LONGEST_PATH)) {
        return FAIL(error, TL_ERR_ARGUMENT, "a revision or a tag has at most %d bytes",
                    LONGEST_PATH);
    }
    if (out->tag && !is_safe_path(out->tag)) {
        return FAIL(error, TL_ERR_ARGUMENT, "expected a tag such as Q4_0 after the colon");
    }
    if (!is_safe_path(out->revision)) {
        return FAIL(error, TL_ERR_ARGUMENT, "revision \"%.100s\" is not a branch, tag or commit",
                    out->revision);
    }
    return TL_OK;
}
