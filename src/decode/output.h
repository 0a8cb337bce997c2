// The text of an answer: tokens pass through the detokenizer, then the stop strings.
#ifndef DECODE_OUTPUT_H
#define DECODE_OUTPUT_H

#include "decode/options.h"
#include "decode/stop.h"
#include "model/model.h"

// Starts as {0}.
typedef struct output {
    const tl_tokenizer *tokenizer;  // NULL if the model has none: there is then no text
    tl_detokenizer *detokenizer;
    stop_filter stops;
    buffer text;  // what is certain to stay
    size_t read;  // how much of it the caller has taken
} output;

// Reads the option `stop`. `follows_text` keeps a leading space that a tokenizer would drop.
tl_status output_start(output *self, const tl_model *model, const tl_options *options,
                       bool follows_text, tl_error *error);

// Special tokens, and ids in a padded vocabulary that the tokenizer lacks, give no text.
tl_status output_push(output *self, tl_token token, tl_error *error);

// Releases the text that was held back. Afterwards nothing refers to the model.
tl_status output_finish(output *self, tl_error *error);

void output_free(output *self);

#endif
