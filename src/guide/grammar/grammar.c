// Builds the terms of a grammar. The key of a called rule is the number of its part, and its body
// holds the rule's strings that are not empty.
#include "guide/grammar/grammar.h"

#include <stdlib.h>
#include <string.h>

#include "base/bom.h"
#include "guide/grammar/parts.h"

enum { MAX_GRAMMAR_BYTES = 4 << 20 };

typedef struct builder {
    grammar *subject;
    terms *pool;
    term *bodies;       // by part; the pool owns them
    number_list stack;  // the members of unions in the making

    // The called rules of the group at hand, and what the one at hand is made of: for each of them
    // the ways to go on after it, and last the ways to start with none of them.
    uint32_t rules[MAX_GROUP_RULES];
    size_t rule_count;
    number_list ways[MAX_GROUP_RULES + 1];
} builder;

static term prepend(builder *self, uint32_t number, term rest);

static part *child_part(const builder *self, const part *it, size_t index) {
    return &self->subject->parts[child_of(self->subject, it, index)];
}

static term call(builder *self, uint32_t rule) {
    const part *it = &self->subject->parts[rule];
    return term_rule(self->pool, rule, it->shortest_filled, &it->first);
}

static term union_from(builder *self, number_list *list, size_t start) {
    const size_t count = list->count - start;
    list->count = start;
    return count > 0 ? term_union(self->pool, list->items + start, count) : TERM_NOTHING;
}

// As prepend, where no regular part encloses this one.
static term prepend_outermost(builder *self, uint32_t number, term rest) {
    const part *it = &self->subject->parts[number];
    if (!it->regular || it->kind == PART_TEXT) {
        return prepend(self, number, rest);
    }
    return term_concat(self->pool, term_lexeme(self->pool, prepend(self, number, TERM_EMPTY)),
                       rest);
}

// The children of a sequence from `start`. Each run of regular ones in an irregular sequence is a
// lexeme, unless it is plain text.
static term prepend_children(builder *self, const part *it, size_t start, term rest) {
    for (size_t end = it->count; end > start;) {
        if (it->regular || !child_part(self, it, end - 1)->regular) {
            rest = prepend(self, child_of(self->subject, it, --end), rest);
            continue;
        }
        term run = TERM_EMPTY;
        bool plain = true;
        for (; end > start && child_part(self, it, end - 1)->regular; end--) {
            plain = plain && child_part(self, it, end - 1)->kind == PART_TEXT;
            run = prepend(self, child_of(self->subject, it, end - 1), run);
        }
        rest = term_concat(self->pool, plain ? run : term_lexeme(self->pool, run), rest);
    }
    return rest;
}

static void push_alternatives(builder *self, const part *it, bool regular) {
    for (size_t i = 0; i < it->count; i++) {
        if (child_part(self, it, i)->regular == regular) {
            const term member = prepend(self, child_of(self->subject, it, i), TERM_EMPTY);
            grammar_push(self->subject, &self->stack, member);
        }
    }
}

static term choice_term(builder *self, const part *it) {
    const size_t start = self->stack.count;
    push_alternatives(self, it, true);
    const term regular = union_from(self, &self->stack, start);
    if (it->regular) {
        return regular;
    }
    grammar_push(self->subject, &self->stack, term_lexeme(self->pool, regular));
    push_alternatives(self, it, false);
    return union_from(self, &self->stack, start);
}

// The strings of a part, followed by `rest`.
static term prepend(builder *self, uint32_t number, term rest) {
    part *it = &self->subject->parts[number];
    terms *pool = self->pool;
    if (it->shortest_filled == DISTANCE_NONE || rest == TERM_NOTHING) {
        return it->shortest == 0 ? rest : TERM_NOTHING;
    }
    if (it->kind == PART_TEXT) {
        return term_prefix(pool, self->subject->texts.data + it->text, it->text_size, rest);
    }
    if (it->kind == PART_SEQUENCE || (it->kind == PART_RULE && !it->called)) {
        return prepend_children(self, it, 0, rest);
    }
    if (it->called) {
        return term_concat(pool, term_repeat(pool, call(self, number), it->shortest > 0, 1), rest);
    }
    if (!it->known && it->kind == PART_CHOICE) {
        it->known = choice_term(self, it) + 1;
    } else if (!it->known) {
        const term body = prepend(self, child_of(self->subject, it, 0), TERM_EMPTY);
        it->known = term_repeat(pool, body, it->least, it->most) + 1;
    }
    return term_concat(pool, it->known - 1, rest);
}

// The place of a called rule in `rules`, or `rule_count`.
static size_t column_of(const builder *self, uint32_t rule) {
    size_t column = 0;
    while (column < self->rule_count && self->rules[column] != rule) {
        column++;
    }
    return column;
}

static void split(builder *self, uint32_t number, term rest);

