// Reads the structure of a regular expression: choices, groups, quantifiers and assertions.
#include <string.h>

#include "base/sizes.h"
#include "guide/regex/syntax.h"

enum { MAX_GROUP_DEPTH = 200, MAX_PATTERN_BYTES = 1 << 20, MAX_COUNT = 1000000000 };

piece *regex_fail(regex_syntax *self, tl_status status, const char *at, const char *cause) {
    if (self->status == TL_OK) {
        size_t position = 1;
        for (const char *byte = self->start; byte < at; byte++) {
            position += (*byte & 0xC0) != 0x80;
        }
        self->status = FAIL(self->error, status, "%s, at character %zu", cause, position);
    }
    return NULL;
}

piece *regex_fail_memory(regex_syntax *self) {
    self->status = self->status == TL_OK ? FAIL_MEMORY(self->error) : self->status;
    return NULL;
}

bool regex_take(regex_syntax *self, const char *text) {
    const char *at = self->at;
    for (; *text; text++, at++) {
        if (at == self->end || *at != *text) {
            return false;
        }
    }
    self->at = at;
    return true;
}

static uint32_t capped(uint64_t width) {
    return (uint32_t)MIN(width, TERM_UNBOUNDED);
}

static void measure_children(piece *it) {
    it->narrowest = it->kind == PIECE_CHOICE ? TERM_UNBOUNDED : 0;
    for (const piece *child = it->last; child; child = child->previous) {
        it->assertions |= child->assertions;
        if (it->kind == PIECE_CHOICE) {
            it->reach = MAX(it->reach, child->reach);
            it->narrowest = MIN(it->narrowest, child->narrowest);
            it->widest = MAX(it->widest, child->widest);
        } else {
            const uint32_t covered = child->reach == TERM_UNBOUNDED ? 0 : it->narrowest;
            it->reach = MAX(it->reach, child->reach - MIN(child->reach, covered));
            it->narrowest = capped((uint64_t)it->narrowest + child->narrowest);
            it->widest = capped((uint64_t)it->widest + child->widest);
        }
    }
}

piece *regex_piece(regex_syntax *self, const piece *wanted) {
    piece *it = self->status == TL_OK ? arena_allocate(&self->memory, 1, sizeof *it) : NULL;
    if (!it) {
        return regex_fail_memory(self);
    }
    *it = *wanted;
    measure_children(it);
    if (it->kind == PIECE_SET) {
        it->narrowest = 1;
        it->widest = 1;
    } else if (it->kind == PIECE_REPEAT) {
        it->narrowest = capped((uint64_t)it->narrowest * it->least);
        it->widest = capped((uint64_t)it->widest * it->most);
    } else if (it->kind >= PIECE_START) {
        const uint64_t ahead = it->kind == PIECE_AHEAD ? it->widest : it->kind == PIECE_END;
        it->assertions |= it->kind >= PIECE_AHEAD ? HAS_LOOK : HAS_ANCHOR;
        it->reach = capped(it->reach + ahead);
        it->narrowest = 0;
        it->widest = 0;
    }
    return it;
}

static piece *look(regex_syntax *self, piece_kind kind, bool negated, piece *body, const char *at) {
    if (body && kind == PIECE_BEHIND && body->kind == PIECE_SET) {
        size_t index = 0;
        while (index < self->behind_count && self->behind_sets[index] != body->set) {
            index++;
        }
        if (index == self->behind_count && index < MAX_BEHIND_SETS) {
            self->behind_sets[self->behind_count++] = body->set;
        }
    }
    return regex_piece(self, &(piece){kind, negated, .at = at, .last = body});
}

static piece *pair(regex_syntax *self, piece_kind kind, piece *first, piece *second) {
    if (second) {
        second->previous = first;
    }
    return regex_piece(self, &(piece){kind, .at = self->at, .last = second});
}

static piece *boundary(regex_syntax *self, bool negated, const char *at) {
    piece *sides[2];
    for (int i = 0; i < 2; i++) {
        piece *before = look(self, PIECE_BEHIND, i, regex_shorthand(self, 'w'), at);
        piece *after = look(self, PIECE_AHEAD, i == negated, regex_shorthand(self, 'w'), at);
        sides[i] = pair(self, PIECE_SEQUENCE, before, after);
    }
    return pair(self, PIECE_CHOICE, sides[0], sides[1]);
}

