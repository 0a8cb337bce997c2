// Builds formulas, simplified by the types that they allow.
#include "guide/schema/formula.h"

#include <string.h>

enum {
    MAX_FORMULAS = 500000,
    MAX_STEPS = 40000000,
};

void logic_free(logic *self) {
    source_free(&self->source);
    interner_free(&self->formula_keys);
    interner_free(&self->constant_keys);
    interner_free(&self->node_keys);
    interner_free(&self->scope_keys);
    buffer_free(&self->scratch);
    free(self->formulas);
    free(self->constants);
    free(self->nodes);
    free(self->scopes);
    free(self->stack);
}

bool logic_spend(logic *self, size_t steps) {
    self->steps += steps;
    if (self->steps > MAX_STEPS) {
        source_fail(&self->source, TL_ERR_LIMIT, self->current,
                    "takes the schema past 40 million steps of logic; simplify it");
    }
    return logic_ok(self);
}

void logic_check_pool(logic *self, origin about) {
    tl_error cause;
    const tl_status status = terms_status(self->pool, &cause);
    if (status != TL_OK) {
        source_fail(&self->source, status, about, "cannot be compiled: %s", cause.message);
    }
}

void *logic_allocate(logic *self, size_t count, size_t item_size) {
    void *memory = arena_allocate(&self->source.memory, count, item_size);
    source_allocated(&self->source, memory);
    return memory;
}

void logic_push(logic *self, uint32_t word) {
    if (source_allocated(&self->source,
                         RESERVE(self->stack, self->stack_capacity, self->stack_size + 1))) {
        self->stack[self->stack_size++] = word;
    }
}

term logic_pop_union(logic *self, size_t start) {
    const size_t count = self->stack_size - start;
    self->stack_size = start;
    return count == 0 ? TERM_NOTHING : term_union(self->pool, self->stack + start, count);
}

// Takes the list of `made` off the stack, from `start`.
static literal intern(logic *self, formula made, size_t start) {
    made.count = (uint32_t)(self->stack_size - start);
    logic_push(self, made.a);
    logic_push(self, made.b);
    logic_push(self, made.c);
    logic_push(self, (uint32_t)made.kind << 8 | made.type);
    const size_t size = (self->stack_size - start) * sizeof *self->stack;
    self->stack_size = start;
    if (!logic_spend(self, 1 + made.count / 4)) {
        return NEVER;
    }
    const size_t known = self->formula_keys.count;
    const uint32_t number = interner_add(&self->formula_keys, self->stack + start, size);
    if (number < known) {
        return 2 * number;
    }
    if (known == MAX_FORMULAS) {
        source_fail(&self->source, TL_ERR_LIMIT, self->current,
                    "takes the schema past 500,000 conditions; simplify it");
    }
    formula *form = logic_allocate(self, 1, sizeof *form + made.count * sizeof *made.list);
    source_allocated(&self->source, number != MAP_NONE &&
                                        RESERVE(self->formulas, self->formula_capacity, known + 1));
    if (!form || !logic_ok(self)) {
        return NEVER;
    }
    made.list = memcpy(form + 1, self->stack + start, made.count * sizeof *made.list);
    made.from = self->current;
    *form = made;
    self->formulas[number] = form;
    return 2 * number;
}

bool logic_open(logic *self) {
    formula_types(self, ALL_TYPES);
    return logic_ok(self) && constants_open(self);
}

literal formula_types(logic *self, unsigned types) {
    const formula made = {OF_TYPES, .may = (uint8_t)types, .must = (uint8_t)types, .a = types};
    return types == 0 ? NEVER : intern(self, made, self->stack_size);
}

literal formula_atom(logic *self, formula_kind kind, value_type type, uint32_t a, uint32_t b,
                     uint32_t c) {
    const uint8_t must = type == TYPE_COUNT ? 0 : (uint8_t)(ALL_TYPES & ~(1U << type));
    const formula made = {(uint8_t)kind, (uint8_t)type, ALL_TYPES, must, .a = a, .b = b, .c = c};
    return intern(self, made, self->stack_size);
}

literal formula_size_from(logic *self, value_type type, uint64_t least) {
    if (least == 0 || least >= TERM_UNBOUNDED) {  // no document is so large
        return least == 0 ? ALWAYS : formula_for(self, type, NEVER);
    }
    return formula_atom(self, SIZE_FROM, type, (uint32_t)least, 0, 0);
}

