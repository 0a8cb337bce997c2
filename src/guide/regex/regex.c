// Compiles a regular expression from its end. A piece is compiled with the term of all the text
// after it, which is what $ and look-aheads constrain. For ^ and look-behinds, there is such a term
// for each context: the start of the text, and each kind of character that may come before.
#include <stdlib.h>

#include "base/sizes.h"
#include "guide/regex/syntax.h"

enum { AT_START = 0, MAX_CONTEXTS = 1 + (1 << MAX_BEHIND_SETS) };
enum { MAX_UNROLLED = 256, MAX_STEPS = 4000000 };

// After a character, the context is 1 + a bit for each of `behind_sets` that holds it.
typedef struct future {
    term in[MAX_CONTEXTS];
} future;

typedef struct compiler {
    regex_syntax syntax;
    terms *pool;
    spelling how;
    size_t contexts;
    term *set_terms;  // by number; TERM_NOTHING until known
    term any_text;
    bool anchors_fail;
    size_t steps;
} compiler;

static future everywhere(term t) {
    future result;
    for (size_t i = 0; i < MAX_CONTEXTS; i++) {
        result.in[i] = t;
    }
    return result;
}

static bool same_from(const compiler *self, const future *it, size_t first) {
    for (size_t i = first + 1; i < self->contexts; i++) {
        if (it->in[i] != it->in[first]) {
            return false;
        }
    }
    return true;
}

static future combine(compiler *self, term (*operation)(terms *, term, term), future a, future b) {
    if (same_from(self, &a, AT_START) && same_from(self, &b, AT_START)) {
        return everywhere(operation(self->pool, a.in[AT_START], b.in[AT_START]));
    }
    for (size_t i = 0; i < self->contexts; i++) {
        a.in[i] = operation(self->pool, a.in[i], b.in[i]);
    }
    return a;
}

static future refuse(compiler *self, const piece *it, const char *cause) {
    regex_fail(&self->syntax, TL_ERR_UNSUPPORTED, it->at, cause);
    return everywhere(TERM_NOTHING);
}

static term any_text(compiler *self) {
    if (!self->any_text) {
        const term character = term_any_character(self->pool, self->how);
        self->any_text = term_repeat(self->pool, character, 0, TERM_UNBOUNDED);
    }
    return self->any_text;
}

static bool is_any_text(const compiler *self, const future *it) {
    return self->any_text && it->in[AT_START] == self->any_text && same_from(self, it, AT_START);
}

static const code_range *ranges_of(const compiler *self, uint32_t set, size_t *count) {
    const code_range *ranges = interner_key(&self->syntax.sets, set, count);
    *count /= sizeof *ranges;
    return ranges;
}

static term set_term(compiler *self, uint32_t set) {
    if (!self->set_terms[set]) {
        size_t count = 0;
        const code_range *ranges = ranges_of(self, set, &count);
        self->set_terms[set] = term_characters(self->pool, ranges, count, self->how);
    }
    return self->set_terms[set];
}

static term plain(compiler *self, piece *it, bool assertions_hold);

static term plain_choice(compiler *self, const piece *it, bool assertions_hold) {
    term *members = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (piece *child = it->last; child; child = child->previous) {
        if (!RESERVE(members, capacity, count + 1)) {
            terms_fail_memory(self->pool);
            break;
        }
        members[count++] = plain(self, child, assertions_hold);
    }
    const term result = term_union(self->pool, members, count);
    free(members);
    return result;
}

// The strings of a piece, if its assertions are all true or all false.
static term plain(compiler *self, piece *it, bool assertions_hold) {
    term *known = &it->plain[assertions_hold && it->assertions];
    if (*known) {
        return *known - 1;
    }
    term result = it->kind < PIECE_START || assertions_hold ? TERM_EMPTY : TERM_NOTHING;
    if (it->kind == PIECE_SET) {
        result = set_term(self, it->set);
    } else if (it->kind == PIECE_CHOICE) {
        result = plain_choice(self, it, assertions_hold);
    } else if (it->kind == PIECE_REPEAT) {
        const term body = plain(self, it->last, assertions_hold);
        result = term_repeat(self->pool, body, it->least, it->most);
    } else if (it->kind == PIECE_SEQUENCE) {
        for (piece *child = it->last; child; child = child->previous) {
            result = term_concat(self->pool, plain(self, child, assertions_hold), result);
        }
    }
    *known = result + 1;
    return result;
}