// NULL if none comes next.
static piece *parse_anchor(regex_syntax *self) {
    const char *at = self->at;
    if (regex_take(self, "\\b") || regex_take(self, "\\B")) {
        return boundary(self, at[1] == 'B', at);
    }
    const bool start = regex_take(self, "^") || regex_take(self, "\\A");
    if (!start && !regex_take(self, "$") && !regex_take(self, "\\z") && !regex_take(self, "\\Z")) {
        return NULL;
    }
    if (self->flags & FLAG_LINES && *at != '\\') {
        return look(self, start ? PIECE_BEHIND : PIECE_AHEAD, true, regex_shorthand(self, 'N'), at);
    }
    return regex_piece(self, &(piece){start ? PIECE_START : PIECE_END, .at = at});
}

static bool skip_past(regex_syntax *self, char byte) {
    const char *found = memchr(self->at, byte, (size_t)(self->end - self->at));
    self->at = found ? found + 1 : self->end;
    return found;
}

static void skip_comments(regex_syntax *self) {
    while (self->at < self->end) {
        const char *at = self->at;
        const bool extended = self->flags & FLAG_EXTENDED;
        if (extended && (*at == ' ' || (*at >= '\t' && *at <= '\r'))) {
            self->at++;
        } else if (extended && *at == '#') {
            skip_past(self, '\n');
        } else if (!regex_take(self, "(?#")) {
            return;
        } else if (!skip_past(self, ')')) {
            regex_fail(self, TL_ERR_FORMAT, at, "an unclosed comment");
        }
    }
}

// Leaves `count` alone if no digit comes next.
static bool read_count(regex_syntax *self, uint32_t *count) {
    const char *start = self->at;
    uint64_t value = 0;
    for (; self->at < self->end && *self->at >= '0' && *self->at <= '9'; self->at++) {
        value = MIN(value * 10 + (uint64_t)(*self->at - '0'), TERM_UNBOUNDED - 1);
        *count = (uint32_t)value;
    }
    return self->at > start;
}

// A brace that starts no quantifier is a literal, and stays unread.
static bool read_quantifier(regex_syntax *self, piece *repeat) {
    const char *at = self->at;
    *repeat = (piece){PIECE_REPEAT, .most = TERM_UNBOUNDED, .at = at};
    if (regex_take(self, "*") || regex_take(self, "+") || regex_take(self, "?")) {
        repeat->least = *at == '+';
        repeat->most = *at == '?' ? 1 : TERM_UNBOUNDED;
        return true;
    }
    if (!regex_take(self, "{")) {
        return false;
    }
    const bool has_least = read_count(self, &repeat->least);
    const bool has_comma = regex_take(self, ",");
    const bool has_most = has_comma && read_count(self, &repeat->most);
    repeat->most = has_comma ? repeat->most : repeat->least;
    if (!(has_least || has_most) || !regex_take(self, "}")) {
        self->at = at;
        return false;
    }
    if (!has_least && self->use == REGEX_SCHEMA) {
        regex_fail(self, TL_ERR_UNSUPPORTED, at, "{,n} differs between dialects; write {0,n}");
    } else if (repeat->least > repeat->most) {
        regex_fail(self, TL_ERR_FORMAT, at, "a count that runs backwards");
    } else if (repeat->least > MAX_COUNT) {
        regex_fail(self, TL_ERR_LIMIT, at, "a least count above 1,000,000,000");
    }
    return true;
}

// Reads the "i-s" of "(?i-s)" or "(?i-s:".
static void read_flags(regex_syntax *self) {
    static const char LETTERS[] = {'i', 's', 'm', 'x'};
    for (bool on = true; self->at < self->end; self->at++) {
        const char *letter = memchr(LETTERS, *self->at, sizeof LETTERS);
        if (letter) {
            const unsigned flag = 1U << (letter - LETTERS);
            self->flags = on ? self->flags | flag : self->flags & ~flag;
        } else if (*self->at == '-' && on) {
            on = false;
        } else if (*self->at != 'a') {  // Python's ASCII flag asks for what holds anyway
            return;
        }
    }
}

static void skip_name(regex_syntax *self, const char *open) {
    const char *name = self->at;
    while (self->at < self->end && (*self->at & 0x80 || !strchr("<>()[]{}|*+?.^\\ ", *self->at))) {
        self->at++;
    }
    if (self->at == name || !regex_take(self, ">")) {
        regex_fail(self, TL_ERR_FORMAT, open, "a malformed group name");
    }
}

