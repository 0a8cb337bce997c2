// Tells the branches of a oneOf apart in linear time, in the usual cases: each is a list of
// constants, has such a list for one required property, or requires a property of its own.
#include "guide/schema/search.h"

// The formula of this kind and key that `it` plainly implies, or NULL. An AMONG has no key.
static const formula *implied(logic *self, literal it, formula_kind kind, constant_id key) {
    const formula *form = formula_of(self, it);
    if (is_negated(it) || !logic_spend(self, 1)) {
        return NULL;
    }
    const formula *found = form->kind == kind && form->a == key ? form : NULL;
    for (size_t i = 0; form->kind == ALL_OF && !found && i < form->count; i++) {
        found = implied(self, form->list[i], kind, key);
    }
    return found;
}

// The constants that a branch allows for a property, or for the value itself with NO_KEY.
static const formula *tags_of(search *self, literal branch, constant_id key) {
    logic *rules = &self->solver->logic;
    if (key == NO_KEY) {
        return implied(rules, branch, AMONG, NO_KEY);
    }
    const formula *member = implied(rules, branch, MEMBER, key);
    if (!member || !(case_requires(self, key) || implied(rules, branch, HAS, key))) {
        return NULL;
    }
    return implied(rules, formula_child(rules, member->b), AMONG, NO_KEY);
}

static bool tagged_by(search *self, const formula *one, constant_id key) {
    logic *rules = &self->solver->logic;
    const uint32_t stamp = ++rules->stamp;
    for (size_t i = 0; i < one->count; i++) {
        if (!allows_type(rules, one->list[i], self->type)) {
            continue;
        }
        const formula *tags = tags_of(self, one->list[i], key);
        if (!tags) {
            return false;
        }
        for (size_t j = 0; j < tags->count; j++) {
            if (rules->constants[tags->list[j]]->stamp == stamp) {
                return false;
            }
            rules->constants[tags->list[j]]->stamp = stamp;
        }
    }
    return true;
}

// Tries each property that `it` describes.
static bool tagged_by_member_of(search *self, const formula *one, literal it) {
    const formula *form = formula_of(&self->solver->logic, it);
    if (is_negated(it) || !logic_spend(&self->solver->logic, 1)) {
        return false;
    }
    bool found = form->kind == MEMBER && form->type == TYPE_OBJECT && tagged_by(self, one, form->a);
    for (size_t i = 0; form->kind == ALL_OF && !found && i < form->count; i++) {
        found = tagged_by_member_of(self, one, form->list[i]);
    }
    return found;
}

constant_id branch_own_name(search *self, literal branch) {
    const formula *form = formula_of(&self->solver->logic, branch);
    if (is_negated(branch) || !logic_spend(&self->solver->logic, 1)) {
        return NO_KEY;
    }
    constant_id found =
        form->kind == HAS && search_latest(self, form->a) <= self->base ? form->a : NO_KEY;
    for (size_t i = 0; form->kind == ALL_OF && found == NO_KEY && i < form->count; i++) {
        found = branch_own_name(self, form->list[i]);
    }
    return found;
}

bool branches_are_tagged(search *self, const formula *one) {
    if (self->type != TYPE_OBJECT) {
        return tagged_by(self, one, NO_KEY);
    }
    for (size_t i = 0; i < one->count; i++) {
        if (allows_type(&self->solver->logic, one->list[i], TYPE_OBJECT)) {
            return tagged_by_member_of(self, one, one->list[i]);
        }
    }
    return true;
}