// The characters of `set` that lead to `context`.
static term set_in_context(compiler *self, uint32_t set, size_t context) {
    code_set *outside = &self->syntax.members;
    code_set *other = &self->syntax.scratch;
    outside->count = 0;
    for (size_t i = 0; i <= self->syntax.behind_count; i++) {
        const bool own = i == self->syntax.behind_count;
        size_t count = 0;
        const code_range *ranges = ranges_of(self, own ? set : self->syntax.behind_sets[i], &count);
        other->count = 0;
        code_set_add_ranges(other, ranges, count);
        if (own || (context - 1) >> i & 1) {
            code_set_invert(other);
        }
        code_set_add_ranges(outside, other->ranges, other->count);
        self->steps += count;
    }
    code_set_invert(outside);
    return outside->failed || other->failed
               ? terms_fail_memory(self->pool)
               : term_characters(self->pool, outside->ranges, outside->count, self->how);
}

static future compile_set(compiler *self, const piece *it, const future *rest) {
    if (same_from(self, rest, 1)) {
        return everywhere(term_concat(self->pool, set_term(self, it->set), rest->in[1]));
    }
    term ways[MAX_CONTEXTS] = {TERM_NOTHING};
    for (size_t i = 1; i < self->contexts; i++) {
        ways[i] = term_concat(self->pool, set_in_context(self, it->set, i), rest->in[i]);
    }
    return everywhere(term_union(self->pool, ways, self->contexts));
}

static future compile(compiler *self, piece *it, future rest);

// Repeats a body that holds the strings `once` wherever it stands.
static future repeat_term(compiler *self, piece *body, term once, uint32_t least, uint32_t most,
                          future rest) {
    terms *pool = self->pool;
    if (most == 0 || same_from(self, &rest, AT_START)) {
        return combine(self, term_concat, everywhere(term_repeat(pool, once, least, most)), rest);
    }
    // The last round that takes a character decides the context.
    const future none = least == 0 || term_accepts(pool, once) ? rest : everywhere(TERM_NOTHING);
    rest.in[AT_START] = TERM_NOTHING;
    const term last = compile(self, body, rest).in[AT_START];
    const term others =
        term_repeat(pool, once, least - (least > 0), most - (most != TERM_UNBOUNDED));
    return combine(self, term_or, none, everywhere(term_concat(pool, others, last)));
}

static future unroll(compiler *self, piece *body, uint32_t least, uint32_t most, future rest) {
    future result = rest;
    for (uint32_t round = most; round > 0; round--) {
        result = compile(self, body, result);
        result = round > least ? combine(self, term_or, result, rest) : result;
    }
    return result;
}

// Of the rounds that take a character, only the first can use ^ and only the last can use $.
static future repeat_anchored(compiler *self, piece *body, uint32_t least, uint32_t most,
                              future rest) {
    const uint32_t between = most == TERM_UNBOUNDED ? most : most - least - 2;
    const bool outer = self->anchors_fail;
    future result = unroll(self, body, 0, 1, rest);
    self->anchors_fail = true;
    result = repeat_term(self, body, plain(self, body, false), 0, between, result);
    self->anchors_fail = outer;
    result = combine(self, term_or, rest, compile(self, body, result));
    return unroll(self, body, least, least, result);
}

