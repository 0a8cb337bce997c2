// Laying out the rows of a pass.
#ifndef DECODE_ROWS_H
#define DECODE_ROWS_H

#include "model/forward.h"

// The rows of a pass, as requests add to them.
typedef struct pass_rows {
    row *rows;
    int count;
    size_t logit_count;
    uint32_t *masks;  // [nodes of all the drafts, words of a mask]
    size_t mask_count;
} pass_rows;

// Writes `count` rows from rows[first] that append `tokens` to `sequence`, one after another. The
// last `logit_rows` of them want logits. With no `tokens`, the caller gives them embeddings.
static inline void rows_chain(row *rows, int first, kv_sequence *sequence, const tl_token *tokens,
                              int count, int logit_rows) {
    for (int i = 0; i < count; i++) {
        rows[first + i] = (row){
            .sequence = sequence,
            .token = tokens ? tokens[i] : 0,
            .position = sequence->length + i,
            .parent = i > 0 ? first + i - 1 : -1,
            .wants_logits = i >= count - logit_rows,
        };
    }
}

#endif
