// The leftmost lowest rank of an array that keeps changing. Each level holds the minimum of every
// eight entries below it, so a short word is one scan and a long one costs a logarithm.
#ifndef TOKENIZER_TOURNAMENT_H
#define TOKENIZER_TOURNAMENT_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/sizes.h"

enum { NO_RANK = INT32_MAX, TOURNAMENT_WIDTH = 8, TOURNAMENT_LEVELS = 11 };  // 8^11 > 2^32

// Starts as {0}. The owner frees `ranks`.
typedef struct tournament {
    int32_t *ranks;  // the levels, lowest first, each padded to whole groups
    size_t capacity;
    size_t starts[TOURNAMENT_LEVELS];
    size_t top;  // the level that is a single group
} tournament;

// Makes `count` entries of NO_RANK, at least one. False when out of memory.
static inline bool tournament_reset(tournament *self, size_t count) {
    size_t total = 0;
    for (self->top = 0;; self->top++) {
        self->starts[self->top] = total;
        count = DIVIDE_UP(count, TOURNAMENT_WIDTH);
        total += count * TOURNAMENT_WIDTH;
        if (count <= 1) {
            break;
        }
    }
    if (!RESERVE(self->ranks, self->capacity, total)) {
        return false;
    }
    for (size_t i = 0; i < total; i++) {
        self->ranks[i] = NO_RANK;
    }
    return true;
}

static inline int32_t group_minimum(const int32_t *group) {
    int32_t lowest = group[0];
    for (size_t i = 1; i < TOURNAMENT_WIDTH; i++) {
        lowest = MIN(lowest, group[i]);
    }
    return lowest;
}

static inline void tournament_set(tournament *self, size_t index, int32_t rank) {
    for (size_t level = 0;; level++) {
        int32_t *ranks = self->ranks + self->starts[level];
        if (ranks[index] == rank) {
            return;
        }
        ranks[index] = rank;
        if (level == self->top) {
            return;
        }
        index /= TOURNAMENT_WIDTH;
        rank = group_minimum(ranks + index * TOURNAMENT_WIDTH);
    }
}

// False when every entry is NO_RANK.
static inline bool tournament_winner(const tournament *self, size_t *winner) {
    const int32_t lowest = group_minimum(self->ranks + self->starts[self->top]);
    if (lowest == NO_RANK) {
        return false;
    }
    size_t index = 0;
    for (size_t level = self->top + 1; level-- > 0;) {
        const int32_t *ranks = self->ranks + self->starts[level];
        index *= TOURNAMENT_WIDTH;
        while (ranks[index] != lowest) {
            index++;
        }
    }
    *winner = index;
    return true;
}

#endif
