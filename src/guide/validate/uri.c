// Resolves URI references.
#include "guide/validate/uri.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// Each part runs up to the next, and holds its own delimiter.
typedef struct uri_parts {
    const char *scheme;
    const char *authority;
    const char *path;
    const char *query;
    const char *end;
} uri_parts;

static uri_parts split(const char *text) {
    uri_parts parts = {.scheme = text, .authority = text};
    const size_t first = strcspn(text, ":/?#");
    if (first > 0 && text[first] == ':') {
        parts.authority += first + 1;
    }
    parts.path = parts.authority;
    if (strncmp(parts.path, "//", 2) == 0) {
        parts.path += 2 + strcspn(parts.path + 2, "/?#");
    }
    parts.query = parts.path + strcspn(parts.path, "?#");
    parts.end = parts.query + strcspn(parts.query, "#");
    return parts;
}

static char *put(char *out, const char *start, const char *end) {
    return mempcpy(out, start, (size_t)(end - start));
}

// Takes "." and ".." out of a path, in place, and gives its new end.
static char *remove_dots(char *path, const char *end) {
    path += path < end && *path == '/';
    char *out = path;
    for (const char *at = path; at < end;) {
        const char *slash = memchr(at, '/', (size_t)(end - at));
        const size_t size = (size_t)((slash ? slash : end) - at);
        const size_t whole = size + (slash != NULL);
        if (size == 2 && memcmp(at, "..", 2) == 0) {
            out -= out > path;
            while (out > path && out[-1] != '/') {
                out--;
            }
        } else if (size != 1 || *at != '.') {
            memmove(out, at, whole);
            out += whole;
        }
        at += whole;
    }
    return out;
}

char *address_resolve(arena *memory, const char *base, const char *reference) {
    const uri_parts old = split(base);
    const uri_parts new = split(reference);
    char *result = arena_allocate(memory, strlen(base) + strlen(reference) + 2, 1);
    if (!result) {
        return NULL;
    }
    const bool own_scheme = new.authority > new.scheme;
    const bool own_host = new.path > new.scheme;
    const bool own_path = new.query > new.scheme;
    char *out = put(result, base, own_scheme ? base : own_host ? old.authority : old.path);
    char *path = put(out, reference, new.path);
    out = path;
    if (!own_path) {
        out = put(out, old.path, old.query);
    } else if (!own_host && *new.path != '/') {
        const char *slash = memrchr(old.path, '/', (size_t)(old.query - old.path));
        if (slash) {
            out = put(out, old.path, slash + 1);
        } else if (old.path > old.authority) {
            *out++ = '/';
        }
    }
    out = remove_dots(path, put(out, new.path, new.query));
    out = new.end > reference ? put(out, new.query, new.end) : put(out, old.query, old.end);
    *out = '\0';
    return result;
}

char *address_fragment(arena *memory, const char *reference, size_t *size) {
    const char *at = reference + strcspn(reference, "#");
    at += *at == '#';
    char *result = arena_allocate(memory, strlen(at) + 1, 1);
    for (*size = 0; result && *at; at++) {
        char byte = *at;
        if (byte == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        result[(*size)++] = byte;
    }
    return result;
}
