// A watermark in the choice of tokens, and its detection (Kirchenbauer 2023, arXiv:2301.10226).
// Needs no model. The green lists are those of transformers' WatermarkLogitsProcessor on a CPU.
#ifndef TOKENLOOM_WATERMARK_H
#define TOKENLOOM_WATERMARK_H

#include "tokenloom/common.h"

/** Start from TL_WATERMARK_DEFAULTS. To mark, point the `watermark` of a tl_sampling at it. */
typedef struct tl_watermark {
    size_t size;
    uint64_t key;        // with the previous token, picks the green tokens
    double gamma;        // their share of the vocabulary, above 0 and below 1
    double delta;        // added to their logits, from 0 to 100
    bool after_filters;  // add it after the temperature and the filters, not with the bias
} tl_watermark;

#define TL_WATERMARK_DEFAULTS \
    { sizeof(tl_watermark), 15485863, 0.25, 2, false }

enum { TL_WATERMARK_MAX_VOCABULARY = 1 << 22 };

enum {
    TL_WATERMARK_COUNT_REPEATS = 1,  // score a pair of tokens each time it occurs, not just once
};

typedef struct tl_watermark_score {
    size_t scored;   // tokens that were tested
    size_t green;    // those of them that are green
    double z;        // standard deviations above chance, or 0 if none was scored; over 4 is marked
    double p_value;  // the normal distribution's tail above z
} tl_watermark_score;

/** Tests each of `count` tokens but the first, with TL_WATERMARK_* `flags`. The key, the gamma and
 *  `vocabulary_size`, which is the length of the model's rows of logits, must be those that marked.
 *  `green` is NULL, or gets for each token whether it is green, be it scored or not.
 *  Fails with TL_ERR_ARGUMENT for a wrong setting or a token outside the vocabulary, and with
 *  TL_ERR_LIMIT past TL_WATERMARK_MAX_VOCABULARY or 2^32 - 1 tokens. */
TL_API tl_status tl_watermark_detect(tl_watermark_score *out, bool *green,
                                     const tl_watermark *watermark, size_t vocabulary_size,
                                     const tl_token *tokens, size_t count, unsigned flags,
                                     tl_error *error);

#endif
