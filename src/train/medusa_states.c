// Runs the frozen model as inference does, so the heads learn from the states that they will get.
#include "train/medusa_states.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/checksum.h"
#include "base/sizes.h"
#include "decode/rows.h"

enum { PASS_ROWS = 256 };

tl_status frozen_states_start(frozen_states *out, const training_run *run, tl_error *error) {
    *out = (frozen_states){run->model, .final_layer = run->model->shape.layer_count};
    out->tokens = calloc((size_t)run->data.context, sizeof *out->tokens);
    out->rows = calloc(PASS_ROWS, sizeof *out->rows);
    if (!out->tokens || !out->rows) {
        return FAIL_MEMORY(error);
    }
    const runner_settings settings = {
        .threads = pool_size(run->team.pool),
        .isa = run->team.kernels->name,
        .batch_size = PASS_ROWS,
        .kv_type = BLOCK_F16,
    };
    return runner_new(&out->runner, run->model, &settings, error);
}

void frozen_states_free(frozen_states *self) {
    if (self->runner) {
        cache_roll_back(runner_cache(self->runner), &self->sequence, 0);
        runner_free(self->runner);
    }
    for (size_t i = 0; i < self->kept_count; i++) {
        free(self->kept[i]);
    }
    free(self->kept);
    interner_free(&self->blocks);
    free(self->tokens);
    free(self->rows);
}

// Moves `*out` past the states of the document in rows `first` up to `end`. The prompt that it
// shares with the one before, such as a system message, is not computed again.
static tl_status compute_document(float **out, frozen_states *self, const batch *block, int first,
                                  int end, tl_error *error) {
    const tl_token *tokens = block->tokens + first;
    const tl_token *targets = block->targets + first;
    int done = 0;
    while (done < MIN(self->sequence.length, end - first) && tokens[done] == self->tokens[done] &&
           targets[done] == TL_NO_LABEL) {
        done++;
    }
    cache_roll_back(runner_cache(self->runner), &self->sequence, done);
    while (done < end - first) {
        const int count = MIN(PASS_ROWS, end - first - done);
        rows_chain(self->rows, 0, &self->sequence, tokens + done, count, 0);
        for (int i = 0; i < count; i++, done++) {
            self->tokens[done] = tokens[done];
            if (targets[done] != TL_NO_LABEL) {
                self->rows[i].hidden = (taps){&self->final_layer, 1, *out};
                *out += self->model->shape.width;
            }
        }
        TRY(forward(self->runner, self->rows, count, NULL, error));
    }
    return TL_OK;
}

static tl_status compute_block(float *out, frozen_states *self, const batch *block,
                               tl_error *error) {
    for (int first = 0, end = 1; end <= block->count; end++) {
        if (end == block->count || block->positions[end] == 0) {
            TRY(compute_document(&out, self, block, first, end, error));
            first = end;
        }
    }
    return TL_OK;
}

static uint64_t block_checksum(const batch *block) {
    const size_t count = (size_t)block->count;
    uint64_t sum = checksum_add(0, block->tokens, count * sizeof *block->tokens);
    sum = checksum_add(sum, block->targets, count * sizeof *block->targets);
    return checksum_add(sum, block->positions, count * sizeof *block->positions);
}

tl_status frozen_states_read(float *out, frozen_states *self, const batch *block, tl_error *error) {
    const size_t count = (size_t)block->target_count * (size_t)self->model->shape.width;
    const uint64_t key = block_checksum(block);
    uint32_t place = interner_find(&self->blocks, &key, sizeof key);
    if (place == MAP_NONE) {
        TRY(compute_block(out, self, block, error));
        uint16_t *narrow = malloc(count * sizeof *narrow);
        if (narrow && RESERVE(self->kept, self->kept_capacity, self->kept_count + 1)) {
            place = interner_add(&self->blocks, &key, sizeof key);
        }
        if (place == MAP_NONE) {
            free(narrow);
            return FAIL_MEMORY(error);
        }
        self->kept[self->kept_count++] = narrow;
        BLOCK_TRAITS[BLOCK_BF16].encode(out, narrow, count);
    }
    BLOCK_TRAITS[BLOCK_BF16].decode(self->kept[place], out, count);
    return TL_OK;
}
