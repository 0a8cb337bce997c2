// Laying out the rows of a pass.
#ifndef DECODE_ROWS_H
#define DECODE_ROWS_H

#include "model/forward.h"

// Writes `count` rows from rows[first] that append `tokens` to `sequence`, one after another. The
// last `logit_rows` of them want logits.
static inline void rows_chain(row *rows, int first, kv_sequence *sequence, const tl_token *tokens,
                              int count, int logit_rows) {
    for (int i = 0; i < count; i++) {
        rows[first + i] = (row){
            .sequence = sequence,
            .token = tokens[i],
            .position = sequence->length + i,
            .parent = i > 0 ? first + i - 1 : -1,
            .wants_logits = i >= count - logit_rows,
        };
    }
}

#endif
