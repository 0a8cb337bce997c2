// The facts of the case at hand, and what follows from a literal without a choice.
#include "base/sizes.h"
#include "guide/schema/search.h"

bool trail_has(const search *self, literal it) {
    const logic *rules = &self->solver->logic;
    return !allows_type(rules, negated(it), self->type) || memo_of(rules, it)->assumed > self->base;
}

bool trail_add(search *self, literal it, fact_role role) {
    solver *owner = self->solver;
    logic *rules = &owner->logic;
    source_allocated(&rules->source,
                     RESERVE(owner->trail, owner->trail_capacity, owner->trail_size + 1));
    if (!logic_spend(rules, 1)) {
        return false;
    }
    const formula *form = formula_of(rules, it);
    fact *made = &owner->trail[owner->trail_size++];
    *made = (fact){it, role, .assumed_before = memo_of(rules, it)->assumed};
    if (role != FACT_RIVAL) {
        memo_of(rules, it)->assumed = (uint32_t)owner->trail_size;
    }
    if (role == FACT_ATOM) {
        made->key = form->kind == HAS || form->kind == MEMBER ? form->a : NO_KEY;
        made->earlier = rules->constants[made->key]->latest;
        rules->constants[made->key]->latest = (uint32_t)owner->trail_size;
    }
    return true;
}

void trail_undo(solver *self, size_t size) {
    while (self->trail_size > size) {
        const fact *last = &self->trail[--self->trail_size];
        memo_of(&self->logic, last->it)->assumed = last->assumed_before;
        if (last->role == FACT_ATOM) {
            self->logic.constants[last->key]->latest = last->earlier;
        }
    }
}

// The negation of an ALL_OF, which is no choice if at most one member can fail.
static bool assume_some_fails(search *self, literal it, const formula *all) {
    literal only = NEVER;
    size_t open = 0;
    logic_spend(&self->solver->logic, all->count / 4);
    for (size_t i = 0; i < all->count; i++) {
        if (trail_has(self, negated(all->list[i]))) {
            return true;
        }
        if (!trail_has(self, all->list[i])) {
            only = negated(all->list[i]);
            open++;
        }
    }
    if (open > 1) {
        return trail_add(self, it, FACT_CHOICE);
    }
    return trail_add(self, it, FACT_EXPANDED) && trail_assume(self, only);
}

static literal presence_of(logic *rules, const formula *member) {
    if (member->type == TYPE_OBJECT) {
        return formula_atom(rules, HAS, TYPE_OBJECT, member->a, 0, 0);
    }
    return formula_size_from(rules, TYPE_ARRAY, rules->constants[member->a]->size + 1);
}

bool trail_assume(search *self, literal it) {
    if (trail_has(self, it) || trail_has(self, negated(it))) {
        return trail_has(self, it);
    }
    logic *rules = &self->solver->logic;
    const formula *form = formula_of(rules, it);
    if (form->kind == ALL_OF && is_negated(it)) {
        return assume_some_fails(self, it, form);
    }
    if (form->kind == ALL_OF) {
        bool holds = trail_add(self, it, FACT_EXPANDED);
        for (size_t i = 0; holds && i < form->count; i++) {
            holds = trail_assume(self, form->list[i]);
        }
        return holds;
    }
    if (!trail_add(self, it, form->kind == ONE_OF ? FACT_CHOICE : FACT_ATOM)) {
        return false;
    }
    if (form->kind == MEMBER && is_negated(it)) {
        return trail_assume(self, presence_of(rules, form));
    }
    return form->kind != UNEVALUATED || !self->visit || trail_assume(self, form->c);
}

// The EACH or negated TALLY that an UNEVALUATED comes to.
static literal restate(search *self, const formula *unevaluated) {
    logic *rules = &self->solver->logic;
    const size_t start = rules->stack_size;
    uint32_t leading = 0;
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(self, NO_KEY); (form = search_next(self, &at, &it));) {
        if (form->kind == EVALUATED && form->a == unevaluated->a && !is_negated(it)) {
            logic_push(rules, formula_child(rules, form->b));
            leading = MAX(leading, form->c);
        }
    }
    const literal left = negated(formula_any(rules, start));
    const literal rest = formula_child(rules, unevaluated->b);
    const origin outer = rules->current;
    rules->current = unevaluated->from;
    literal restated;
    if (self->type == TYPE_OBJECT) {
        restated = formula_atom(rules, EACH, TYPE_OBJECT, left, rest, 0);
    } else {
        const literal wrong = formula_and(rules, left, negated(rest));
        restated = negated(formula_atom(rules, TALLY, TYPE_ARRAY, leading, wrong, 1));
    }
    rules->current = outer;
    return restated;
}

bool trail_settle_unevaluated(search *self) {
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(self, NO_KEY); (form = search_next(self, &at, &it));) {
        if (form->kind == UNEVALUATED && !trail_assume(self, restate(self, form) ^ (it & 1))) {
            return false;
        }
    }
    return true;
}

static void push_key(logic *rules, constant_id key) {
    if (key != NO_KEY && rules->constants[key]->stamp != rules->stamp) {
        rules->constants[key]->stamp = rules->stamp;
        logic_push(rules, key);
    }
}

// A branch's keys go where its choice stands.
static void push_listed_keys(solver *self, size_t start, size_t end) {
    for (size_t i = start; i < end; i++) {
        const fact *at = &self->trail[i];
        if (at->role == FACT_CHOICE) {
            push_listed_keys(self, at->start, at->end);
        } else if (!is_negated(at->it) && formula_of(&self->logic, at->it)->kind == MEMBER) {
            push_key(&self->logic, at->key);
        }
    }
}

void search_push_keys(search *self) {
    solver *owner = self->solver;
    owner->logic.stamp++;
    push_listed_keys(owner, self->base, self->root_end);
    for (size_t i = self->base; i < owner->trail_size; i++) {
        push_key(&owner->logic, owner->trail[i].key);
    }
}
