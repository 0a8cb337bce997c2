// Finds an option by its name, and guesses what a misspelt name meant.
#include "decode/option_names.h"

#include <string.h>

#include "base/ascii.h"
#include "base/sizes.h"

enum { LONGEST_NAME = 48, FAR = LONGEST_NAME };

static bool alike(char a, char b) {
    return ascii_lower(a == '-' ? '_' : a) == ascii_lower(b == '-' ? '_' : b);
}

// Twice the edits (insert, delete, replace, swap neighbours) from `typed` to `name`. Being the
// start of `name` counts as an edit and a half; too many edits for its length count as FAR.
static int distance(const char *typed, const char *name) {
    const int rows = (int)strnlen(typed, LONGEST_NAME);
    const int columns = (int)strnlen(name, LONGEST_NAME);
    int edits[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            const int gap = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            const int replace = edits[i - 1][j - 1] + !alike(typed[i - 1], name[j - 1]);
            const bool swapped = i > 1 && j > 1 && alike(typed[i - 1], name[j - 2]) &&
                                 alike(typed[i - 2], name[j - 1]);
            const int best = MIN(gap, replace);
            edits[i][j] = swapped ? MIN(best, edits[i - 2][j - 2] + 1) : best;
        }
    }
    const int whole = edits[rows][columns];
    if (whole > 1 && rows >= 3 && rows < columns && edits[rows][rows] == 0) {
        return 3;
    }
    return whole <= (MAX(rows, columns) + 1) / 3 ? 2 * whole : FAR;
}

typedef struct guess {
    const char *name;
    int distance;
} guess;

static guess better_guess(guess best, const char *typed, const char *name) {
    const guess next = {name, distance(typed, name)};
    return next.distance < best.distance ? next : best;
}

const char *tl_nearest_name(const char *typed, const char *const *names, size_t count) {
    guess best = {NULL, FAR};
    for (size_t i = 0; i < count; i++) {
        best = better_guess(best, typed, names[i]);
    }
    return best.name;
}

tl_status option_find(const tl_option_info **out, const char *name, tl_error *error) {
    for (size_t i = 0; tl_option_at(i); i++) {
        if (strcmp(name, tl_option_at(i)->name) == 0) {
            *out = tl_option_at(i);
            return TL_OK;
        }
    }
    guess best = {NULL, FAR};
    for (size_t i = 0; tl_option_at(i); i++) {
        best = better_guess(best, name, tl_option_at(i)->name);
    }
    if (best.name) {
        return FAIL(error, TL_ERR_ARGUMENT, "unknown option \"%.80s\"; did you mean %s?", name,
                    best.name);
    }
    return FAIL(error, TL_ERR_ARGUMENT, "unknown option \"%.80s\"", name);
}
