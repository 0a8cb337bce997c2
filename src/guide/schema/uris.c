// URI references, as ids and $ref use them.
#include <ctype.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/schema/source.h"

// Where each part of a URI ends.
typedef struct uri_parts {
    size_t scheme;
    size_t authority;
    size_t path;
} uri_parts;

static uri_parts split_uri(const char *text) {
    uri_parts ends;
    const size_t first = strcspn(text, ":/?#");
    ends.scheme = first > 0 && text[first] == ':' ? first + 1 : 0;
    ends.authority = ends.scheme;
    if (strncmp(text + ends.scheme, "//", 2) == 0) {
        ends.authority += 2 + strcspn(text + ends.scheme + 2, "/?#");
    }
    ends.path = ends.authority + strcspn(text + ends.authority, "?#");
    return ends;
}

// Appends the segments of `path` but for "." and "..", which goes back no further than `floor`.
static bool append_segments(buffer *out, size_t floor, const char *path, size_t size) {
    for (size_t at = 0; at < size;) {
        const size_t length = MIN(strcspn(path + at, "/"), size - at);
        const size_t with_slash = MIN(length + 1, size - at);
        if (length == 0 || length > 2 || strncmp(path + at, "..", length) != 0) {
            if (!buffer_append(out, path + at, with_slash)) {
                return false;
            }
        } else if (length == 2 && out->size > floor + 1) {
            size_t kept = out->size - 1;
            while (kept > floor && out->data[kept - 1] != '/') {
                kept--;
            }
            buffer_truncate(out, kept);
        }
        at += with_slash;
    }
    return true;
}

bool append_resolved_uri(buffer *out, const char *base, const char *reference, size_t size) {
    const uri_parts from = split_uri(base);
    const uri_parts to = split_uri(reference);
    if (to.path == 0) {
        return buffer_append(out, base, size == 0 ? strlen(base) : from.path) &&
               buffer_append(out, reference, size);
    }
    const size_t inherited = to.scheme > 0 ? 0 : to.authority > 0 ? from.scheme : from.authority;
    bool done = buffer_append(out, base, inherited) && buffer_append(out, reference, to.authority);
    const size_t floor = out->size;
    if (to.authority == 0 && reference[0] != '/') {
        size_t folder = from.path;
        while (folder > from.authority && base[folder - 1] != '/') {
            folder--;
        }
        const bool bare_host = from.authority > from.scheme && from.path == from.authority;
        done = done && buffer_append(out, "/", bare_host) &&
               buffer_append(out, base + from.authority, folder - from.authority);
    }
    return done && append_segments(out, floor, reference + to.authority, to.path - to.authority) &&
           buffer_append(out, reference + to.path, size - to.path);
}

bool append_percent_decoded(buffer *out, const char *text) {
    bool done = buffer_append(out, "", 0);
    for (; done && *text; text++) {
        char byte = *text;
        if (byte == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2])) {
            byte = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        }
        done = buffer_append(out, &byte, 1);
    }
    return done;
}
