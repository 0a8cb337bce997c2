// The nulls, booleans, numbers and strings of one case, as a term.
//
// Some validators check formats and some do not, and a document must pass both. So a format is
// enforced where it is asked for, but no string is ever taken to be outside one.
#include <string.h>

#include "base/sizes.h"
#include "guide/schema/numbers.h"
#include "guide/schema/search.h"
#include "guide/term/characters.h"

enum { MAX_WRITTEN_ZEROS = 1000 };

static const decimal ONE = {.digits = "1", .count = 1};

// A formula that is read but cannot decide: gives whether the value is let through.
static bool undecided(logic *self, const formula *form, bool hopeful) {
    if (!hopeful && form->kind == UNENFORCED) {
        source_refuse(&self->source, TL_ERR_UNSUPPORTED, form->from, form->reason);
    } else if (!hopeful && !self->negated_format.at) {
        self->negated_format = form->from;
    }
    return hopeful || form->kind == UNENFORCED;
}

static size_t character_count(const constant *string) {
    size_t count = 0;
    for (size_t i = 0; i < string->size; i++) {
        count += ((uint8_t)string->text[i] & 0xC0) != 0x80;
    }
    return count;
}

static bool atom_holds(logic *self, constant_id id, const formula *form) {
    const constant *value = self->constants[id];
    switch (form->kind) {
        case AMONG:
            return formula_lists(form, id);
        case IS_INTEGER:
            return decimal_is_integer(value->number);
        case BELOW:
            return decimal_compare(value->number, self->constants[form->a]->number) < (int)form->b;
        case MULTIPLE:
            return term_and(self->pool, numbers_equal(self->pool, value->number), form->a) !=
                   TERM_NOTHING;
        case SIZE_FROM:
            return character_count(value) >= form->a;
        default:
            value = constant_spelling(self, id);
            return term_matches(self->pool, form->a, value->spelling, value->spelling_size);
    }
}

static bool satisfies_one_of(logic *self, constant_id value, literal it, bool hopeful) {
    const formula *one = formula_of(self, it);
    size_t holding = 0;
    size_t not_failing = 0;
    size_t surely = 0;
    for (size_t i = 0; i < one->count; i++) {
        const bool holds = constant_satisfies(self, value, one->list[i], hopeful);
        const bool fails = constant_satisfies(self, value, negated(one->list[i]), hopeful);
        holding += holds;
        not_failing += !fails;
        surely += holds && !fails;
    }
    if (is_negated(it)) {
        return not_failing == 0 || holding > 1;
    }
    return not_failing == 0 ? holding > 0 : not_failing == 1 && surely == 1;
}

bool constant_satisfies(logic *self, constant_id value, literal it, bool hopeful) {
    const value_type type = self->constants[value]->type;
    const formula *form = formula_of(self, it);
    const bool negative = is_negated(it);
    if (!logic_spend(self, 1) || !allows_type(self, it, type) ||
        !allows_type(self, negated(it), type)) {
        return allows_type(self, it, type);
    }
    if (form->kind == ALL_OF) {
        for (size_t i = 0; i < form->count; i++) {
            if (constant_satisfies(self, value, form->list[i] ^ negative, hopeful) == negative) {
                return negative;
            }
        }
        return !negative;
    }
    if (form->kind == ONE_OF) {
        return satisfies_one_of(self, value, it, hopeful);
    }
    if (form->kind == UNENFORCED) {
        return undecided(self, form, hopeful);
    }
    const bool holds = atom_holds(self, value, form);
    if (form->kind == IN_FORMAT && !holds && (negative || hopeful)) {
        return undecided(self, form, hopeful);
    }
    // In draft 4 a whole number that is written with a point is no integer.
    return holds != negative || (form->kind == IS_INTEGER && form->a && negative && hopeful);
}

typedef struct scalar_case {
    search *search;
    logic *logic;
    bool hopeful;
    bool one_spelling;
    bool integer;
    const uint32_t *candidates;  // the shortest list that has all its values, or NULL
    size_t candidate_count;
} scalar_case;

static scalar_case scalar_case_of(search *from, bool hopeful, bool one_spelling) {
    static const uint32_t WORDS[] = {CONSTANT_NULL, CONSTANT_FALSE, CONSTANT_TRUE};
    scalar_case made = {from, &from->solver->logic, hopeful, .one_spelling = one_spelling};
    if (from->type <= TYPE_BOOLEAN) {
        made.candidates = WORDS;
        made.candidate_count = COUNT_OF(WORDS);
    }
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(from, NO_KEY); (form = search_next(from, &at, &it));) {
        made.integer |= form->kind == IS_INTEGER && !is_negated(it);
        if (form->kind == AMONG && !is_negated(it) &&
            (!made.candidates || form->count < made.candidate_count)) {
            made.candidates = form->list;
            made.candidate_count = form->count;
        }
    }
    return made;
}

static bool admits(const scalar_case *self, constant_id value) {
    bool admitted = self->logic->constants[value]->type == self->search->type;
    literal it;
    uint32_t at = search_latest(self->search, NO_KEY);
    while (admitted && search_next(self->search, &at, &it)) {
        admitted = constant_satisfies(self->logic, value, it, self->hopeful);
    }
    return admitted;
}

