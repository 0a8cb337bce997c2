// A row of logits as it stands: its best token.
#ifndef SAMPLE_ROW_H
#define SAMPLE_ROW_H

#include "base/error.h"

// Fails with TL_ERR_ARGUMENT unless every place in a row of `count` has a token id.
tl_status row_check_size(size_t count, tl_error *error);

// Fails with TL_ERR_NO_TOKEN unless `top`, the highest logit of a row, is finite.
tl_status row_check_top(float top, tl_error *error);

// The lowest id with the highest logit. Fails as row_check_top does.
tl_status row_best(tl_token *out, const float *logits, size_t count, tl_error *error);

#endif
