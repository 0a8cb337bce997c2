// The leftmost lowest rank of an array that keeps changing. Each node of a binary tree holds the
// lower of its two children, and a key is a rank above its index, so no step needs a branch.
#ifndef TOKENIZER_TOURNAMENT_H
#define TOKENIZER_TOURNAMENT_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/sizes.h"

enum { NO_RANK = INT32_MAX };

// Starts as {0}. The owner frees `nodes`.
typedef struct tournament {
    int64_t *nodes;  // the root is 1, and the children of n are 2n and 2n + 1
    size_t capacity;
    size_t leaves;  // a power of two, and the first leaf
} tournament;

static inline int64_t tournament_key(int32_t rank, size_t index) {
    return rank * ((int64_t)1 << 32) + (int64_t)index;
}

// Makes at least `count` entries of NO_RANK. False when out of memory.
static inline bool tournament_reset(tournament *self, size_t count) {
    size_t leaves = 4;
    while (leaves < count) {
        leaves *= 2;
    }
    if (!RESERVE(self->nodes, self->capacity, 2 * leaves)) {
        return false;
    }
    self->leaves = leaves;
    for (size_t node = leaves; node < 2 * leaves; node++) {
        self->nodes[node] = INT64_MAX;
    }
    return true;
}

// Sets an entry between tournament_reset and tournament_build.
static inline void tournament_enter(tournament self, size_t index, int32_t rank) {
    self.nodes[self.leaves + index] = tournament_key(rank, index);
}

static inline void tournament_build(tournament self) {
    for (size_t node = self.leaves - 1; node > 0; node--) {
        self.nodes[node] = MIN(self.nodes[2 * node], self.nodes[2 * node + 1]);
    }
}

static inline void tournament_set(tournament self, size_t index, int32_t rank) {
    int64_t key = tournament_key(rank, index);
    for (size_t node = self.leaves + index; node > 1; node /= 2) {
        self.nodes[node] = key;
        key = MIN(key, self.nodes[node ^ 1]);
    }
    self.nodes[1] = key;
}

// False when every entry is NO_RANK.
static inline bool tournament_winner(tournament self, uint32_t *winner) {
    *winner = (uint32_t)self.nodes[1];
    return self.nodes[1] < tournament_key(NO_RANK, 0);
}

#endif
