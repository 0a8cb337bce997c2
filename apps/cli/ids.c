// Reads and prints lists of token ids.
#include "ids.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "input.h"
#include "openai/body.h"

#define SEPARATORS " \t\r\n,[]"

enum { QUOTED_BYTES = 40, LONGEST_ID = 10 };

int ids_from_text(id_list *out, const char *text, size_t size, const char *place) {
    *out = (id_list){.items = calloc(size / 2 + 1, sizeof *out->items)};
    if (!out->items) {
        return FAILURE("out of memory");
    }
    const char *at = input_after_bom(text);
    while ((at += strspn(at, SEPARATORS)) < text + size) {
        const size_t length = strcspn(at, SEPARATORS);
        const bool digits = length > 0 && strspn(at, "0123456789") == length;
        const long long id = digits ? strtoll(at, NULL, 10) : -1;
        if (id < 0 || id > INT32_MAX) {
            return FAILURE("%s: \"%.*s\" is not a token id; give whole numbers such as 15496 11",
                           place, length < QUOTED_BYTES ? (int)length : QUOTED_BYTES, at);
        }
        out->items[out->count++] = (tl_token)id;
        at += length;
    }
    return EXIT_DONE;
}

int ids_from_json(id_list *out, const json_t *list, const char *place) {
    *out = (id_list){0};
    if (!json_is_array(list)) {
        return FAILURE("%s: expected an object with a list \"ids\"", place);
    }
    refusal why;
    if (!ids_read(&out->items, list, "ids", &why)) {
        return FAILURE("%s: %s", place, why.message);
    }
    out->count = json_array_size(list);
    return EXIT_DONE;
}

// printf would take longer than the tokenizer does.
void ids_print(id_list ids, char separator) {
    for (size_t i = 0; i < ids.count; i++) {
        char digits[LONGEST_ID];
        size_t count = 0;
        for (tl_token rest = ids.items[i]; rest > 0 || count == 0; rest /= 10) {
            digits[count++] = (char)('0' + rest % 10);
        }
        if (i > 0) {
            putchar_unlocked(separator);
        }
        while (count > 0) {
            putchar_unlocked(digits[--count]);
        }
    }
}
