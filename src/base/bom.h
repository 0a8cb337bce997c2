// The mark that some editors put before UTF-8 text.
#ifndef BASE_BOM_H
#define BASE_BOM_H

#include <string.h>

// 0 if the text starts with none.
static inline size_t bom_size(const void *text, size_t size) {
    return size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

#endif
