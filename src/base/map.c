// Interning, by open addressing.
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/sizes.h"

typedef struct interned {
    size_t start;  // in words of the store
    uint32_t size;
    uint32_t hash;
} interned;

static uint32_t hash_of(const char *key, size_t size) {
    uint64_t hash = size;
    uint64_t word = 0;
    for (; size >= sizeof word; size -= sizeof word, key += sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = hash_mix(hash, word);
    }
    for (word = 0; size > 0; size--) {
        word = word << 8 | (uint8_t)key[size - 1];
    }
    return (uint32_t)(hash_mix(hash, word) >> 16);
}

// The slot that holds the key, or the empty one where it belongs.
static uint32_t *find_slot(const interner *self, const void *key, size_t size, uint32_t hash) {
    for (size_t i = hash;; i++) {
        uint32_t *slot = &self->slots[i & (self->slot_count - 1)];
        if (*slot == 0) {
            return slot;
        }
        const interned *entry = &self->entries[*slot - 1];
        if (entry->hash == hash && entry->size == size &&
            (size == 0 || memcmp(self->store + entry->start, key, size) == 0)) {
            return slot;
        }
    }
}

static bool grow_slots(interner *self) {
    const size_t count = MAX(32, self->slot_count * 4);
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots) {
        return false;
    }
    for (size_t number = 0; number < self->count; number++) {
        size_t i = self->entries[number].hash;
        while (slots[i & (count - 1)] != 0) {
            i++;
        }
        slots[i & (count - 1)] = (uint32_t)number + 1;
    }
    free(self->slots);
    self->slots = slots;
    self->slot_count = count;
    return true;
}

uint32_t interner_add(interner *self, const void *key, size_t size) {
    if (size >= MAP_NONE || self->count + 1 >= MAP_NONE ||
        (2 * self->count >= self->slot_count && !grow_slots(self))) {
        return MAP_NONE;
    }
    const uint32_t hash = hash_of(key, size);
    uint32_t *slot = find_slot(self, key, size, hash);
    if (*slot == 0) {
        const size_t words = DIVIDE_UP(size, sizeof *self->store);
        if (!RESERVE(self->entries, self->capacity, self->count + 1) ||
            !RESERVE(self->store, self->store_capacity, self->store_used + words + 1)) {
            return MAP_NONE;
        }
        if (size > 0) {
            memcpy(self->store + self->store_used, key, size);
        }
        self->entries[self->count++] = (interned){self->store_used, (uint32_t)size, hash};
        self->store_used += words;
        *slot = (uint32_t)self->count;
    }
    return *slot - 1;
}

uint32_t interner_find(const interner *self, const void *key, size_t size) {
    return self->count == 0 ? MAP_NONE : *find_slot(self, key, size, hash_of(key, size)) - 1;
}

const void *interner_key(const interner *self, uint32_t number, size_t *size) {
    if (size) {
        *size = self->entries[number].size;
    }
    return self->store + self->entries[number].start;
}

size_t interner_bytes(const interner *self) {
    return self->capacity * sizeof *self->entries + self->slot_count * sizeof *self->slots +
           self->store_capacity * sizeof *self->store;
}

void interner_free(interner *self) {
    free(self->entries);
    free(self->slots);
    free(self->store);
    *self = (interner){0};
}
