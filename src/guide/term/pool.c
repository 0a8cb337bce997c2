// The memory of terms: interned nodes and byte sets, and the limits on them.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/term/nodes.h"

enum { MAX_POOL_BYTES = 512 << 20, MAX_STEPS = 200000000, FIRST_SLOTS = 1024 };

term terms_fail(terms *self, tl_status status, const char *cause) {
    if (self->status == TL_OK) {
        self->status = status;
        self->cause = cause;
    }
    return TERM_NOTHING;
}

term terms_fail_memory(terms *self) {
    return terms_fail(self, TL_ERR_MEMORY, "out of memory");
}

tl_status terms_status(const terms *self, tl_error *error) {
    return self->status == TL_OK ? TL_OK : FAIL(error, self->status, "%s", self->cause);
}

static size_t bytes_in_use(const terms *self) {
    return self->count * sizeof(node) + self->slot_count * sizeof(term) + self->arena_bytes +
           interner_bytes(&self->lists) + interner_bytes(&self->merges);
}

bool terms_are_worn(const terms *self) {
    return self->status != TL_OK || bytes_in_use(self) > MAX_POOL_BYTES / 4;
}

static bool within_limit(terms *self) {
    if (bytes_in_use(self) > MAX_POOL_BYTES) {
        terms_fail(self, TL_ERR_LIMIT, "the guide's automaton has outgrown its limit of 512 MiB");
    }
    return self->status == TL_OK;
}

void *terms_allocate(terms *self, size_t bytes) {
    self->arena_bytes += bytes;
    void *memory = within_limit(self) ? arena_allocate(&self->memory, bytes, 1) : NULL;
    if (!memory) {
        terms_fail_memory(self);
    }
    return memory;
}

void terms_renew(terms *self) {
    self->steps = 0;
}

bool terms_push(terms *self, uint64_t value) {
    if (++self->steps > MAX_STEPS) {
        terms_fail(self, TL_ERR_LIMIT,
                   "the guide is too ambiguous: compiling it, or finding the next tokens, takes "
                   "more than 200 million steps");
        return false;
    }
    if (!RESERVE(self->stack, self->stack_capacity, self->stack_size + 1)) {
        terms_fail_memory(self);
        return false;
    }
    self->stack[self->stack_size++] = value;
    return true;
}

bool terms_descend(terms *self) {
    if (self->depth >= MAX_TERM_DEPTH) {
        terms_fail(self, TL_ERR_LIMIT,
                   "the guide nests, or chains optional parts, more than 1,500 deep");
    }
    self->depth += self->status == TL_OK;
    return self->status == TL_OK;
}

static const byte_set *new_byte_set(terms *self, const byte_bits *bits, uint32_t number) {
    uint8_t ascending[256];
    uint32_t count = 0;
    uint32_t below_a = 0;
    for (int word = 0; word < 4; word++) {
        for (uint64_t left = bits->words[word]; left; left &= left - 1) {
            ascending[count] = (uint8_t)(word * 64 + __builtin_ctzll(left));
            below_a += ascending[count++] < 'a';
        }
    }
    byte_set *set = terms_allocate(self, sizeof *set + count);
    if (!set) {
        return NULL;
    }
    set->bits = *bits;
    set->number = number;
    set->count = count;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t rank = i < below_a ? i + count - below_a : i - below_a;
        set->members[rank] = ascending[i];
        set->rank[ascending[i]] = (uint8_t)rank;
    }
    return set;
}

const byte_set *byte_set_of(terms *self, const byte_bits *bits) {
    const size_t known = self->set_keys.count;
    if (self->status == TL_OK && known + 1 > self->set_capacity &&
        !array_grow(&self->sets, &self->set_capacity, known + 1, sizeof(byte_set *))) {
        terms_fail_memory(self);
    }
    const uint32_t number =
        self->status == TL_OK ? interner_add(&self->set_keys, bits, sizeof *bits) : MAP_NONE;
    if (number == known) {
        self->sets[number] = new_byte_set(self, bits, number);
    }
    if (number == MAP_NONE || !self->sets[number]) {
        terms_fail_memory(self);
        return known > 0 ? self->sets[0] : NULL;
    }
    return self->sets[number];
}