literal formula_unenforced(logic *self, value_type type, const char *reason) {
    const char *copy = arena_copy(&self->source.memory, reason, strlen(reason));
    source_allocated(&self->source, copy);
    const literal made =
        formula_atom(self, UNENFORCED, type, (uint32_t)self->formula_keys.count, 0, 0);
    formula_of(self, made)->reason = copy;
    return made;
}

static literal intern_compound(logic *self, formula made, size_t start) {
    if (made.may != made.must && self->stack_size > start + 1) {
        return intern(self, made, start);
    }
    self->stack_size = start;
    return made.may == made.must ? formula_types(self, made.may) : self->stack[start];
}

literal formula_all(logic *self, size_t start) {
    formula made = {ALL_OF, .may = ALL_TYPES, .must = ALL_TYPES};
    const uint32_t stamp = ++self->stamp;
    size_t kept = start;
    for (size_t i = start; i < self->stack_size; i++) {
        const literal member = self->stack[i];
        if (member != ALWAYS && memo_of(self, member)->stamp != stamp) {
            memo_of(self, member)->stamp = stamp;
            const bool opposed = memo_of(self, negated(member))->stamp == stamp;
            made.may &= (uint8_t)(opposed ? 0 : types_allowed(self, member));
            made.must &= (uint8_t)~types_allowed(self, negated(member));
            self->stack[kept++] = member;
        }
    }
    self->stack_size = kept;
    return kept == start ? ALWAYS : intern_compound(self, made, start);
}

literal formula_any(logic *self, size_t start) {
    for (size_t i = start; i < self->stack_size; i++) {
        self->stack[i] = negated(self->stack[i]);
    }
    const literal none = formula_all(self, start);
    const formula *form = formula_of(self, none);
    return form->kind == OF_TYPES ? formula_types(self, types_allowed(self, negated(none)))
                                  : negated(none);
}

literal formula_one(logic *self, size_t start) {
    unsigned may = 0;
    unsigned may_twice = 0;
    unsigned must = 0;
    unsigned must_twice = 0;
    for (size_t i = start; i < self->stack_size; i++) {
        const unsigned certain = ALL_TYPES & ~types_allowed(self, negated(self->stack[i]));
        may_twice |= may & types_allowed(self, self->stack[i]);
        may |= types_allowed(self, self->stack[i]);
        must_twice |= must & certain;
        must |= certain;
    }
    if (may_twice == 0) {
        return formula_any(self, start);
    }
    const formula made = {ONE_OF, .may = (uint8_t)(may & ~must_twice),
                          .must = (uint8_t)(must & ~may_twice)};
    return intern_compound(self, made, start);
}

static int compare_constants(const void *a, const void *b) {
    const constant_id left = *(const constant_id *)a;
    const constant_id right = *(const constant_id *)b;
    return (left > right) - (left < right);
}

literal formula_among(logic *self, size_t start) {
    if (self->stack_size == start) {
        return NEVER;
    }
    qsort(self->stack + start, self->stack_size - start, sizeof *self->stack, compare_constants);
    formula made = {.kind = AMONG};
    size_t kept = start;
    for (size_t i = start; i < self->stack_size; i++) {
        if (kept == start || self->stack[i] != self->stack[kept - 1]) {
            made.may |= (uint8_t)(1U << self->constants[self->stack[i]]->type);
            self->stack[kept++] = self->stack[i];
        }
    }
    self->stack_size = kept;
    made.must = made.may & 1U << TYPE_NULL;
    return intern(self, made, start);
}

bool formula_lists(const formula *among, constant_id value) {
    return bsearch(&value, among->list, among->count, sizeof value, compare_constants);
}

literal formula_and(logic *self, literal a, literal b) {
    const size_t start = self->stack_size;
    logic_push(self, a);
    logic_push(self, b);
    return formula_all(self, start);
}

literal formula_or(logic *self, literal a, literal b) {
    return negated(formula_and(self, negated(a), negated(b)));
}

literal formula_if(logic *self, literal condition, literal then, literal otherwise) {
    if (then == otherwise) {
        return then;
    }
    const literal taken = formula_and(self, condition, then);
    return formula_or(self, taken, formula_and(self, negated(condition), otherwise));
}

literal formula_for(logic *self, value_type type, literal it) {
    return formula_or(self, formula_types(self, ALL_TYPES & ~(1U << type)), it);
}
