// Finds the option that a field names, or the name that it misspells.
#include "field_names.h"

#include <string.h>

enum { MAX_NAMES = 256 };

const tl_option_info *option_named(const char *name) {
    size_t i = 0;
    while (tl_option_at(i) && strcmp(tl_option_at(i)->name, name) != 0) {
        i++;
    }
    return tl_option_at(i);
}

bool option_is_for_bodies(const tl_option_info *option) {
    return (option->scope & TL_SCOPE_REQUEST) && option->type != TL_OPTION_PATH;
}

bool refuse_field(const char *name, const char *const *own, const char *advice, refusal *why) {
    const char *names[MAX_NAMES];
    size_t count = 0;
    for (; own[count] && count < MAX_NAMES; count++) {
        names[count] = own[count];
    }
    for (size_t i = 0; tl_option_at(i) && count < MAX_NAMES; i++) {
        if (option_is_for_bodies(tl_option_at(i))) {
            names[count++] = tl_option_at(i)->name;
        }
    }
    const char *nearest = tl_nearest_name(name, names, count);
    if (nearest) {
        return REFUSE(why, name, "unknown field \"%.80s\"; did you mean %s?", name, nearest);
    }
    return REFUSE(why, name, "unknown field \"%.80s\"%s", name, advice);
}
