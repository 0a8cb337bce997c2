// Training data from token ids: four corruptions and packing, each with its exact inverse.
// Needs no model and no threads. No function changes its input.
#ifndef TOKENLOOM_DATA_H
#define TOKENLOOM_DATA_H

#include "tokenloom/common.h"
#include "tokenloom/sample.h"
#include "tokenloom/tokenizer.h"

enum {
    TL_NO_LABEL = -100,  // of a position that has no loss
    TL_CORRUPTION_MAX_VOCABULARY = 1 << 22,
};

typedef enum tl_objective {
    TL_OBJECTIVE_MLM = 0,   // masked LM (Devlin et al. 2018)
    TL_OBJECTIVE_SPAN = 1,  // span corruption (Raffel et al. 2019)
    TL_OBJECTIVE_UL2 = 2,   // a mixture of denoisers (Tay et al. 2022)
    TL_OBJECTIVE_FIM = 3,   // fill in the middle (Bavarian et al. 2022)
} tl_objective;

/** Also the distance of its token from `mode_token`. */
typedef enum tl_ul2_mode { TL_UL2_R = 0, TL_UL2_S = 1, TL_UL2_X = 2 } tl_ul2_mode;

typedef struct tl_denoiser {
    tl_ul2_mode mode;
    double mean_span;  // not read for S, which drops one span at the end
    double rate;
    double weight;  // its share of the draws, in any unit
} tl_denoiser;

/** Start from tl_corruption_defaults. A token of -1 or a count of 0 is taken from the tokenizer. */
typedef struct tl_corruption {
    size_t size;
    tl_objective objective;
    double rate;  // MLM and span: the share of tokens; FIM: of documents

    // MLM.
    tl_token mask_token;
    size_t vocabulary_size;
    // Never selected, and never drawn as a random id. A tokenizer's special tokens join them.
    const tl_token *protected_tokens;
    size_t protected_count;

    // Span and UL2. Sentinel i is `sentinel_token` - i.
    double mean_span;  // span only
    tl_token sentinel_token;
    size_t sentinel_count;

    // UL2.
    tl_token mode_token;
    const tl_denoiser *denoisers;  // with none, the paper's seven
    size_t denoiser_count;

    // FIM.
    tl_token prefix_token;
    tl_token suffix_token;
    tl_token middle_token;
    double spm_rate;  // the share that has the suffix before the prefix
} tl_corruption;

/** A checked corruption. May be shared between threads. */
typedef struct tl_corrupter tl_corrupter;

/** The labels of MLM stand beside the inputs, those of span and UL2 are a decoder's target, and FIM
 *  has none. */
typedef struct tl_corrupted {
    tl_token *inputs;
    size_t input_count;
    tl_token *labels;
    size_t label_count;
} tl_corrupted;

/** Fills `out`, whose `size` the caller has set, with the rates of the objective's paper, except
 *  that FIM takes every document; and with no tokens. Fails with TL_ERR_ARGUMENT for a wrong size
 *  or objective. */
TL_API tl_status tl_corruption_defaults(tl_corruption *out, tl_objective objective,
                                        tl_error *error);

/** `tokenizer` may be NULL. Nothing of it or of `settings` is kept. Fails with TL_ERR_ARGUMENT,
 *  naming a setting that is out of range, or a token that neither of them gives. */
TL_API tl_status tl_corrupter_new(tl_corrupter **out, const tl_corruption *settings,
                                  const tl_tokenizer *tokenizer, tl_error *error);

TL_API void tl_corrupter_free(tl_corrupter *corrupter);

/** The caller frees both arrays of `out` with tl_free. Fails, leaving `random` as it was, with
 *  TL_ERR_ARGUMENT for an id that is negative, reserved by the corruption or outside MLM's
 *  vocabulary, and with TL_ERR_LIMIT if there are too few sentinels. */
TL_API tl_status tl_corrupt(tl_corrupted *out, const tl_corrupter *corrupter,
                            const tl_token *tokens, size_t count, tl_random *random,
                            tl_error *error);

/** The inverse. The caller frees `*tokens` with tl_free. `mode` may be NULL, and only UL2 sets it.
 *  Fails with TL_ERR_FORMAT, naming the place, for data that has not the objective's form. */
TL_API tl_status tl_corruption_restore(tl_token **tokens, size_t *count, tl_ul2_mode *mode,
                                       const tl_corrupter *corrupter, const tl_corrupted *example,
                                       tl_error *error);

/** Blocks, one after another and without padding. Token i attends to itself and to the
 *  `positions[i]` tokens before it. */
typedef struct tl_packed {
    size_t block_size;
    size_t block_count;
    size_t document_count;  // empty ones included
    size_t *block_ends;     // [block_count]; the last is the length of the three arrays below
    tl_token *tokens;
    size_t *documents;  // the index of each token's document
    size_t *positions;  // from 0 in each document, and in each piece of one that was cut
} tl_packed;

/** Packs `count` documents, which follow one another in `tokens`, by first-fit decreasing. One that
 *  is longer than a block is cut into whole blocks and a rest; an empty one is skipped.
 *  The caller calls tl_packed_free. Fails with TL_ERR_ARGUMENT if `block_size` is 0. */
TL_API tl_status tl_pack(tl_packed *out, const tl_token *tokens, const size_t *lengths,
                         size_t count, size_t block_size, tl_error *error);

/** Frees the arrays that tl_pack made. */
TL_API void tl_packed_free(tl_packed *packed);

/** The inverse; `*lengths` has `document_count` items. The caller frees both arrays with tl_free.
 *  Fails with TL_ERR_FORMAT, naming the block. */
TL_API tl_status tl_unpack(tl_token **tokens, size_t **lengths, const tl_packed *packed,
                           tl_error *error);

#endif