// For a body of one character, as in ((?!ab).)*. If a text shows where the repeat ends, it matches
// unless some round before that fails. False if it does not show that.
static bool repeat_tempered(compiler *self, const piece *it, uint32_t most, future *rest) {
    terms *pool = self->pool;
    piece *body = it->last;
    if (body->narrowest != 1 || body->widest != 1 || !same_from(self, rest, AT_START)) {
        return false;
    }
    const term after = rest->in[AT_START];
    const term character = plain(self, body, true);
    const term inside = term_concat(pool, term_repeat(pool, character, 1, TERM_UNBOUNDED), after);
    const future passing = compile(self, body, everywhere(any_text(self)));
    if (!same_from(self, &passing, AT_START) || term_and(pool, inside, after) != TERM_NOTHING) {
        return false;
    }
    const term failing = term_concat(pool, term_repeat(pool, character, 0, TERM_UNBOUNDED),
                                     term_minus(pool, inside, passing.in[AT_START]));
    const term all = term_concat(pool, term_repeat(pool, character, it->least, most), after);
    *rest = everywhere(term_minus(pool, all, failing));
    return true;
}

static future compile_repeat(compiler *self, const piece *it, future rest) {
    piece *body = it->last;
    const uint32_t least = it->least;
    const uint32_t most = is_any_text(self, &rest) ? least : it->most;
    if (!body->assertions || self->anchors_fail) {
        return repeat_term(self, body, plain(self, body, false), least, most, rest);
    }
    if (most <= 1) {
        return unroll(self, body, least, most, rest);
    }
    if (body->reach == 0) {
        const future once = compile(self, body, everywhere(TERM_EMPTY));
        if (same_from(self, &once, AT_START)) {
            return repeat_term(self, body, once.in[AT_START], least, most, rest);
        }
    }
    if (body->assertions == HAS_ANCHOR && least <= MAX_UNROLLED && most - least > 2) {
        return repeat_anchored(self, body, least, most, rest);
    }
    if (repeat_tempered(self, it, most, &rest)) {
        return rest;
    }
    if (most > MAX_UNROLLED) {
        return refuse(self, it,
                      "a look-around, \\b or anchor that looks out of a group repeated more than "
                      "256 times cannot be enforced");
    }
    return unroll(self, body, least, most, rest);
}

// Its bit in a context, or MAX_BEHIND_SETS if contexts do not decide the look-behind.
static size_t behind_index(const compiler *self, const piece *it) {
    for (size_t i = 0; it->last->kind == PIECE_SET && i < self->syntax.behind_count; i++) {
        if (self->syntax.behind_sets[i] == it->last->set) {
            return i;
        }
    }
    return MAX_BEHIND_SETS;
}

static future compile_assertion(compiler *self, const piece *it, future rest) {
    if (it->kind == PIECE_AHEAD) {
        const future seen = compile(self, it->last, everywhere(any_text(self)));
        const bool alone = !it->negated && is_any_text(self, &rest);
        return alone ? seen : combine(self, it->negated ? term_minus : term_and, rest, seen);
    }
    const size_t bit = it->kind == PIECE_BEHIND ? behind_index(self, it) : 0;
    if (bit == MAX_BEHIND_SETS) {
        return refuse(self, it, "this look-behind cannot be enforced where it stands");
    }
    for (size_t i = 0; i < self->contexts; i++) {
        bool holds = i == AT_START;
        if (it->kind == PIECE_BEHIND) {
            holds = (i != AT_START && (i - 1) >> bit & 1) != it->negated;
        } else if (it->kind == PIECE_END) {
            holds = term_accepts(self->pool, rest.in[i]);
            rest.in[i] = TERM_EMPTY;
        }
        rest.in[i] = holds && !self->anchors_fail ? rest.in[i] : TERM_NOTHING;
    }
    return rest;
}

