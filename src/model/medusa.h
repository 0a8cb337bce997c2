// Medusa heads (Cai et al. 2024, arXiv 2401.10774). From the final state h of token t, head k gives
// token t + 2 + k the logits O (W_k h + b_k). O is the model's own output matrix, cut down to a
// shortlist of tokens, so all the heads cost one small product.
#ifndef MODEL_MEDUSA_H
#define MODEL_MEDUSA_H

#include "kernels/device.h"
#include "model/model.h"

#define MEDUSA_FILE "medusa.safetensors"

enum { MEDUSA_MAX_HEADS = 8 };

// As they are trained and stored.
typedef struct medusa_weights {
    int head_count;
    int token_count;
    tl_token *tokens;  // the shortlist, ascending
    float *values;     // W [head_count, width, width], then b [head_count, width]
} medusa_weights;

static inline size_t medusa_matrix_values(int head_count, int width) {
    return (size_t)head_count * (size_t)width * (size_t)width;
}

// Replaces MEDUSA_FILE in `folder` in one step. The file also says which model they are for.
tl_status medusa_write(const medusa_weights *self, const tl_model *model, const char *folder,
                       tl_error *error);

// `path` is such a file or its folder. Fails with TL_ERR_ARGUMENT for the heads of another model;
// the same one in another format or quantisation is none. The caller frees `out` either way.
tl_status medusa_read(medusa_weights *out, const tl_model *model, const char *path,
                      tl_error *error);

void medusa_weights_free(medusa_weights *self);

// Ready to run, with their working memory.
typedef struct medusa {
    int head_count;
    int token_count;
    tl_token *tokens;
    device *device;
    linear heads;      // [head_count * width, width]
    linear shortlist;  // [token_count, width]
    operand state;     // [1, width]
    operand moved;     // [head_count, width]
    float *logits;     // [head_count, token_count]
    region memory;
} medusa;

// With no `path`, `*out` is NULL. The device must not be used once the heads are freed.
tl_status medusa_load(medusa **out, const tl_model *model, device *on, const char *path,
                      tl_error *error);
void medusa_free(medusa *self);

// Fills `logits` from a final state.
tl_status medusa_score(medusa *self, const float *state, tl_error *error);

#endif