static term *find_slot(const terms *self, uint8_t kind, uint32_t a, uint32_t b, uint32_t c) {
    const uint64_t hash = hash_mix(hash_mix(0, (uint64_t)a << 32 | b), (uint64_t)c << 8 | kind);
    for (size_t i = hash >> 16;; i++) {
        term *slot = &self->slots[i & (self->slot_count - 1)];
        const node *it = &self->nodes[*slot];
        if (*slot == TERM_NOTHING || (it->a == a && it->b == b && it->c == c && it->kind == kind)) {
            return slot;
        }
    }
}

static bool grow(terms *self) {
    const size_t count = MAX(FIRST_SLOTS, self->slot_count * 4);
    term *slots = calloc(count, sizeof *slots);
    if (!slots) {
        return false;
    }
    free(self->slots);
    self->slots = slots;
    self->slot_count = count;
    for (term t = TERM_EMPTY + 1; t < self->count; t++) {
        const node *it = &self->nodes[t];
        *find_slot(self, it->kind, it->a, it->b, it->c) = t;
    }
    return true;
}

term node_find(const terms *self, node_kind kind, uint32_t a, uint32_t b, uint32_t c) {
    return *find_slot(self, (uint8_t)kind, a, b, c);
}

term node_add(terms *self, const node *wanted) {
    if (self->status != TL_OK) {
        return TERM_NOTHING;
    }
    if ((2 * self->count >= self->slot_count && !grow(self)) ||
        !RESERVE(self->nodes, self->capacity, self->count + 1)) {
        return terms_fail_memory(self);
    }
    term *slot = find_slot(self, wanted->kind, wanted->a, wanted->b, wanted->c);
    if (*slot == TERM_NOTHING && (self->count % 1024 != 0 || within_limit(self))) {
        self->nodes[self->count] = *wanted;
        *slot = (term)self->count++;
    }
    return *slot;
}

terms *terms_new(const byte_bits *spelt) {
    terms *self = calloc(1, sizeof *self);
    if (!self) {
        return NULL;
    }
    memset(&self->spelt, 0xFF, sizeof self->spelt);
    self->spelt = spelt ? *spelt : self->spelt;
    const byte_set *none = byte_set_of(self, &(byte_bits){{0}});
    if (!none || !RESERVE(self->nodes, self->capacity, FIRST_SLOTS / 2) || !grow(self)) {
        terms_free(self);
        return NULL;
    }
    self->nodes[TERM_NOTHING] = (node){NODE_NOTHING, .shortest = DISTANCE_NONE, .first = none};
    self->nodes[TERM_EMPTY] = (node){NODE_EMPTY, NODE_ACCEPTS, .first = none};
    self->count = 2;
    return self;
}

bool terms_add_owner(terms *self, const term_owner *owner) {
    if (!RESERVE(self->owners, self->owner_capacity, self->owner_count + 1)) {
        owner->free(owner->context);
        terms_fail_memory(self);
        return false;
    }
    self->acting = (uint32_t)self->owner_count;
    self->owners[self->owner_count++] = *owner;
    self->ambiguous = owner->ambiguous;
    return true;
}

void terms_free(terms *self) {
    if (!self) {
        return;
    }
    for (size_t i = 0; i < self->owner_count; i++) {
        self->owners[i].free(self->owners[i].context);
    }
    free(self->owners);
    free(self->nodes);
    free(self->slots);
    interner_free(&self->lists);
    interner_free(&self->merges);
    free(self->merged);
    interner_free(&self->set_keys);
    free((void *)self->sets);
    arena_free(&self->memory);
    free(self->stack);
    free(self->stacks.marks);
    free(self->stacks.tails);
    free(self->stacks.heads);
    free(self);
}

bool term_accepts(const terms *self, term t) {
    return self->nodes[t].flags & NODE_ACCEPTS;
}

bool term_is_finite(const terms *self, term t) {
    return self->nodes[t].longest != TERM_UNBOUNDED;
}

bool term_is_open_ended(const terms *self, term t) {
    const node *it = &self->nodes[t];
    if (it->kind == NODE_MINUS && term_is_finite(self, it->b)) {
        it = &self->nodes[it->a];
    }
    return it->kind == NODE_REPEAT && it->c == TERM_UNBOUNDED;
}

distance term_shortest(const terms *self, term t) {
    return self->nodes[t].shortest;
}

const byte_bits *term_first(const terms *self, term t) {
    return &self->nodes[t].first->bits;
}

distance terms_text_distance(const terms *self, const void *bytes, size_t size) {
    distance total = 0;
    for (size_t i = 0; i < size; i++) {
        total = distance_add(total, byte_distance(self, ((const uint8_t *)bytes)[i]));
    }
    return total;
}
