// The frequencies of RoPE (Su 2021, arXiv 2104.09864) under each scaling.
#include "model/rope.h"

#include <math.h>

#include "base/elementary.h"
#include "base/sizes.h"
#include "model/config.h"

#define FULL_TURN 6.283185307179586

// 1 / base^(2 pair / size), rounded to f32 wherever transformers rounds.
static float plain_frequency(const rope_settings *self, int size, int pair) {
    const float exponent = (float)(2 * pair) / (float)size;
    return 1 / (float)exp_of(exponent * log_of((float)self->base));
}

// How much of the scaling a pair gets, from 0 to 1: Llama 3's ramp is even in the turns.
static double llama3_share(const rope_settings *self, int size, int pair) {
    const double turns =
        self->original_context * (double)plain_frequency(self, size, pair) / FULL_TURN;
    return (self->fast_turns - turns) / (self->fast_turns - self->slow_turns);
}

// The pair, as a fraction, that turns so often in the original context.
static double pair_with_turns(const rope_settings *self, int size, double turns) {
    return size * log_of(self->original_context / (turns * FULL_TURN)) / (2 * log_of(self->base));
}

// YaRN's (Peng 2023, arXiv 2309.00071) is even in the pairs.
static double yarn_share(const rope_settings *self, int size, int pair) {
    double first = pair_with_turns(self, size, self->fast_turns);
    double last = pair_with_turns(self, size, self->slow_turns);
    first = fmax(self->truncate ? floor(first) : first, 0);
    last = fmin(self->truncate ? ceil(last) : last, size - 1);
    return (pair - first) / (last == first ? 0.001 : last - first);
}

void rope_derive_divisors(rope_settings *self, int size) {
    for (int pair = 0; pair < size / 2; pair++) {
        double share = self->scaling == ROPE_LINEAR ? 1 : 0;
        if (self->scaling == ROPE_LLAMA3) {
            share = llama3_share(self, size, pair);
        } else if (self->scaling == ROPE_YARN) {
            share = yarn_share(self, size, pair);
        }
        share = fmin(fmax(share, 0), 1);
        self->divisors[pair] = (float)(1 / (share / self->factor + (1 - share)));
    }
}

void rope_frequencies(const rope_settings *self, int size, float *out) {
    for (int pair = 0; pair < size / 2; pair++) {
        out[pair] = plain_frequency(self, size, pair) / self->divisors[pair];
    }
}

// Within the trained length the angle is rounded to f32, as it was in training. Beyond it that
// would blur the distances between neighbours.
void rope_turn(const tl_model *model, int kind, int position, float *turn) {
    const head_rotation *how = &model->rotations[kind];
    const int half = model->rotary_size / 2;
    for (int i = 0; i < half; i++) {
        const double angle = position < model->shape.context
                                 ? (float)position * how->frequencies[i]
                                 : (double)position * how->frequencies[i];
        double sine = 0;
        double cosine = 0;
        sin_cos_of(angle, &sine, &cosine);
        turn[i] = (float)cosine * how->gain;
        turn[half + i] = (float)sine * how->gain;
    }
}

int rope_context(const rope_settings *self, int context) {
    if (self->scaling == ROPE_YARN) {
        return MAX(context, (int)fmin(self->factor * self->original_context, MODEL_MAX_CONTEXT));
    }
    // Past that, LongRoPE turns every earlier position anew, which no cache could follow.
    return self->scaling == ROPE_LONG ? MIN(context, self->original_context) : context;
}