static term number_term(const scalar_case *self, const constant *value) {
    terms *pool = self->logic->pool;
    const decimal *number = value->number;
    const bool bare = self->integer || self->one_spelling || !value->pointed;
    if (bare && decimal_is_integer(number) && number->exponent <= MAX_WRITTEN_ZEROS) {
        const uint32_t zeros = number->count == 0 ? 1 : (uint32_t)number->exponent;
        const term tail = term_repeat(pool, term_text(pool, "0"), zeros, zeros);
        const term digits = term_prefix(pool, number->digits, number->count, tail);
        return term_prefix(pool, "-", number->negative, digits);
    }
    const term spellings = numbers_equal(pool, number);
    return bare ? term_and(pool, spellings, numbers_shortest(pool)) : spellings;
}

static term constant_term(const scalar_case *self, constant_id id, bool to_exclude) {
    terms *pool = self->logic->pool;
    const constant *value = self->logic->constants[id];
    if (value->type == TYPE_NUMBER) {
        return to_exclude ? numbers_equal(pool, value->number) : number_term(self, value);
    }
    if (value->type != TYPE_STRING) {
        return term_text(pool, value->text);
    }
    value = constant_spelling(self->logic, id);
    return term_prefix(pool, value->spelling, value->spelling_size, TERM_EMPTY);
}

// The terms that an open case is built from. What it must avoid is on the stack.
typedef struct limits {
    term kept;
    bool narrowed;  // `kept` is set
} limits;

static void keep(const scalar_case *self, limits *so_far, term kept) {
    so_far->kept = so_far->narrowed ? term_and(self->logic->pool, so_far->kept, kept) : kept;
    so_far->narrowed = true;
}

static void apply(const scalar_case *self, limits *so_far, const formula *form, bool negative) {
    logic *rules = self->logic;
    const term listed = form->kind == MULTIPLE && self->integer ? form->b : form->a;
    term whole = TERM_NOTHING;
    if (form->kind == UNENFORCED || (form->kind == IN_FORMAT && (negative || self->hopeful))) {
        if (!undecided(rules, form, self->hopeful)) {
            keep(self, so_far, TERM_NOTHING);
        }
    } else if (form->kind == AMONG) {
        for (size_t i = 0; i < form->count && logic_spend(rules, 4); i++) {
            if (rules->constants[form->list[i]]->type == self->search->type) {
                logic_push(rules, constant_term(self, form->list[i], true));
            }
        }
    } else if (form->kind == BELOW) {
        const decimal *bound = rules->constants[form->a]->number;
        keep(self, so_far,
             negative ? numbers_above(rules->pool, bound, !form->b)
                      : numbers_below(rules->pool, bound, form->b));
    } else if (form->kind == IS_INTEGER) {
        if (negative && !(form->a && self->hopeful) &&
            numbers_multiple(&whole, rules->pool, &ONE)) {
            logic_push(rules, whole);
        }
    } else if (form->kind != SIZE_FROM && negative) {
        logic_push(rules, listed);
    } else if (form->kind != SIZE_FROM) {
        keep(self, so_far, listed);
    }
}

// `*last` gets the keyword that was applied last.
static term combine_limits(const scalar_case *self, origin *last) {
    logic *rules = self->logic;
    terms *pool = rules->pool;
    const bool strings = self->search->type == TYPE_STRING;
    const size_range sizes = case_sizes(self->search);
    limits so_far = {0};
    if (!strings && (self->integer || self->one_spelling)) {
        keep(self, &so_far, self->integer ? numbers_integer(pool) : numbers_shortest(pool));
    }
    const size_t start = rules->stack_size;
    literal it;
    const formula *form;
    uint32_t at = search_latest(self->search, NO_KEY);
    while ((form = search_next(self->search, &at, &it))) {
        apply(self, &so_far, form, is_negated(it));
        logic_check_pool(rules, form->from);
        *last = form->from;
    }
    const term avoided = logic_pop_union(rules, start);
    const bool plain = !so_far.narrowed && avoided == TERM_NOTHING;
    if (!strings) {
        return plain
                   ? numbers_any(pool)
                   : term_minus(pool, so_far.narrowed ? so_far.kept : numbers_plain(pool), avoided);
    }
    const term character = plain && !self->one_spelling ? term_any_json_spelling(pool)
                                                        : term_any_character(pool, SPELLING_JSON);
    const term sized = term_repeat(pool, character, sizes.least, sizes.most);
    if (plain) {
        return sized;
    }
    const term any = term_repeat(pool, character, 0, TERM_UNBOUNDED);
    const term allowed = term_minus(pool, so_far.narrowed ? so_far.kept : any, avoided);
    return sized == any ? allowed : term_and(pool, allowed, sized);
}

static term open_scalars(const scalar_case *self) {
    origin last = self->logic->current;
    const term found = combine_limits(self, &last);
    logic_check_pool(self->logic, last);
    return found;
}

bool case_may_have_scalar(search *self) {
    const scalar_case facts = scalar_case_of(self, true, false);
    for (size_t i = 0; i < facts.candidate_count; i++) {
        if (admits(&facts, facts.candidates[i])) {
            return true;
        }
    }
    return !facts.candidates && logic_spend(facts.logic, 20) &&
           open_scalars(&facts) != TERM_NOTHING;
}

term case_scalars(search *self, bool one_spelling) {
    const scalar_case facts = scalar_case_of(self, false, one_spelling);
    const size_t start = facts.logic->stack_size;
    for (size_t i = 0; i < facts.candidate_count; i++) {
        if (admits(&facts, facts.candidates[i])) {
            logic_push(facts.logic, constant_term(&facts, facts.candidates[i], false));
        }
    }
    return facts.candidates ? logic_pop_union(facts.logic, start) : open_scalars(&facts);
}
