// Writes places as JSON Pointers.
#include "guide/validate/place.h"

#include <stdio.h>
#include <string.h>

enum { MOST_PATH_BYTES = 400 };

void json_place_prefix(tl_error *error, const json_place *place) {
    char path[MOST_PATH_BYTES];
    char *start = path + sizeof path - 1;
    *start = '\0';
    const char *const limit = path + 3;  // room for one more escape and a slash
    for (; place->parent && start > limit; place = place->parent) {
        char index[24];
        const char *key = place->key ? place->key : index;
        size_t size =
            place->key ? place->size : (size_t)snprintf(index, sizeof index, "%zu", place->size);
        for (; size > 0 && start > limit; size--) {
            const char byte = key[size - 1];
            if (byte == '~' || byte == '/') {
                *--start = byte == '~' ? '0' : '1';
                *--start = '~';
            } else {
                *--start = byte ? byte : '?';
            }
        }
        if (size > 0) {
            break;
        }
        *--start = '/';
    }
    if (*start) {
        error_prefix(error, "%s%s", place->parent ? "..." : "", start);
    }
}