static void split_children(builder *self, const part *it, term rest) {
    if (it->kind == PART_SEQUENCE) {
        rest = prepend_children(self, it, it->leading, rest);
    } else if (it->kind == PART_REPEAT) {
        const term body = prepend(self, child_of(self->subject, it, 0), TERM_EMPTY);
        const term others = term_repeat(self->pool, body, it->least - (it->least > 0),
                                        it->most - (it->most != TERM_UNBOUNDED));
        rest = term_concat(self->pool, others, rest);
    }
    for (size_t i = it->leading; i-- > 0;) {
        split(self, child_of(self->subject, it, i), rest);
        if (it->kind == PART_SEQUENCE && i > 0) {
            rest = prepend_outermost(self, child_of(self->subject, it, i), rest);
        }
    }
}

// Adds to `ways` the strings of a part that are not empty, followed by `rest`.
static void split(builder *self, uint32_t number, term rest) {
    const part *it = &self->subject->parts[number];
    const bool within = it->group == self->subject->parts[self->rules[0]].group;
    number_list *others = &self->ways[self->rule_count];
    if (it->called && within) {
        grammar_push(self->subject, &self->ways[column_of(self, number)], rest);
    } else if (it->called) {
        grammar_push(self->subject, others, term_concat(self->pool, call(self, number), rest));
    } else if (it->shortest > 0 && !within) {
        grammar_push(self->subject, others, prepend_outermost(self, number, rest));
    } else {
        split_children(self, it, rest);
    }
}

// Row i says that rule i is the union of its last term and of each rule j followed by term j.
// Gaussian elimination, with Arden's rule that r = r a | b means r = b a*, leaves each rule
// starting only with later ones.
static void eliminate(terms *pool, term *rows, size_t count) {
    const size_t width = count + 1;
    for (size_t i = 0; i < count; i++) {
        term *pivot = rows + i * width;
        const term loop = term_repeat(pool, pivot[i], 0, TERM_UNBOUNDED);
        for (size_t j = i + 1; j < width; j++) {
            pivot[j] = term_concat(pool, pivot[j], loop);
        }
        for (term *row = pivot + width; row < rows + count * width; row += width) {
            for (size_t j = i + 1; row[i] != TERM_NOTHING && j < width; j++) {
                row[j] = term_or(pool, row[j], term_concat(pool, pivot[j], row[i]));
            }
        }
    }
}

static void build_rules(builder *self) {
    const size_t count = self->rule_count;
    const size_t width = count + 1;
    term *rows = calloc(count * width, sizeof *rows);
    if (!rows) {
        grammar_fail_memory(self->subject);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        split_children(self, &self->subject->parts[self->rules[i]], TERM_EMPTY);
        for (size_t j = 0; j < width; j++) {
            rows[i * width + j] = union_from(self, &self->ways[j], 0);
        }
    }
    eliminate(self->pool, rows, count);
    for (size_t i = 0; i < count; i++) {
        term *row = rows + i * width;
        for (size_t j = i + 1; j < count; j++) {
            row[j] = term_concat(self->pool, call(self, self->rules[j]), row[j]);
        }
        self->bodies[self->rules[i]] = term_union(self->pool, row + i + 1, count - i);
    }
    free(rows);
}

static term body_of(void *bodies, uint32_t rule) {
    return ((const term *)bodies)[rule];
}

static term build(grammar *subject) {
    builder self = {subject, subject->pool, .bodies = calloc(subject->count, sizeof(term))};
    if (!self.bodies) {
        return terms_fail_memory(self.pool);
    }
    const term_owner owner = {self.bodies, body_of, .free = free, .ambiguous = true};
    if (!terms_add_owner(self.pool, &owner)) {
        return TERM_NOTHING;
    }
    for (size_t at = 0; at < subject->grouped.count;) {
        self.rule_count = 0;
        for (const size_t end = grammar_group_end(subject, at); at < end; at++) {
            if (subject->parts[subject->grouped.items[at]].called) {
                self.rules[self.rule_count++] = subject->grouped.items[at];
            }
        }
        if (self.rule_count > 0) {
            build_rules(&self);
        }
    }
    const term root = prepend_outermost(&self, subject->root, TERM_EMPTY);
    free(self.stack.items);
    for (size_t i = 0; i <= MAX_GROUP_RULES; i++) {
        free(self.ways[i].items);
    }
    return root;
}

tl_status grammar_compile(term *out, terms *pool, const char *text, size_t size, const char *name,
                          tl_error *error) {
    *out = TERM_NOTHING;
    if (size > MAX_GRAMMAR_BYTES) {
        return FAIL(error, TL_ERR_LIMIT, "%s: the grammar is longer than 4 MiB", name);
    }
    const size_t mark = bom_size(text, size);
    grammar self = {name, size > 0 ? text + mark : "", pool, .error = error};
    if (grammar_parse(&self, size - mark) && grammar_measure(&self)) {
        *out = build(&self);
        if (*out == TERM_NOTHING && terms_status(pool, error) == TL_OK) {
            grammar_fail(&self, TL_ERR_ARGUMENT, self.parts[self.root].at,
                         "no output can satisfy it: no way through root comes to an end");
        }
    }
    grammar_free(&self);
    TRY(self.status);
    const tl_status status = terms_status(pool, error);
    if (status != TL_OK) {
        error_prefix(error, "%s", name);
    }
    return status;
}
