// Makes the choices of anyOf, oneOf, negations and conditions, and skips those that are settled.
#include "guide/schema/search.h"

#include "base/sizes.h"

enum {
    MAX_CHOICE_DEPTH = 1000,
    MAX_PROBE_DEPTH = 24,
    PROBE_TRIES = 2000,
    SEARCH_TRIES = 200000,
};

// How far along the trail each kind of work has come.
typedef struct progress {
    size_t choices;
    size_t rivals;
    size_t checked;
} progress;

static void explore(search *self, progress done);

static bool goes_on(const search *self) {
    return !self->stopped && logic_ok(&self->solver->logic);
}

static void stop(search *self) {
    self->stopped = true;
    for (size_t i = self->base; self->visit && i < self->solver->trail_size; i++) {
        const fact *at = &self->solver->trail[i];
        if (at->role == FACT_CHOICE && at->end > at->start) {
            self->blamed = formula_of(&self->solver->logic, at->it)->from;
            break;
        }
    }
}

bool search_count(search *self) {
    if (self->cases_left == 0) {
        stop(self);
    } else {
        self->cases_left--;
    }
    return goes_on(self);
}

// Whether `it` may hold together with the facts from `base`, whose own choices are left open.
static bool probe(solver *self, value_type type, size_t base, literal it) {
    const size_t start = self->trail_size;
    search trial = {self, type, base, .most_choices = UINT32_MAX, .tries_left = PROBE_TRIES};
    self->probe_depth++;
    if (trail_assume(&trial, it)) {
        explore(&trial, (progress){start, start, start});
    }
    self->probe_depth--;
    trail_undo(self, start);
    return trial.stopped;
}

bool search_may_hold(solver *self, literal it, unsigned types) {
    literal_memo *memo = memo_of(&self->logic, it);
    types &= types_allowed(&self->logic, it) & ~(unsigned)memo->disproved;
    const unsigned hoped = memo->probed | ~types_allowed(&self->logic, negated(it));
    if (types == 0 || types & hoped || self->probe_depth >= MAX_PROBE_DEPTH) {
        return types != 0;
    }
    for (value_type type = 0; type < TYPE_COUNT; type++) {
        if (types >> type & 1) {
            memo->probed |= (uint8_t)(1U << type);  // so a probe that comes back to it is hopeful
            if (probe(self, type, self->trail_size, it)) {
                return true;
            }
            memo->disproved |= (uint8_t)(1U << type);
        }
    }
    return false;
}

// Goes on from the branch of the choice at `index`, whose facts start at `start`, and undoes it.
static void take(search *self, size_t index, size_t start, bool consistent, progress done) {
    solver *owner = self->solver;
    if (self->tries_left == 0 || owner->depth >= MAX_CHOICE_DEPTH) {
        stop(self);
    } else if (self->tries_left--, consistent) {
        owner->trail[index].start = (uint32_t)start;
        owner->trail[index].end = (uint32_t)owner->trail_size;
        owner->depth++;
        self->choices++;
        explore(self, done);
        self->choices--;
        owner->depth--;
        owner->trail[index].end = 0;
    }
    trail_undo(owner, start);
}

static void choose_failing(search *self, size_t index, const formula *all, progress done) {
    const size_t start = self->solver->trail_size;
    for (size_t i = 0; i < all->count && goes_on(self); i++) {
        take(self, index, start, trail_assume(self, negated(all->list[i])), done);
    }
}

static void choose_one(search *self, size_t index, const formula *one, progress done) {
    const size_t start = self->solver->trail_size;
    const bool apart = branches_are_tagged(self, one);
    for (size_t i = 0; i < one->count && goes_on(self); i++) {
        bool consistent = trail_assume(self, one->list[i]);
        for (size_t j = 0; consistent && !apart && j < one->count; j++) {
            const literal fails = negated(one->list[j]);
            if (j != i && !trail_has(self, fails)) {
                consistent = !trail_has(self, one->list[j]) &&
                             (!self->visit || trail_add(self, fails, FACT_RIVAL));
            }
        }
        take(self, index, start, consistent, done);
    }
}

