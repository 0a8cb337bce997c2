// The text of an answer: tokens pass through the detokenizer, the reader if it may have thinking or
// calls, and then its content through the stop strings.
#ifndef DECODE_OUTPUT_H
#define DECODE_OUTPUT_H

#include "chat/history.h"
#include "chat/reader.h"
#include "decode/options.h"
#include "decode/stop.h"
#include "model/model.h"
#include "tokenloom/pieces.h"

// Starts as {0}.
typedef struct output {
    const tl_tokenizer *tokenizer;  // NULL if the model has none: there is then no text
    tl_detokenizer *detokenizer;
    bool follows_text;
    stop_filter stops;
    buffer text;  // what is certain to stay
    size_t read;  // how much of it the caller has taken

    answer_form *form;  // NULL if all is content
    reader parts;
    bool drops_spaces;  // at the start, as the tokenizer does; false once there is text
    size_t spaces_to_drop;
    uint64_t call_seed;
    size_t token_count;
    size_t thinking_tokens;  // the first of those

    // How far the caller has read the other parts, and the last piece.
    size_t reasoning_read;
    size_t calls_read;
    size_t arguments_read;  // of the last of those
    tl_piece piece;
    char piece_id[CALL_ID_SIZE + 1];
} output;

// Reads the option `stop`. `follows_text` keeps a leading space that a tokenizer would drop.
tl_status output_start(output *self, const tl_model *model, const tl_options *options,
                       bool follows_text, tl_error *error);

// Reads tokens as `other`, which has a tokenizer, does from its start, but stops at no string.
tl_status output_start_like(output *self, const output *other, tl_error *error);

// The ids of calls differ with the seed, and from turn to turn.
void output_seed_calls(output *self, int64_t seed, const tl_token *prompt, size_t count);
void output_call_id(char out[CALL_ID_SIZE + 1], const output *self, size_t index);

// Special tokens, and ids in a padded vocabulary that the tokenizer lacks, give no text.
tl_status output_push(output *self, tl_token token, tl_error *error);

// Releases the text that was held back, but for the start of a marker that was `cut` off.
// Afterwards nothing refers to the model.
tl_status output_finish(output *self, bool cut, tl_error *error);

void output_free(output *self);

#endif
