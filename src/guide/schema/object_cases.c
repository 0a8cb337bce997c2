// The object shapes of one case. There are several if some property must break a rule, as under a
// negated additionalProperties: it may be any of the named ones, or another.
#include "base/sizes.h"
#include "guide/schema/cases.h"

enum { MAX_NAME_CLASSES = 256 };

typedef struct slot {
    constant_id name;
    literal values;
    bool required;
} slot;

// For a rule, each property with such a name has such a value. For a demand, at least one.
typedef struct clause {
    literal names;
    literal values;
    origin from;
} clause;

typedef struct object_case {
    normalizer *owner;
    search *facts;
    logic *logic;
    size_range sizes;
    origin least_from;
    slot *slots;
    size_t slot_count;
    literal unnamed;
    clause *rules;
    size_t rule_count;
    clause *demands;
    size_t demand_count;
    const clause *left[MAX_DEMANDS];  // to the unnamed properties
    uint32_t left_count;
    bool waived;  // one of those was refused, so none of them is enforced
    extra_class *extras;
    size_t extra_count;
    size_t extra_capacity;
    size_t class_count;
    property *properties;
} object_case;

static bool may_hold(const object_case *self, literal values) {
    return search_may_hold(self->facts->solver, values, ALL_TYPES);
}

// Adds a class for each set of the demands in `selected` that its values can meet.
static void add_class(object_case *self, term names, literal values, uint32_t selected) {
    for (uint32_t counts = 0; counts <= selected; counts++) {
        literal meeting = counts & ~selected ? NEVER : values;
        const clause *last = NULL;
        for (uint32_t i = 0; i < self->left_count; i++) {
            if (counts >> i & 1) {
                last = self->left[i];
                meeting = formula_and(self->logic, meeting, last->values);
            }
        }
        if (last && !may_hold(self, meeting)) {
            continue;
        }
        if (last && term_is_finite(self->logic->pool, names)) {
            source_refuse(&self->logic->source, TL_ERR_UNSUPPORTED, last->from,
                          "where it must fail for one of a few names that \"properties\" lacks");
            self->waived = true;
        } else if (source_allocated(
                       &self->logic->source,
                       RESERVE(self->extras, self->extra_capacity, self->extra_count + 1))) {
            const choice value = {normalizer_set(self->owner, meeting, false), counts};
            self->extras[self->extra_count++] = (extra_class){names, value};
        }
    }
}

// Splits `names` by the rules, then by the demands, from number `index` on.
static void split_names(object_case *self, size_t index, literal names, literal values,
                        uint32_t selected) {
    logic *rules = self->logic;
    if (values == NEVER || !logic_spend(rules, 10) || self->class_count > MAX_NAME_CLASSES ||
        (index > 0 && !search_may_hold(self->facts->solver, names, 1U << TYPE_STRING))) {
        return;
    }
    if (index == self->rule_count + self->left_count) {
        const term strings = normalizer_names(self->owner, names);
        if (strings != TERM_NOTHING && ++self->class_count <= MAX_NAME_CLASSES) {
            add_class(self, strings, values, selected);
        }
        return;
    }
    const bool is_rule = index < self->rule_count;
    const clause *by = is_rule ? &self->rules[index] : self->left[index - self->rule_count];
    split_names(self, index + 1, formula_and(rules, names, by->names),
                is_rule ? formula_and(rules, values, by->values) : values,
                is_rule ? selected : selected | 1U << (index - self->rule_count));
    split_names(self, index + 1, formula_and(rules, names, negated(by->names)), values, selected);
}

// False if the unnamed properties cannot meet the demands left to them.
static bool find_extras(object_case *self, size_t required) {
    self->waived = false;
    self->extra_count = 0;
    self->class_count = 0;
    if (required < self->sizes.most) {
        split_names(self, 0, self->unnamed, ALWAYS, 0);
    }
    if (self->class_count > MAX_NAME_CLASSES) {
        const clause *blamed = self->rule_count > 0 ? self->rules : self->left[0];
        source_refuse(&self->logic->source, TL_ERR_LIMIT, blamed->from,
                      "as patterns split the names into more than 256 classes");
        self->extra_count = 0;
        add_class(self, normalizer_names(self->owner, self->unnamed), ALWAYS,
                  (1U << self->left_count) - 1);
    }
    if (self->waived) {
        self->left_count = 0;
        return find_extras(self, required);
    }
    uint32_t met = 0;
    for (size_t i = 0; i < self->extra_count; i++) {
        met |= self->extras[i].value.counts;
    }
    return met == (1U << self->left_count) - 1;
}

static void add_shape(object_case *self) {
    normalizer *owner = self->owner;
    size_t required = 0;
    for (size_t i = 0; i < self->slot_count; i++) {
        required += self->slots[i].required;
    }
    if (required > self->sizes.most || !find_extras(self, required) || !search_count(self->facts) ||
        !logic_spend(self->logic, 16 * self->slot_count)) {
        return;
    }
    object_shape shape = {.least = self->sizes.least, .most = self->sizes.most};
    for (size_t i = 0; i < self->slot_count; i++) {
        const slot *it = &self->slots[i];
        if (it->values != NEVER) {
            const constant *name = constant_spelling(self->logic, it->name);
            const char *kept = normalizer_keep(owner, name->spelling, name->spelling_size + 1, 1);
            self->properties[shape.property_count++] = (property){
                kept, name->spelling_size, normalizer_set(owner, it->values, false), it->required};
        }
    }
    if (self->extra_count > 0 && shape.least > shape.property_count + MAX_DISTINCT_LEAST) {
        source_refuse(&self->logic->source, TL_ERR_LIMIT, self->least_from,
                      "for more than 256 properties beyond the named ones");
        shape.least = 0;
    }
    shape.properties =
        normalizer_keep(owner, self->properties, shape.property_count, sizeof(property));
    shape.extras = normalizer_keep(owner, self->extras, self->extra_count, sizeof(extra_class));
    shape.extra_count = (uint32_t)self->extra_count;
    shape.demand_count = self->left_count;
    if (source_allocated(&self->logic->source, RESERVE(owner->objects, owner->object_capacity,
                                                       owner->object_count + 1))) {
        owner->objects[owner->object_count++] = shape;
    }
}

