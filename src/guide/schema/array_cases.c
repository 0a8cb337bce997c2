// The array shape of one case.
#include "base/sizes.h"
#include "guide/schema/cases.h"

typedef struct counted {
    uint32_t from;
    literal items;
} counted;

typedef struct array_case {
    normalizer *owner;
    search *facts;
    logic *logic;
    array_shape shape;
    counted counted[MAX_TALLIES];
    origin tallied;  // the last keyword that made a tally
    const formula *distinct;
    const formula *repeated;
} array_case;

static void add_tally(array_case *self, const formula *form, bool upper) {
    const counted made = {form->a, formula_child(self->logic, form->b)};
    array_shape *shape = &self->shape;
    size_t i = 0;
    while (i < shape->tally_count &&
           (self->counted[i].from != made.from || self->counted[i].items != made.items)) {
        i++;
    }
    if (i == MAX_TALLIES) {
        source_refuse(&self->logic->source, TL_ERR_LIMIT, form->from,
                      "with more than 4 kinds of item to count in one array");
        return;
    }
    if (i == shape->tally_count) {
        self->counted[i] = made;
        shape->tallies[shape->tally_count++] = (tally){0, TERM_UNBOUNDED};
    }
    if (upper) {
        shape->tallies[i].most = MIN(shape->tallies[i].most, form->c - 1);
    } else {
        shape->tallies[i].least = MAX(shape->tallies[i].least, form->c);
    }
    self->tallied = form->from;
}

static void read_facts(array_case *self) {
    const solver *state = self->facts->solver;
    array_shape *shape = &self->shape;
    for (size_t i = self->facts->base; i < state->trail_size; i++) {
        const fact *at = &state->trail[i];
        const formula *form = formula_of(self->logic, at->it);
        if (at->role != FACT_ATOM) {
            continue;
        }
        if (form->kind == MEMBER) {
            const uint32_t position = (uint32_t)self->logic->constants[form->a]->size;
            shape->prefix_count = MAX(shape->prefix_count, position + 1);
        } else if (form->kind == TALLY) {
            shape->prefix_count = MAX(shape->prefix_count, form->a);
            if (!is_negated(at->it) || (form->c > 1 && form->c <= shape->most)) {
                add_tally(self, form, is_negated(at->it));
            }
        } else if (form->kind == ALL_DISTINCT) {
            *(is_negated(at->it) ? &self->repeated : &self->distinct) = form;
        } else if (form->kind == UNENFORCED) {
            source_refuse(&self->logic->source, TL_ERR_UNSUPPORTED, form->from, form->reason);
        }
    }
}

// False if the tallies cannot be met.
static bool check_tallies(array_case *self) {
    array_shape *shape = &self->shape;
    uint64_t states = 1;
    for (size_t i = 0; i < shape->tally_count; i++) {
        const tally it = shape->tallies[i];
        if (it.least > MIN(it.most, shape->most)) {
            return false;
        }
        states *= 1 + MIN(it.most == TERM_UNBOUNDED ? it.least : it.most, MAX_TALLY_STATES);
    }
    const bool long_start = MAX(shape->least, shape->prefix_count) > MAX_TALLIED_LEAST;
    if (shape->tally_count > 0 && (states > MAX_TALLY_STATES || long_start)) {
        source_refuse(&self->logic->source, TL_ERR_LIMIT, self->tallied,
                      long_start ? "on an array that must have more than 1,000 items"
                                 : "with more than 256 combinations of counts");
        shape->tally_count = 0;
    }
    return true;
}

static void check_distinct(array_case *self) {
    array_shape *shape = &self->shape;
    const unsigned containers = 1U << TYPE_ARRAY | 1U << TYPE_OBJECT;
    const char *reason = NULL;
    if (shape->prefix_count > 0 || shape->tally_count > 0) {
        reason = "together with a list of item schemas or \"contains\"";
    } else if (search_may_hold(self->facts->solver, case_item(self->facts, 0), containers)) {
        reason = "on items that may be arrays or objects";
    } else if (shape->least > MAX_DISTINCT_LEAST) {
        reason = "on an array that must have more than 256 items";
    }
    if (reason) {
        source_refuse(&self->logic->source, TL_ERR_UNSUPPORTED, self->distinct->from, reason);
    }
    shape->unique = !reason;
}

static choice_list choices_at(array_case *self, uint32_t position) {
    const array_shape *shape = &self->shape;
    choice found[1 << MAX_TALLIES];
    size_t count = 0;
    const literal any = position < shape->most ? case_item(self->facts, position) : NEVER;
    for (uint32_t counts = 0; counts < 1U << shape->tally_count; counts++) {
        const size_t start = self->logic->stack_size;
        logic_push(self->logic, any);
        for (size_t i = 0; i < shape->tally_count; i++) {
            const literal items = position < self->counted[i].from ? NEVER : self->counted[i].items;
            if (counts >> i & 1 || shape->tallies[i].most != TERM_UNBOUNDED) {
                logic_push(self->logic, counts >> i & 1 ? items : negated(items));
            }
        }
        const literal values = formula_all(self->logic, start);
        if (values != NEVER &&
            (shape->tally_count == 0 || search_may_hold(self->facts->solver, values, ALL_TYPES))) {
            found[count++] = (choice){normalizer_set(self->owner, values, shape->unique), counts};
        }
    }
    return (choice_list){normalizer_keep(self->owner, found, count, sizeof *found), count};
}

void visit_array_case(search *facts) {
    normalizer *owner = facts->context;
    const size_range sizes = case_sizes(facts);
    array_case self = {owner, facts, &owner->solver.logic, .shape.least = sizes.least,
                       .shape.most = sizes.most};
    array_shape *shape = &self.shape;
    read_facts(&self);
    for (uint32_t i = 0; i <= shape->prefix_count && i < shape->most; i++) {
        shape->most = case_item(facts, i) == NEVER ? i : shape->most;
    }
    shape->prefix_count = MIN(shape->prefix_count, shape->most);
    if (shape->least > shape->most || (self.repeated && shape->most < 2) || !check_tallies(&self) ||
        !search_count(facts)) {
        return;
    }
    if (self.repeated) {
        source_refuse(&self.logic->source, TL_ERR_UNSUPPORTED, self.repeated->from,
                      "where it must fail, as under \"not\", \"if\" or \"oneOf\"");
    }
    if (self.distinct && shape->most > 1) {
        check_distinct(&self);
    }
    choice_list *prefix =
        arena_allocate(&owner->graph->memory, shape->prefix_count + 1, sizeof *prefix);
    const bool room =
        prefix && RESERVE(owner->arrays, owner->array_capacity, owner->array_count + 1);
    if (source_allocated(&self.logic->source, room) && prefix) {
        for (uint32_t i = 0; i < shape->prefix_count; i++) {
            prefix[i] = choices_at(&self, i);
        }
        shape->prefix = prefix;
        shape->rest = choices_at(&self, shape->prefix_count);
        owner->arrays[owner->array_count++] = *shape;
    }
}
