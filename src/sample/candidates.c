// The tokens still in the running: gathering, weighing, dropping and drawing them.
#include "sample/candidates.h"

#include <float.h>

#include "base/elementary.h"
#include "base/sizes.h"
#include "sample/row.h"

bool candidates_allocate(candidates *self, size_t vocabulary_size, arena *memory) {
    const size_t blocks = DIVIDE_UP(vocabulary_size, LANES);
    self->vocabulary_size = vocabulary_size;
    self->first_ids = arena_allocate(memory, blocks, sizeof(tl_token));
    self->peaks = arena_allocate(memory, blocks, sizeof(float));
    self->scores = arena_allocate(memory, blocks, LANES * sizeof(float));
    self->weights = arena_allocate(memory, blocks, LANES * sizeof(float));
    self->keys = arena_allocate(memory, blocks, LANES * sizeof(float));
    self->scratch.places = arena_allocate(memory, blocks, LANES * sizeof(uint32_t));
    return self->first_ids && self->peaks && self->scores && self->weights && self->keys &&
           self->scratch.places;
}

// Makes NaN into -inf and -0 into 0, so that the bits of scores are ordered as their values are.
static void copy_clean(float *scores, const float *logits) {
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane += VECTOR_LANES) {
        const floats values = floats_load(logits + lane) + 0.0F;
        floats_store(scores + lane, floats_higher(values, floats_all(-INFINITY)));
    }
}

tl_status candidates_start(candidates *self, const float *logits, double temperature,
                           tl_error *error) {
    const size_t size = self->vocabulary_size;
    float spare[LANES];
    float top = -INFINITY;
    size_t count = 0;
    for (size_t first = 0; first < size; first += LANES) {
        const float *block = block_at(logits, size, first, spare);
        const float peak = block_peak(block) + 0.0F;
        if (peak > -INFINITY) {
            copy_clean(self->scores + count * LANES, block);
            self->first_ids[count] = (tl_token)first;
            self->peaks[count++] = peak;
            top = MAX(peak, top);
        }
    }
    self->block_count = count;
    self->weighed = false;
    self->top = top;
    // Within these bounds, the temperature and its inverse are both normal floats.
    self->temperature = MIN(MAX(temperature, FLT_MIN), 1.0 / FLT_MIN);
    return row_check_top(top, error);
}

double candidates_weigh(candidates *self) {
    const size_t size = self->block_count * LANES;
    float *weights = self->weights;
    if (!self->weighed) {
        const float *scores = self->scores;
        const float top = self->top;
        const float sharpness = (float)(1 / self->temperature);
        for (size_t first = 0; first < size; first += LANES) {
            block_weigh(weights + first, scores + first, top, sharpness);
        }
        self->weighed = true;
    }
    double sums[LANES] = {0};
    for (size_t first = 0; first < size; first += LANES) {
        lanes_add(sums, weights + first);
    }
    return lanes_total(sums);
}

float candidates_score_of(const candidates *self, double weight) {
    const double score = self->top + self->temperature * log_of(weight);
    return (float)MAX(score, -FLT_MAX);
}

static bool block_holds(const float *scores, float score) {
    words found = {0};
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane += VECTOR_LANES) {
        found |= (words)(floats_load(scores + lane) == score);
    }
    return (found[0] | found[1] | found[2] | found[3]) != 0;
}

static void drop_later_ties(candidates *self, cut kept) {
    size_t seen = 0;
    for (size_t block = 0; block < self->block_count; block++) {
        float *scores = self->scores + block * LANES;
        if (self->peaks[block] < kept.score || !block_holds(scores, kept.score)) {
            continue;
        }
        for (int lane = 0; lane < LANES; lane++) {
            if (scores[lane] == kept.score && seen++ >= kept.ties) {
                scores[lane] = -INFINITY;
            }
        }
        self->peaks[block] = block_peak(scores);
    }
}

void candidates_prune(candidates *self, float score) {
    const float lowest = MAX(score, -FLT_MAX);
    size_t count = 0;
    for (size_t block = 0; block < self->block_count; block++) {
        if (self->peaks[block] < lowest) {
            continue;
        }
        if (count < block) {
            const size_t bytes = LANES * sizeof(float);
            memcpy(self->scores + count * LANES, self->scores + block * LANES, bytes);
            memcpy(self->weights + count * LANES, self->weights + block * LANES, bytes);
            self->first_ids[count] = self->first_ids[block];
            self->peaks[count] = self->peaks[block];
        }
        count++;
    }
    self->block_count = count;
}

void candidates_keep(candidates *self, cut kept) {
    if (kept.ties != ALL_TIES) {
        drop_later_ties(self, kept);
    }
    candidates_prune(self, kept.score);
    float *scores = self->scores;
    float *weights = self->weights;
    const size_t size = self->block_count * LANES;
    for (size_t i = 0; i < size; i += VECTOR_LANES) {
        const floats values = floats_load(scores + i);
        const words stays = (words)(values >= kept.score);
        floats_store(scores + i, floats_select(stays, values, floats_all(-INFINITY)));
        floats_store(weights + i, (floats)(stays & (words)floats_load(weights + i)));
    }
}

// The best token may go, so the rest are weighed afresh.
void candidates_keep_keys(candidates *self, float lowest) {
    self->top = -INFINITY;
    for (size_t block = 0; block < self->block_count; block++) {
        float *scores = self->scores + block * LANES;
        for (int lane = 0; lane < LANES; lane += VECTOR_LANES) {
            const words stays = (words)(floats_load(self->keys + block * LANES + lane) >= lowest);
            floats_store(scores + lane,
                         floats_select(stays, floats_load(scores + lane), floats_all(-INFINITY)));
        }
        self->peaks[block] = block_peak(scores);
        self->top = MAX(self->peaks[block], self->top);
    }
    self->weighed = false;
    candidates_prune(self, -INFINITY);
}

float candidates_key_of(const candidates *self, tl_token token) {
    size_t block = 0;
    while (self->first_ids[block] != token - token % LANES) {
        block++;
    }
    return self->keys[block * LANES + (size_t)token % LANES];
}

static double block_weight(const float *weights) {
    double sums[LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) {
        sums[lane] = weights[lane];
    }
    return lanes_total(sums);
}

// Both walks stop at the last place with any weight if rounding carries them past the end.
tl_token candidates_draw(candidates *self, double random) {
    double left = random * candidates_weigh(self);
    double left_in_block = left;
    size_t chosen_block = 0;
    for (size_t block = 0; block < self->block_count && left >= 0; block++) {
        const double weight = block_weight(self->weights + block * LANES);
        if (weight > 0) {
            chosen_block = block;
            left_in_block = left;
            left -= weight;
        }
    }
    const float *weights = self->weights + chosen_block * LANES;
    int chosen_lane = 0;
    for (int lane = 0; lane < LANES && left_in_block >= 0; lane++) {
        if (weights[lane] > 0) {
            chosen_lane = lane;
            left_in_block -= weights[lane];
        }
    }
    return self->first_ids[chosen_block] + chosen_lane;
}

void candidates_spread(candidates *self, float *probabilities) {
    const double total = candidates_weigh(self);
    memset(probabilities, 0, self->vocabulary_size * sizeof *probabilities);
    for (size_t block = 0; block < self->block_count; block++) {
        const size_t first = (size_t)self->first_ids[block];
        for (size_t lane = 0; lane < LANES && first + lane < self->vocabulary_size; lane++) {
            probabilities[first + lane] = (float)(self->weights[block * LANES + lane] / total);
        }
    }
}
