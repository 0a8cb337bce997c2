// The tokens still in the running, as the blocks of a row that hold any, in the order of their ids.
// Every filter works through these few operations, whose cost follows the blocks that are left.
#ifndef SAMPLE_CANDIDATES_H
#define SAMPLE_CANDIDATES_H

#include "base/arena.h"
#include "base/error.h"
#include "sample/blocks.h"
#include "sample/cut.h"

typedef struct candidates {
    size_t vocabulary_size;
    size_t block_count;
    tl_token *first_ids;  // [block_count]
    float *peaks;         // [block_count] the highest score of each block
    float *scores;        // [block_count, LANES] logits; -inf is ruled out
    float *weights;       // [block_count, LANES] exp((score - top) / temperature), if `weighed`
    float *keys;          // [block_count, LANES] a number of the last filter's own
    bool weighed;
    float top;
    double temperature;
    cut_scratch scratch;
} candidates;

// False when out of memory.
bool candidates_allocate(candidates *self, size_t vocabulary_size, arena *memory);

// Starts from a row of logits, which may be `self->scores`. Fails as row_check_top does.
tl_status candidates_start(candidates *self, const float *logits, double temperature,
                           tl_error *error);

// Fills `weights`, unless that is done, and gives their sum.
double candidates_weigh(candidates *self);

// The score whose weight is `weight`.
float candidates_score_of(const candidates *self, double weight);

// Drops only the whole blocks below `score`: a cheap way to shorten the list before ranking it.
void candidates_prune(candidates *self, float score);

// `kept` must leave at least one token.
void candidates_keep(candidates *self, cut kept);

// Keeps the tokens whose `keys` are at least `lowest`, which must be at least one.
void candidates_keep_keys(candidates *self, float lowest);

// The key of a token that is still in the running.
float candidates_key_of(const candidates *self, tl_token token);

// The token whose share of [0, 1) holds `random`.
tl_token candidates_draw(candidates *self, double random);

// Writes [vocabulary_size] probabilities.
void candidates_spread(candidates *self, float *probabilities);

#endif