// What the slot must hold to meet the demand, or NEVER.
static literal meeting(object_case *self, const slot *it, const clause *demand) {
    if (!constant_satisfies(self->logic, it->name, demand->names, false)) {
        return NEVER;
    }
    const literal values = formula_and(self->logic, it->values, demand->values);
    return may_hold(self, values) ? values : NEVER;
}

static bool is_met(object_case *self, const clause *demand) {
    for (size_t i = 0; i < self->slot_count; i++) {
        const slot *it = &self->slots[i];
        if (it->required && meeting(self, it, demand) != NEVER &&
            !may_hold(self, formula_and(self->logic, it->values, negated(demand->values)))) {
            return true;
        }
    }
    return false;
}

// Tries each way to meet the demands from number `index` on.
static void meet_demands(object_case *self, size_t index) {
    while (index < self->demand_count && is_met(self, &self->demands[index])) {
        index++;
    }
    if (self->facts->stopped || !logic_spend(self->logic, 1 + self->slot_count)) {
        return;
    }
    if (index == self->demand_count) {
        const uint32_t left_count = self->left_count;
        add_shape(self);
        self->left_count = left_count;
        return;
    }
    const clause *demand = &self->demands[index];
    for (size_t i = 0; i < self->slot_count; i++) {
        const slot before = self->slots[i];
        const literal values = meeting(self, &before, demand);
        if (values != NEVER) {
            self->slots[i] = (slot){before.name, values, true};
            meet_demands(self, index + 1);
            self->slots[i] = before;
        }
    }
    literal names = formula_and(self->logic, self->unnamed, demand->names);
    for (size_t i = 0; i < self->rule_count; i++) {
        if (self->rules[i].values == NEVER) {
            names = formula_and(self->logic, names, negated(self->rules[i].names));
        }
    }
    if (!search_may_hold(self->facts->solver, names, 1U << TYPE_STRING)) {
        return;
    }
    if (self->left_count == MAX_DEMANDS) {
        source_refuse(&self->logic->source, TL_ERR_LIMIT, demand->from,
                      "where more than 4 such keywords must fail for one object");
        meet_demands(self, index + 1);
        return;
    }
    self->left[self->left_count++] = demand;
    meet_demands(self, index + 1);
    self->left_count--;
}

static void read_clauses(object_case *self) {
    logic *rules = self->logic;
    literal it;
    const formula *form;
    uint32_t at = search_latest(self->facts, NO_KEY);
    while ((form = search_next(self->facts, &at, &it))) {
        if (form->kind == EACH) {
            const clause made = {formula_child(rules, form->a),
                                 formula_child(rules, form->b) ^ (it & 1), form->from};
            if (is_negated(it)) {
                self->demands[self->demand_count++] = made;
            } else if (made.values != ALWAYS) {
                self->rules[self->rule_count++] = made;
            }
        } else if (form->kind == SIZE_FROM && !is_negated(it) && form->a == self->sizes.least) {
            self->least_from = form->from;
        } else if (form->kind == UNENFORCED) {
            source_refuse(&rules->source, TL_ERR_UNSUPPORTED, form->from, form->reason);
        }
    }
    if (self->rule_count + self->demand_count > MAX_SCHEMA_NESTING) {
        source_fail(&rules->source, TL_ERR_LIMIT,
                    (self->rule_count ? self->rules : self->demands)->from,
                    "makes more than %d patterns for the names of one object", MAX_SCHEMA_NESTING);
    }
}

// False if a required property can have no value.
static bool read_slots(object_case *self) {
    logic *rules = self->logic;
    const size_t start = rules->stack_size;
    search_push_keys(self->facts);
    self->slot_count = rules->stack_size - start;
    bool possible = true;
    for (size_t i = 0; i < self->slot_count; i++) {
        const constant_id name = rules->stack[start + i];
        self->slots[i] =
            (slot){name, case_property(self->facts, name, false), case_requires(self->facts, name)};
        possible &= !self->slots[i].required || self->slots[i].values != NEVER;
    }
    self->unnamed = negated(formula_among(rules, start));
    return possible;
}

void visit_object_case(search *facts) {
    normalizer *owner = facts->context;
    object_case self = {owner, facts, &owner->solver.logic, .sizes = case_sizes(facts)};
    const size_t most = owner->solver.trail_size - facts->base + 1;
    self.slots = malloc(most * sizeof *self.slots);
    self.properties = malloc(most * sizeof *self.properties);
    self.rules = malloc(2 * most * sizeof *self.rules);
    if (!self.slots || !self.properties || !self.rules) {
        source_allocated(&self.logic->source, false);
    } else if (self.sizes.least <= self.sizes.most && read_slots(&self)) {
        self.demands = self.rules + most;
        read_clauses(&self);
        meet_demands(&self, 0);
    }
    free(self.slots);
    free(self.properties);
    free(self.rules);
    free(self.extras);
}
