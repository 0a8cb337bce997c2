// Holds out some of the examples, and packs both parts into blocks.
#include "train/dataset.h"

#include <stdlib.h>

#include "base/checksum.h"
#include "base/random.h"
#include "base/sizes.h"

enum { LEAST_CONTEXT = 512, MOST_CONTEXT = 2048 };  // unless one is given

void shuffle(size_t *order, size_t count, uint64_t seed) {
    uint64_t state = random_start(seed);
    for (size_t i = 0; i < count; i++) {
        const size_t other = (size_t)(random_uniform(&state) * (double)(i + 1));
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}

// Moves a random `wanted` examples to the end of the list.
static void hold_out(example_list *list, size_t wanted, uint64_t seed) {
    uint64_t state = random_start(~seed);
    for (size_t left = list->count; left > list->count - wanted; left--) {
        example *chosen = &list->items[(size_t)(random_uniform(&state) * (double)left)];
        const example last = list->items[left - 1];
        list->items[left - 1] = *chosen;
        *chosen = last;
    }
}

static tl_status read_splits(dataset *self, const tl_model *model, const char *path,
                             const tl_train_options *options, tl_error *error) {
    example_list *list = &self->examples;
    TRY(examples_read(list, model, path, error));
    size_t learnt = list->count;
    if (options->eval_data) {
        TRY(examples_read(list, model, options->eval_data, error));
    } else {
        learnt -= MIN(learnt - 1, (size_t)(options->eval_ratio * (double)learnt + 0.5));
        hold_out(list, list->count - learnt, options->seed);
    }
    self->learnt = (split){list->items, .count = learnt};
    self->held_out = (split){list->items + learnt, .count = list->count - learnt};
    self->checksum = checksum_add(learnt, list->rows, list->row_count * sizeof *list->rows);
    for (size_t i = 0; i < list->count; i++) {
        self->checksum = checksum_add(self->checksum, &list->items[i].length, sizeof(size_t));
    }
    return TL_OK;
}

static tl_status choose_context(dataset *self, const tl_model *model, int given, tl_error *error) {
    if (given > model->shape.context) {
        return FAIL(error, TL_ERR_CONTEXT,
                    "the block size is %d, but the model was trained on %d tokens", given,
                    model->shape.context);
    }
    size_t longest = LEAST_CONTEXT;
    for (size_t i = 0; i < self->examples.count; i++) {
        longest = MAX(longest, self->examples.items[i].length);
    }
    self->context = given > 0 ? given : MIN((int)MIN(longest, MOST_CONTEXT), model->shape.context);
    for (size_t i = 0; i < self->examples.count; i++) {
        const example *item = &self->examples.items[i];
        if (item->length > (size_t)self->context && self->cut_count++ == 0) {
            self->cut_line = item->line;
            self->cut_is_held_out = i >= self->learnt.count;
        }
    }
    return TL_OK;
}

static tl_status pack(split *part, int context, tl_error *error) {
    size_t *lengths = calloc(part->count + 1, sizeof *lengths);
    if (!lengths) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < part->count; i++) {
        lengths[i] = part->items[i].length;
    }
    const tl_status status =
        packing_plan(&part->blocks, lengths, part->count, (size_t)context, error);
    free(lengths);
    return status;
}

tl_status dataset_open(dataset *out, const tl_model *model, const char *path,
                       const tl_train_options *options, tl_error *error) {
    *out = (dataset){0};
    TRY(read_splits(out, model, path, options, error));
    TRY(choose_context(out, model, options->context, error));
    TRY(pack(&out->learnt, out->context, error));
    TRY(pack(&out->held_out, out->context, error));
    batch *block = &out->latest_block;
    block->tokens = calloc((size_t)out->context, sizeof *block->tokens);
    block->targets = calloc((size_t)out->context, sizeof *block->targets);
    block->positions = calloc((size_t)out->context, sizeof *block->positions);
    return block->tokens && block->targets && block->positions ? TL_OK : FAIL_MEMORY(error);
}

void dataset_free(dataset *self) {
    examples_free(&self->examples);
    packing_free(&self->learnt.blocks);
    packing_free(&self->held_out.blocks);
    free(self->latest_block.tokens);
    free(self->latest_block.targets);
    free(self->latest_block.positions);
}

const batch *dataset_block(dataset *self, const split *from, size_t index) {
    batch *block = &self->latest_block;
    block->count = 0;
    block->target_count = 0;
    for (size_t i = from->blocks.first_piece[index]; i < from->blocks.first_piece[index + 1]; i++) {
        const packed_piece *part = &from->blocks.pieces[i];
        const example_row *rows =
            self->examples.rows + from->items[part->document].first_row + part->start;
        int length = (int)part->length;
        while (length > 0 && rows[length - 1].target == TL_NO_LABEL) {
            length--;
        }
        for (int position = 0; position < length; position++, block->count++) {
            block->tokens[block->count] = rows[position].token;
            block->targets[block->count] = rows[position].target;
            block->positions[block->count] = position;
            block->target_count += rows[position].target != TL_NO_LABEL;
        }
    }
    return block;
}
