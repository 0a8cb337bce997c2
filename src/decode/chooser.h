// How one request picks its tokens: its sampling settings and its random stream.
#ifndef DECODE_CHOOSER_H
#define DECODE_CHOOSER_H

#include "decode/engine.h"

// Starts as {0}.
typedef struct chooser {
    tl_sampling sampling;
    tl_logit_bias *biases;   // what `sampling` points to
    tl_watermark watermark;  // likewise
    arena memory;            // holds its breakers
    double mu;               // Mirostat's, after the tokens that are committed
    int64_t seed;
    tl_random random;  // gives one number to each token, whatever the settings
} chooser;

// Refuses, naming both, options that cannot work together on any model.
tl_status chooser_check(const tl_options *options, tl_error *error);

// Sets only the numbers and the default breakers, as for a model with no settings of its own.
void chooser_start_alone(chooser *self, const tl_options *options);

// Takes each setting from `options`, else from the model.
tl_status chooser_start(chooser *self, const tl_engine *engine, const tl_options *options,
                        tl_error *error);

void chooser_free(chooser *self);

#endif