static piece *parse_choice(regex_syntax *self);

// After "(". Gives NULL for a group that only sets flags.
static piece *parse_group(regex_syntax *self, const char *open) {
    static const char *const REFUSED[][2] = {
        {"?P=", "a back-reference cannot be enforced"},
        {"?>", "an atomic group cannot be enforced"},
        {"?(", "a conditional group cannot be enforced"},
        {"?R", "recursion cannot be enforced in a regex; use a grammar"},
    };
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++) {
        if (regex_take(self, REFUSED[i][0])) {
            return regex_fail(self, TL_ERR_UNSUPPORTED, open, REFUSED[i][1]);
        }
    }
    const unsigned outer_flags = self->flags;
    const bool ahead = regex_take(self, "?=") || regex_take(self, "?!");
    const bool behind = !ahead && (regex_take(self, "?<=") || regex_take(self, "?<!"));
    const bool negated = self->at[-1] == '!';
    if (!ahead && !behind && regex_take(self, "?")) {
        if (regex_take(self, "<") || regex_take(self, "P<")) {
            skip_name(self, open);
        } else {
            read_flags(self);
            if (self->at > open + 2 && regex_take(self, ")")) {
                return NULL;
            }
            if (!regex_take(self, ":")) {
                return regex_fail(self, TL_ERR_UNSUPPORTED, open,
                                  "an unknown flag or kind of group");
            }
        }
    }
    if (++self->depth > MAX_GROUP_DEPTH) {
        return regex_fail(self, TL_ERR_LIMIT, open, "groups nested more than 200 deep");
    }
    piece *body = parse_choice(self);
    self->depth--;
    self->flags = outer_flags;
    if (!regex_take(self, ")")) {
        return regex_fail(self, TL_ERR_FORMAT, open, "an unclosed (");
    }
    return ahead || behind ? look(self, ahead ? PIECE_AHEAD : PIECE_BEHIND, negated, body, open)
                           : body;
}

static piece *parse_item(regex_syntax *self) {
    const char *at = self->at;
    piece repeat;
    if (read_quantifier(self, &repeat)) {
        return regex_fail(self, TL_ERR_FORMAT, at, "a quantifier with nothing to repeat");
    }
    piece *item = parse_anchor(self);
    if (item || self->status != TL_OK) {
        return item;
    }
    item = regex_take(self, "(") ? parse_group(self, at) : regex_parse_set(self);
    skip_comments(self);
    if (!item || !read_quantifier(self, &repeat)) {
        return item;
    }
    if (regex_take(self, "+")) {
        return regex_fail(self, TL_ERR_UNSUPPORTED, repeat.at,
                          "a possessive quantifier cannot be enforced");
    }
    regex_take(self, "?");  // laziness changes which match is found, not whether one is
    repeat.last = item;
    return regex_piece(self, &repeat);
}

static piece *join(regex_syntax *self, piece_kind kind, piece *last) {
    const bool single = last && !last->previous && self->status == TL_OK;
    return single ? last : regex_piece(self, &(piece){kind, .at = self->at, .last = last});
}

static piece *append(piece *last, piece *item) {
    if (item) {
        item->previous = last;
    }
    return item ? item : last;
}

static piece *parse_choice(regex_syntax *self) {
    piece *branches = NULL;
    do {
        piece *items = NULL;
        skip_comments(self);
        while (self->status == TL_OK && self->at < self->end && *self->at != '|' &&
               *self->at != ')') {
            items = append(items, parse_item(self));
            skip_comments(self);
        }
        branches = append(branches, join(self, PIECE_SEQUENCE, items));
    } while (self->status == TL_OK && regex_take(self, "|"));
    return join(self, PIECE_CHOICE, branches);
}

piece *regex_parse(regex_syntax *self) {
    if (self->end - self->start > MAX_PATTERN_BYTES) {
        self->status = FAIL(self->error, TL_ERR_LIMIT, "the regex is longer than 1 MiB");
        return NULL;
    }
    piece *root = parse_choice(self);
    return self->at < self->end ? regex_fail(self, TL_ERR_FORMAT, self->at, "an unopened )") : root;
}

void regex_syntax_free(regex_syntax *self) {
    arena_free(&self->memory);
    interner_free(&self->sets);
    code_set_free(&self->members);
    code_set_free(&self->shorthands);
    code_set_free(&self->scratch);
    code_set_free(&self->folds);
}
