// Medusa heads for the tiny llama, in scratch_path("heads").
#ifndef DECODE_RANDOM_HEADS_H
#define DECODE_RANDOM_HEADS_H

#include <stdlib.h>

#include "base/random.h"
#include "decode/harness.h"
#include "model/medusa.h"

enum { HEADS = 3, WAYS = 4 };

// Random heads that guess among the letters a to d, so an answer of those letters often agrees.
static inline int write_heads(void **state) {
    (void)state;
    rig base = rig_open("llama", "{}");
    const int width = base.model->shape.width;
    const size_t count = medusa_matrix_values(HEADS, width) + (size_t)HEADS * width;
    const medusa_weights heads = {HEADS, WAYS, (tl_token[]){65, 66, 67, 68},
                                  calloc(count, sizeof(float))};
    uint64_t random = random_start(1);
    for (size_t i = 0; i < count; i++) {
        heads.values[i] = (float)(random_uniform(&random) - 0.5) / 2;
    }
    ASSERT_OK(medusa_write(&heads, base.model, scratch_path("heads"), &error));
    free(heads.values);
    rig_close(base);
    return 0;
}

#endif
