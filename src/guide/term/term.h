// The one form that every guide compiles to. A term is a set of byte strings; its derivative by a
// byte is what may follow that byte, so a term is also a state of a lazily built automaton.
//
// Terms are interned: equal structure means an equal number. Every term but TERM_NOTHING holds at
// least one string and knows its shortest, which is why a guide has no dead ends.
//
// No function here returns a status. After a failure they all give TERM_NOTHING, and terms_status
// says why; check it before trusting a result.
#ifndef GUIDE_TERM_TERM_H
#define GUIDE_TERM_TERM_H

#include "base/buffer.h"
#include "base/error.h"

typedef uint32_t term;
typedef struct terms terms;

enum {
    TERM_NOTHING = 0,  // no string
    TERM_EMPTY = 1,    // the empty string
};

#define TERM_UNBOUNDED UINT32_MAX

typedef struct byte_bits {
    uint64_t words[4];
} byte_bits;

static inline bool byte_bits_has(const byte_bits *bits, uint8_t byte) {
    return bits->words[byte / 64] >> (byte % 64) & 1;
}

static inline void byte_bits_join(byte_bits *to, const byte_bits *from) {
    for (size_t i = 0; i < sizeof to->words / sizeof *to->words; i++) {
        to->words[i] |= from->words[i];
    }
}

static inline void byte_bits_add(byte_bits *bits, uint8_t byte) {
    bits->words[byte / 64] |= UINT64_C(1) << (byte % 64);
}

// The length of a string, where a byte that is not a token by itself counts as UNSPELT_BYTE.
typedef uint64_t distance;

#define UNSPELT_BYTE (UINT64_C(1) << 32)
#define DISTANCE_MOST (UINT64_C(1) << 62)  // sums stop here
#define DISTANCE_NONE UINT64_MAX

static inline uint64_t distance_bytes(distance length) {
    return length % UNSPELT_BYTE + length / UNSPELT_BYTE;
}

static inline distance distance_add(distance a, distance b) {
    if (a == DISTANCE_NONE || b == DISTANCE_NONE) {
        return DISTANCE_NONE;
    }
    return a + b < DISTANCE_MOST ? a + b : DISTANCE_MOST;
}

static inline distance distance_times(distance a, uint64_t count) {
    if (count == 0 || a == DISTANCE_NONE) {
        return count == 0 ? 0 : DISTANCE_NONE;
    }
    return a < DISTANCE_MOST / count ? a * count : DISTANCE_MOST;
}

// `spelt` holds the bytes that are tokens by themselves; NULL means all. NULL when out of memory.
terms *terms_new(const byte_bits *spelt);
void terms_free(terms *self);

// TL_ERR_MEMORY or TL_ERR_LIMIT, once anything has failed.
tl_status terms_status(const terms *self, tl_error *error);

// Whether the pool has failed, or has used so much of its limit that new work should go elsewhere.
bool terms_are_worn(const terms *self);

// Work is limited from one call of this to the next.
void terms_renew(terms *self);

// Records a failure, unless there is one already. `cause` must be a literal. Gives TERM_NOTHING.
term terms_fail(terms *self, tl_status status, const char *cause);
term terms_fail_memory(terms *self);

// Regular operations.

term term_bytes(terms *self, const byte_bits *bits);
term term_byte_range(terms *self, uint8_t first, uint8_t last);
term term_prefix(terms *self, const void *bytes, size_t size, term rest);
term term_text(terms *self, const char *text);
// Takes time in the length of `first`, so build a long sequence from its end.
term term_concat(terms *self, term first, term rest);
term term_or(terms *self, term a, term b);
term term_union(terms *self, const term *members, size_t count);
term term_repeat(terms *self, term body, uint32_t least, uint32_t most);

// These two take terms without rules. Each searches for its shortest string, so apply a large
// counted repeat last: and(minus(a, b), lengths), not minus(and(a, lengths), b).
term term_and(terms *self, term a, term b);
term term_minus(terms *self, term kept, term removed);

// The same strings, as a unit whose masks are cached apart from whatever follows it.
term term_lexeme(terms *self, term body);

// -?[0-9]*(\.[0-9]*)? whose value, times 10^places, is a multiple of `modulus`. To be intersected
// with a proper syntax of numbers.
term term_multiple(terms *self, uint32_t modulus, uint16_t places);

// Recursion, and whatever else is too large to build ahead.

typedef struct term_owner {
    void *context;
    // The body of a rule. It lacks the empty string, has the shortest distance that the rule
    // declared, and does not reach the same rule again before a byte.
    term (*expand)(void *context, uint32_t key);
    // What a binding stands for, given all the text before it.
    term (*bind)(void *context, uint32_t key, const char *text, size_t size);
    void (*free)(void *context);
    // Many parses may be open at once. Such an owner has no bindings, and `expand` makes no term.
    bool ambiguous;
} term_owner;

// The rules and bindings that are made from now on are this owner's, as are those that it makes
// when it is called. An ambiguous owner must be the only one. The pool frees the owner, at once
// if this fails.
bool terms_add_owner(terms *self, const term_owner *owner);

// `first` holds at least the bytes that the body can start with.
term term_rule(terms *self, uint32_t key, distance shortest, const byte_bits *first);

// Where what may follow depends on the JSON scalar just read, as when it must not come again.
// `guess` holds all that any text would allow, is no shorter, and does not start with a binding.
// It must be exact up to the next comma; if `loose`, up to the end of the string after that.
term term_binding(terms *self, uint32_t key, term guess, bool loose);

// Questions.

bool term_accepts(const terms *self, term t);    // the empty string
bool term_is_finite(const terms *self, term t);  // by its form; may say no of a finite set
// Whether every start of its strings has endless ways to go on. By its form, and may say no too.
bool term_is_open_ended(const terms *self, term t);
distance term_shortest(const terms *self, term t);
distance terms_text_distance(const terms *self, const void *bytes, size_t size);

// At least the bytes that a string of `t` can start with.
const byte_bits *term_first(const terms *self, term t);

// Takes the guess of a binding.
term term_derive(terms *self, term t, uint8_t byte);
term term_derive_text(terms *self, term t, const void *bytes, size_t size);
bool term_matches(terms *self, term t, const void *bytes, size_t size);

// Derives by the bytes of `text` from `start`. Those before it are what bindings see.
term term_advance(terms *self, term t, const char *text, size_t start, size_t size);

// Appends a shortest string of `t`: always the same one, whatever the pool has been used for.
// If `bind`, bindings see the text of `out`. False if it has more than `most` bytes.
bool term_write_shortest(terms *self, term t, bool bind, size_t most, buffer *out);

#endif
