// Rotary positions: their settings in either format, and the frequencies that those give.
#ifndef MODEL_ROPE_H
#define MODEL_ROPE_H

#include "model/source.h"

enum { ROPE_MAX_PAIRS = 256 };

typedef enum rope_scaling {
    ROPE_PLAIN,
    ROPE_LINEAR,
    ROPE_LLAMA3,  // GGUF holds only its divisors, as the tensor ROPE_DIVISORS
    ROPE_YARN,
    ROPE_LONG,  // GGUF holds its divisors as ROPE_SHORT_DIVISORS and ROPE_LONG_DIVISORS
} rope_scaling;

#define ROPE_DIVISORS "rope_freqs.weight"
#define ROPE_SHORT_DIVISORS "rope_factors_short.weight"
#define ROPE_LONG_DIVISORS "rope_factors_long.weight"

// Every scaling comes down to a divisor for each pair's frequency, and a gain.
typedef struct rope_settings {
    double base;  // 0 where positions are not rotary
    rope_scaling scaling;
    double factor;
    int original_context;
    double fast_turns;  // within the original context: pairs that turn more are not scaled,
    double slow_turns;  // and those that turn less are scaled by the whole factor
    bool truncate;      // YaRN's ramp, to whole pairs
    double gain;        // on the rotated elements of queries and keys
    float divisors[ROPE_MAX_PAIRS];
    float long_divisors[ROPE_MAX_PAIRS];  // LongRoPE's past the original context; never applied
} rope_settings;

struct model_config;

// Fills the `rope` and `rotary_size` of a config whose shape is known. `keys` are the
// architecture's.
tl_status rope_read(struct model_config *config, const model_source *source, const metadata *keys,
                    tl_error *error);

// Works out the divisors that follow from the other settings, for `size` rotated elements.
void rope_derive_divisors(rope_settings *self, int size);

// Gives size / 2 frequencies, in radians per position.
void rope_frequencies(const rope_settings *self, int size, float *out);

struct tl_model;

// Gives the cosines and then the sines of one of the model's rotations, as `rotate` takes them.
void rope_turn(const struct tl_model *model, int kind, int position, float *turn);

// The positions that can be used, of a model that declares `context`.
int rope_context(const rope_settings *self, int context);

#endif