static future compile(compiler *self, piece *it, future rest) {
    if (++self->steps > MAX_STEPS) {
        regex_fail(&self->syntax, TL_ERR_LIMIT, it->at,
                   "assertions in nested repeats take more than 4,000,000 steps to place");
    }
    if (self->syntax.status != TL_OK) {
        return everywhere(TERM_NOTHING);
    }
    if (it->kind == PIECE_CHOICE && !it->assertions && same_from(self, &rest, AT_START)) {
        const term choice = plain(self, it, false);
        const bool absorbed = is_any_text(self, &rest) && term_accepts(self->pool, choice);
        return absorbed ? rest : combine(self, term_concat, everywhere(choice), rest);
    }
    future result = everywhere(TERM_NOTHING);
    switch (it->kind) {
        case PIECE_SET:
            return compile_set(self, it, &rest);
        case PIECE_SEQUENCE:
            for (piece *child = it->last; child; child = child->previous) {
                rest = compile(self, child, rest);
            }
            return rest;
        case PIECE_CHOICE:
            for (piece *child = it->last; child; child = child->previous) {
                result = combine(self, term_or, result, compile(self, child, rest));
            }
            return result;
        case PIECE_REPEAT:
            return compile_repeat(self, it, rest);
        default:
            return compile_assertion(self, it, rest);
    }
}

// The whole text, given what may follow a match that starts anywhere in it.
static term from_anywhere(compiler *self, piece *any, future match) {
    if (match.in[1] == TERM_NOTHING && same_from(self, &match, 1)) {
        return match.in[AT_START];
    }
    if (match.in[AT_START] == any_text(self)) {
        return self->any_text;
    }
    const term character = term_any_character(self->pool, self->how);
    return repeat_term(self, any, character, 0, TERM_UNBOUNDED, match).in[AT_START];
}

static bool is_long_behind(const compiler *self, const piece *it) {
    return it->kind == PIECE_BEHIND && behind_index(self, it) == MAX_BEHIND_SETS;
}

// The whole text, for the pieces up to `last` outside any group. A look-behind there filters all
// the text before it, provided that nothing in that text looks past it.
static term compile_outermost(compiler *self, piece *last, piece *any, future rest, int depth) {
    terms *pool = self->pool;
    for (piece *it = last; it; it = it->previous) {
        if (is_long_behind(self, it) && same_from(self, &rest, AT_START) && depth < MAX_UNROLLED) {
            const piece *before = regex_piece(
                &self->syntax, &(piece){PIECE_SEQUENCE, .at = it->at, .last = it->previous});
            const term after = rest.in[AT_START];
            if (before && (after == TERM_EMPTY || (before->reach == 0 && it->reach == 0))) {
                const future end = everywhere(TERM_EMPTY);
                const term seen = from_anywhere(self, any, compile(self, it->last, end));
                const term text = compile_outermost(self, it->previous, any, end, depth + 1);
                return term_concat(pool, (it->negated ? term_minus : term_and)(pool, text, seen),
                                   after);
            }
        }
        rest = compile(self, it, rest);
    }
    return self->syntax.use == REGEX_SCHEMA ? from_anywhere(self, any, rest) : rest.in[AT_START];
}

// Whether nothing can follow a match, so that the term of any text need not be built.
static bool ends_anchored(const piece *last) {
    return last && last->kind == PIECE_END;
}

tl_status regex_compile(term *out, terms *pool, const char *pattern, size_t size, regex_use use,
                        tl_error *error) {
    compiler self = {
        .syntax = {pattern, pattern, pattern + size, use, .error = error},
        .pool = pool,
        .how = use == REGEX_SCHEMA ? SPELLING_JSON : SPELLING_UTF8,
    };
    *out = TERM_NOTHING;
    piece *any = regex_shorthand(&self.syntax, '*');
    piece *root = regex_parse(&self.syntax);
    self.contexts = 1 + ((size_t)1 << self.syntax.behind_count);
    self.set_terms = arena_allocate(&self.syntax.memory, self.syntax.sets.count + 1, sizeof(term));
    if (root && any && self.set_terms) {
        piece *last = root->kind == PIECE_SEQUENCE ? root->last : root;
        const term after =
            use == REGEX_OUTPUT || ends_anchored(last) ? TERM_EMPTY : any_text(&self);
        *out = compile_outermost(&self, last, any, everywhere(after), 0);
    } else {
        regex_fail_memory(&self.syntax);
    }
    regex_syntax_free(&self.syntax);
    TRY(self.syntax.status);
    return terms_status(pool, error);
}
