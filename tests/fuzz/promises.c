// What must hold of every call, whatever its input.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "fuzz/target.h"

void broken(const char *promise, const char *detail, const char *file, int line) {
    fprintf(stderr, "%s:%d: broken promise: %s %s\n", file, line, promise, detail);
    abort();
}

bool is_utf8(bytes text) {
    for (size_t at = 0; at < text.size;) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text.data + at,
                                                         (utf8proc_ssize_t)(text.size - at), &code);
        if (length <= 0) {
            return false;
        }
        at += (size_t)length;
    }
    return true;
}

bool succeeded(tl_status status, const tl_error *error, const char *file, int line) {
    if (status == TL_OK) {
        return true;
    }
    const char *message = error->message;
    if (error->status != status || !*message || strchr(message, '\n') ||
        !is_utf8(text_bytes(message))) {
        broken("a failure has its status and one line of UTF-8:", message, file, line);
    }
    return false;
}
