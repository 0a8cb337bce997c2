// The syntax tree of a regular expression, and the state of its parser.
#ifndef GUIDE_REGEX_SYNTAX_H
#define GUIDE_REGEX_SYNTAX_H

#include "base/arena.h"
#include "base/map.h"
#include "guide/regex/code_set.h"
#include "guide/regex/regex.h"

typedef enum piece_kind {
    PIECE_SET,
    PIECE_SEQUENCE,
    PIECE_CHOICE,
    PIECE_REPEAT,
    // The rest are assertions. \b and the anchors of (?m) are written with look-arounds.
    PIECE_START,
    PIECE_END,
    PIECE_AHEAD,
    PIECE_BEHIND,
} piece_kind;

enum { HAS_ANCHOR = 1, HAS_LOOK = 2 };

typedef struct piece {
    piece_kind kind;
    bool negated;
    uint8_t assertions;  // HAS_ flags, of this piece and all within it
    uint32_t set;        // a number in `sets`
    uint32_t least;
    uint32_t most;
    // In characters, up to TERM_UNBOUNDED.
    uint32_t narrowest;
    uint32_t widest;
    uint32_t reach;  // how far past its own end its assertions may look
    const char *at;
    struct piece *last;  // child
    struct piece *previous;
    term plain[2];  // + 1, once known: with its assertions as false, and as true
} piece;

enum { FLAG_CASELESS = 1, FLAG_DOT_ALL = 2, FLAG_LINES = 4, FLAG_EXTENDED = 8 };
enum { MAX_BEHIND_SETS = 3 };

typedef struct regex_syntax {
    const char *start;
    const char *at;
    const char *end;
    regex_use use;
    unsigned flags;
    int depth;
    tl_status status;
    tl_error *error;

    arena memory;
    interner sets;        // arrays of code_range
    code_set members;     // of the class being read
    code_set shorthands;  // its \d, \p{..} and the like, whose case does not vary
    code_set scratch;
    code_set folds;
    size_t costly_sets;
    uint32_t behind_sets[MAX_BEHIND_SETS];  // what look-behinds of one character test
    size_t behind_count;
} regex_syntax;

// Functions that give a piece give NULL after a failure.

piece *regex_parse(regex_syntax *self);
void regex_syntax_free(regex_syntax *self);

// Keeps the first failure. The message is `cause` and the position of `at`.
piece *regex_fail(regex_syntax *self, tl_status status, const char *at, const char *cause);
piece *regex_fail_memory(regex_syntax *self);

// Works out the widths, so a repeat's counts must be in `wanted`.
piece *regex_piece(regex_syntax *self, const piece *wanted);

// Moves past `text` if it comes next.
bool regex_take(regex_syntax *self, const char *text);

// Reads a literal, an escape, a dot or a class in brackets.
piece *regex_parse_set(regex_syntax *self);

// The set of \w for 'w', and so on; 'N' is all but a line's end and '*' is all.
piece *regex_shorthand(regex_syntax *self, char letter);

#endif
