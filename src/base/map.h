// Hash tables whose entries are numbered in the order of their arrival.
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAP_NONE UINT32_MAX

// Gives each distinct string of bytes a number, counting from 0. Starts as {0}.
typedef struct interner {
    size_t count;
    struct interned *entries;
    size_t capacity;
    uint32_t *slots;  // an entry's number + 1, or 0
    size_t slot_count;
    uint64_t *store;
    size_t store_used;
    size_t store_capacity;
} interner;

// The key's number, which is the earlier `count` if the key is new. MAP_NONE when out of memory.
uint32_t interner_add(interner *self, const void *key, size_t size);

// MAP_NONE for a key that is not there.
uint32_t interner_find(const interner *self, const void *key, size_t size);

// A key, aligned to 8 bytes. It moves at the next interner_add. `size` may be NULL.
const void *interner_key(const interner *self, uint32_t number, size_t *size);

size_t interner_bytes(const interner *self);
void interner_free(interner *self);

static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 29;
}

#endif
