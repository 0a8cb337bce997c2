// Dropping spans behind sentinels, for span corruption and for UL2's denoisers.
#ifndef TRAIN_DATA_SPANS_H
#define TRAIN_DATA_SPANS_H

#include "train/data/corrupter.h"

tl_status sentinels_settle(tl_corruption *settings, const tl_tokenizer *tokenizer, tl_error *error);

bool is_sentinel(const tl_corruption *settings, int64_t token);

tl_status denoiser_check(const tl_denoiser *how, tl_error *error);

// Adds to the inputs and labels of `out`.
tl_status spans_drop(tl_corrupted *out, const tl_corruption *settings, const tl_denoiser *how,
                     const tl_token *tokens, size_t count, tl_random *random, tl_error *error);

// Reads the inputs from `first`.
tl_status spans_restore(restored *out, const tl_corruption *settings, const tl_corrupted *example,
                        size_t first, tl_error *error);

#endif
