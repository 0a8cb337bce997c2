// What the facts of a case say of sizes, properties and items, and whether they clash.
#include "base/sizes.h"
#include "guide/schema/search.h"

size_range case_sizes(const search *self) {
    size_range sizes = {0, TERM_UNBOUNDED};
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(self, NO_KEY); (form = search_next(self, &at, &it));) {
        if (form->kind == SIZE_FROM && is_negated(it)) {
            sizes.most = MIN(sizes.most, form->a - 1);
        } else if (form->kind == SIZE_FROM) {
            sizes.least = MAX(sizes.least, form->a);
        }
    }
    return sizes;
}

bool case_requires(const search *self, constant_id name) {
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(self, name); (form = search_next(self, &at, &it));) {
        if (form->kind == HAS) {
            return !is_negated(it);
        }
    }
    return false;
}

static void push_members(search *self, constant_id key) {
    logic *rules = &self->solver->logic;
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(self, key); (form = search_next(self, &at, &it));) {
        if (form->kind == MEMBER) {
            logic_push(rules, formula_child(rules, form->b) ^ (it & 1));
        } else if (form->kind == HAS && is_negated(it)) {
            logic_push(rules, NEVER);
        }
    }
}

// Facts are met from the latest, but the earliest sets the order of a value's properties.
static literal all_in_reverse(logic *self, size_t start) {
    for (size_t low = start, high = self->stack_size; low + 1 < high; low++, high--) {
        const literal swapped = self->stack[low];
        self->stack[low] = self->stack[high - 1];
        self->stack[high - 1] = swapped;
    }
    return formula_all(self, start);
}

literal case_property(search *self, constant_id name, bool hopeful) {
    logic *rules = &self->solver->logic;
    const size_t start = rules->stack_size;
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(self, NO_KEY); (form = search_next(self, &at, &it));) {
        if (form->kind == EACH && !is_negated(it) &&
            !constant_satisfies(rules, name, negated(formula_child(rules, form->a)), hopeful)) {
            logic_push(rules, formula_child(rules, form->b));
        }
    }
    push_members(self, name);
    return all_in_reverse(rules, start);
}

// Pushes what holds for all items from `position` on.
static void push_item_rules(search *self, size_t position) {
    logic *rules = &self->solver->logic;
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(self, NO_KEY); (form = search_next(self, &at, &it));) {
        if (form->kind == TALLY && is_negated(it) && form->c == 1 && form->a <= position) {
            logic_push(rules, negated(formula_child(rules, form->b)));
        }
    }
}

literal case_item(search *self, size_t position) {
    logic *rules = &self->solver->logic;
    const size_t start = rules->stack_size;
    push_item_rules(self, position);
    push_members(self, constant_of_position(rules, position));
    return all_in_reverse(rules, start);
}

static bool may_hold(search *self, literal it) {
    return search_may_hold(self->solver, it, ALL_TYPES);
}

static bool array_may_hold(search *self, size_t from, size_range sizes) {
    logic *rules = &self->solver->logic;
    unsigned distinct = 0;  // a bit for each polarity
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(self, NO_KEY); (form = search_next(self, &at, &it));) {
        distinct |= (unsigned)(form->kind == ALL_DISTINCT) << (it & 1);
        if (form->kind == TALLY && !is_negated(it)) {
            const size_t start = rules->stack_size;
            push_item_rules(self, form->a);
            logic_push(rules, formula_child(rules, form->b));
            if (!may_hold(self, formula_all(rules, start)) ||
                (uint64_t)form->a + form->c > sizes.most) {
                return false;
            }
        }
    }
    for (size_t i = from; i < self->solver->trail_size; i++) {
        const constant_id key = self->solver->trail[i].key;
        const size_t position = rules->constants[key]->size;
        if (key != NO_KEY && position < sizes.least && !may_hold(self, case_item(self, position))) {
            return false;
        }
    }
    return distinct != 3 && (sizes.least == 0 || may_hold(self, case_item(self, sizes.least - 1)));
}

// Whether some property can break `broken`, an EACH, while keeping each of the others.
static bool may_break(search *self, const formula *broken) {
    logic *rules = &self->solver->logic;
    const literal values = negated(formula_child(rules, broken->b));
    literal names = formula_child(rules, broken->a);
    literal it;
    const formula *form;
    for (uint32_t at = search_latest(self, NO_KEY); (form = search_next(self, &at, &it));) {
        if (form->kind == EACH && !is_negated(it) &&
            !may_hold(self, formula_and(rules, values, formula_child(rules, form->b)))) {
            names = formula_and(rules, names, negated(formula_child(rules, form->a)));
        }
    }
    return may_hold(self, values) && search_may_hold(self->solver, names, 1U << TYPE_STRING);
}

static bool object_may_hold(search *self, size_t from, size_range sizes) {
    solver *owner = self->solver;
    size_t required = 0;
    for (size_t i = sizes.most == TERM_UNBOUNDED ? from : self->base; i < owner->trail_size; i++) {
        const fact at = owner->trail[i];
        const formula *form = formula_of(&owner->logic, at.it);
        if (at.role == FACT_ATOM && form->kind == EACH && is_negated(at.it) &&
            (sizes.most == 0 || !may_break(self, form))) {
            return false;
        }
        if (at.key != NO_KEY && search_latest(self, at.key) == i + 1 &&
            case_requires(self, at.key) &&
            (++required > sizes.most || !may_hold(self, case_property(self, at.key, true)))) {
            return false;
        }
    }
    return true;
}

bool case_may_hold(search *self, size_t from) {
    if (self->type < TYPE_ARRAY) {
        return case_may_have_scalar(self);
    }
    if (search_latest(self, NO_KEY) > from) {
        from = self->base;  // a fact without a key bears on all the others
    }
    const size_range sizes = case_sizes(self);
    return logic_spend(&self->solver->logic, self->solver->trail_size - from) &&
           sizes.least <= sizes.most &&
           (self->type == TYPE_ARRAY ? array_may_hold : object_may_hold)(self, from, sizes);
}