static void choose_none_or_two(search *self, size_t index, const formula *one, progress done) {
    const size_t start = self->solver->trail_size;
    const bool apart = branches_are_tagged(self, one);
    bool consistent = true;
    for (size_t i = 0; consistent && i < one->count; i++) {
        consistent = trail_assume(self, negated(one->list[i]));
    }
    take(self, index, start, consistent, done);
    for (size_t i = 0; !apart && i < one->count; i++) {
        for (size_t j = i + 1; j < one->count && goes_on(self); j++) {
            consistent = trail_assume(self, one->list[i]) && trail_assume(self, one->list[j]);
            take(self, index, start, consistent, done);
        }
    }
}

static literal way_to_fail(search *self, literal rival) {
    const constant_id name = self->sparing ? branch_own_name(self, negated(rival)) : NO_KEY;
    return name == NO_KEY
               ? rival
               : negated(formula_atom(&self->solver->logic, HAS, TYPE_OBJECT, name, 0, 0));
}

static void choose(search *self, size_t index, progress done) {
    const fact open = self->solver->trail[index];
    const formula *form = formula_of(&self->solver->logic, open.it);
    if (form->count > self->widest) {
        self->cases_left += 2 * (form->count - self->widest);
        self->widest = form->count;
    }
    if (open.role == FACT_RIVAL) {
        const size_t start = self->solver->trail_size;
        take(self, index, start, trail_assume(self, way_to_fail(self, open.it)), done);
    } else if (form->kind == ALL_OF) {
        choose_failing(self, index, form, done);
    } else {
        (is_negated(open.it) ? choose_none_or_two : choose_one)(self, index, form, done);
    }
}

// Whether the other facts imply the one at `index`.
static bool is_settled(search *self, size_t index) {
    solver *owner = self->solver;
    const fact open = owner->trail[index];
    const formula *form = formula_of(&owner->logic, open.it);
    if (open.role == FACT_CHOICE && form->kind == ALL_OF) {
        for (size_t i = 0; i < form->count; i++) {
            if (trail_has(self, negated(form->list[i]))) {
                return true;
            }
        }
    }
    if (!self->visit || (open.role == FACT_CHOICE && !is_negated(open.it))) {
        return false;
    }
    literal_memo *memo = memo_of(&owner->logic, open.it);
    const uint32_t assumed = memo->assumed;
    memo->assumed = open.role == FACT_CHOICE ? 0 : assumed;
    const bool settled = !probe(owner, self->type, self->base, negated(open.it));
    memo->assumed = assumed;
    return settled;
}

static bool find_next(const solver *self, size_t *cursor, fact_role role, size_t *index) {
    while (*cursor < self->trail_size) {
        *index = (*cursor)++;
        if (self->trail[*index].role == role) {
            return true;
        }
    }
    return false;
}

static void explore(search *self, progress done) {
    solver *owner = self->solver;
    size_t index;
    bool open = true;
    while (open && goes_on(self)) {
        open = find_next(owner, &done.choices, FACT_CHOICE, &index) ||
               find_next(owner, &done.rivals, FACT_RIVAL, &index);
        // The one case of a schema without choices is not worth a check.
        if ((open || !self->visit || self->choices > 0) && done.checked < owner->trail_size) {
            if (!case_may_hold(self, done.checked)) {
                return;
            }
            done.checked = owner->trail_size;
        }
        if (open && !is_settled(self, index)) {
            if (self->choices < self->most_choices) {
                choose(self, index, done);
                return;
            }
            source_refuse(&owner->logic.source, TL_ERR_LIMIT,
                          formula_of(&owner->logic, owner->trail[index].it)->from,
                          "as it makes too many cases");
        }
    }
    if (!self->visit) {
        self->stopped = true;
    } else if (goes_on(self)) {
        const size_t end = owner->trail_size;
        if (trail_settle_unevaluated(self)) {
            self->visit(self);
        }
        trail_undo(owner, end);
    }
}

void search_run(search *self, literal it) {
    self->base = self->solver->trail_size;
    self->cases_left = MAX_CASES;
    self->tries_left = SEARCH_TRIES;
    self->blamed = formula_of(&self->solver->logic, it)->from;
    if (trail_assume(self, it)) {
        self->root_end = self->solver->trail_size;
        explore(self, (progress){self->base, self->base, self->base});
    }
    trail_undo(self->solver, self->base);
}
