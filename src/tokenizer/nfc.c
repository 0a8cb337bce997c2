// NFC from utf8proc's decomposition and composition, with a sort of our own between them: its own
// takes quadratic time on a long run of combining marks.
#include "tokenizer/nfc.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "tokenizer/characters.h"

enum {
    LONGEST_DECOMPOSITION = 4,
    CLASS_COUNT = 256,
    // Some versions of utf8proc swallow it after a Hangul syllable. It combines with nothing.
    JUNGSEONG_O_YAE = 0x11A7,
};

static const utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE;

// Decomposed characters that wait to be composed.
typedef struct pending {
    int32_t *codes;
    size_t count;
    size_t capacity;
} pending;

static int class_of(int32_t code) {
    return utf8proc_get_property(code)->combining_class;
}

// A counting sort, since marks of one class must keep their order.
static bool sort_marks(int32_t *marks, size_t count) {
    int32_t *sorted = malloc(count * sizeof *sorted);
    if (!sorted) {
        return false;
    }
    size_t starts[CLASS_COUNT + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        starts[class_of(marks[i]) + 1]++;
    }
    for (size_t i = 1; i < CLASS_COUNT; i++) {
        starts[i] += starts[i - 1];
    }
    for (size_t i = 0; i < count; i++) {
        sorted[starts[class_of(marks[i])]++] = marks[i];
    }
    memcpy(marks, sorted, count * sizeof *sorted);
    free(sorted);
    return true;
}

static bool order_marks(pending *run) {
    for (size_t start = 0; start < run->count;) {
        size_t end = start;
        bool ordered = true;
        for (int previous = 0; end < run->count && class_of(run->codes[end]) != 0; end++) {
            ordered = ordered && previous <= class_of(run->codes[end]);
            previous = class_of(run->codes[end]);
        }
        if (!ordered && !sort_marks(run->codes + start, end - start)) {
            return false;
        }
        start = end + 1;
    }
    return true;
}

static bool flush(buffer *out, pending *run) {
    if (run->count == 0) {
        return true;
    }
    if (!order_marks(run)) {
        return false;
    }
    const utf8proc_ssize_t size =
        utf8proc_reencode(run->codes, (utf8proc_ssize_t)run->count, options);
    run->count = 0;
    return size >= 0 && buffer_append(out, run->codes, (size_t)size);
}

static bool decompose(pending *run, int32_t code) {
    // utf8proc_reencode writes a NUL after the text.
    if (!RESERVE(run->codes, run->capacity, run->count + LONGEST_DECOMPOSITION + 1)) {
        return false;
    }
    run->count += (size_t)utf8proc_decompose_char(code, run->codes + run->count,
                                                  LONGEST_DECOMPOSITION, options, NULL);
    return true;
}

// ASCII is in normal form, unless what follows combines with it.
static size_t settled_prefix(const char *text, size_t size) {
    size_t count = 0;
    while (count < size && (uint8_t)text[count] < 0x80) {
        count++;
    }
    return count == size || count == 0 ? count : count - 1;
}

bool nfc_append(buffer *out, const char *text, size_t size) {
    pending run = {0};
    bool done = buffer_append(out, "", 0);
    size_t used = 0;
    for (size_t at = 0; done && at < size; at += used) {
        int32_t code = BROKEN_CHARACTER;
        used = settled_prefix(text + at, size - at);
        if (used == 0) {
            used = character_first(text + at, size - at, &code);
        }
        if (code == BROKEN_CHARACTER || code == JUNGSEONG_O_YAE) {
            done = flush(out, &run) && buffer_append(out, text + at, used);
        } else {
            done = decompose(&run, code);
        }
    }
    done = done && flush(out, &run);
    free(run.codes);
    return done;
}
