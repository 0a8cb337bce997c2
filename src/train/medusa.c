// A run that trains Medusa heads on a frozen model.
#include "tokenloom/medusa.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "train/medusa_heads.h"
#include "train/medusa_states.h"

typedef struct medusa_run {
    training_run run;
    frozen_states frozen;
    medusa_heads heads;
    optimizer optimizer;
    json_t *settings;
} medusa_run;

typedef struct tally {
    tl_token token;
    size_t count;
} tally;

static int by_token(const void *left, const void *right) {
    const tally *a = left;
    const tally *b = right;
    return (a->token > b->token) - (a->token < b->token);
}

static int by_falling_count(const void *left, const void *right) {
    const tally *a = left;
    const tally *b = right;
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count) : by_token(a, b);
}

// Counts the tokens that a head could be asked for: all of an answer's but the first.
static size_t count_targets(tally *tallies, dataset *data) {
    size_t total = 0;
    for (size_t i = 0; i < data->learnt.blocks.block_count; i++) {
        const batch *block = dataset_block(data, &data->learnt, i);
        for (int at = 1; at < block->count; at++) {
            const tl_token token = block->targets[at];
            if (token != TL_NO_LABEL && block->targets[at - 1] != TL_NO_LABEL &&
                block->positions[at] > 0) {
                tallies[token] = (tally){token, tallies[token].count + 1};
                total++;
            }
        }
    }
    return total;
}

// `tallies` has one for each of the model's tokens.
static tl_status start_heads(medusa_run *self, tally *tallies, const tl_medusa_options *given,
                             const char *data, tl_error *error) {
    const tl_model *model = self->run.model;
    const size_t total = count_targets(tallies, &self->run.data);
    if (total == 0) {
        return FAIL(error, TL_ERR_FORMAT, "%s: no answer has the two tokens that a head needs",
                    data);
    }
    qsort(tallies, (size_t)model->shape.vocabulary_size, sizeof *tallies, by_falling_count);
    int count = 0;
    size_t covered = 0;
    while (count < given->shortlist && covered < total) {
        covered += tallies[count++].count;
    }
    qsort(tallies, (size_t)count, sizeof *tallies, by_token);
    tl_token *tokens = calloc((size_t)count + 1, sizeof *tokens);
    if (!tokens) {
        return FAIL_MEMORY(error);
    }
    for (int i = 0; i < count; i++) {
        tokens[i] = tallies[i].token;
    }
    run_note(&self->run, "the shortlist of %d tokens covers %.1f%% of the answers' %zu", count,
             100.0 * (double)covered / (double)total, total);
    return medusa_heads_start(&self->heads, model, given->heads, tokens, count,
                              self->run.data.context, error);
}

// On the block with the most targets.
static tl_status calibrate(medusa_run *self, tl_error *error) {
    dataset *data = &self->run.data;
    size_t fullest = 0;
    int most = 0;
    for (size_t i = 0; i < data->learnt.blocks.block_count; i++) {
        const int count = dataset_block(data, &data->learnt, i)->target_count;
        fullest = count > most ? i : fullest;
        most = MAX(most, count);
    }
    TRY(frozen_states_read(self->heads.states, &self->frozen,
                           dataset_block(data, &data->learnt, fullest), error));
    medusa_heads_calibrate(&self->heads, most);
    return TL_OK;
}

static tl_status learn(void *context, const lesson *next, double *loss, tl_error *error) {
    medusa_run *self = context;
    TRY(frozen_states_read(self->heads.states, &self->frozen, next->block, error));
    *loss = medusa_heads_learn(&self->heads, &self->run.team, next->block, next->weight,
                               self->optimizer.gradients);
    return TL_OK;
}

static tl_status save(void *context, const char *folder, tl_error *error) {
    const medusa_run *self = context;
    medusa_weights folded = self->heads.weights;
    folded.values = calloc(self->heads.value_count, sizeof *folded.values);
    if (!folded.values) {
        return FAIL_MEMORY(error);
    }
    medusa_heads_fold(folded.values, &self->heads);
    const tl_status status = medusa_write(&folded, self->run.model, folder, error);
    free(folded.values);
    return status;
}

static tl_status train(medusa_run *self, const tl_medusa_options *given, const char *data,
                       tl_error *error) {
    const model_shape *shape = &self->run.model->shape;
    tally *tallies = calloc((size_t)shape->vocabulary_size, sizeof *tallies);
    const tl_status status =
        tallies ? start_heads(self, tallies, given, data, error) : FAIL_MEMORY(error);
    free(tallies);
    TRY(status);
    TRY(frozen_states_start(&self->frozen, &self->run, error));
    TRY(calibrate(self, error));
    TRY(optimizer_start(&self->optimizer, self->heads.weights.values, self->heads.value_count,
                        medusa_matrix_values(given->heads, shape->width), error));
    self->settings = json_pack("{si si}", "heads", given->heads, "shortlist", given->shortlist);
    if (!self->settings) {
        return FAIL_MEMORY(error);
    }
    return run_train(&self->run, &(learner){self, &self->optimizer, self->settings, learn, save},
                     error);
}

tl_status tl_train_medusa(const tl_model *model, const char *data, const char *out,
                          const tl_medusa_options *medusa_options, const tl_train_options *options,
                          tl_error *error) {
    static const tl_medusa_options DEFAULTS = TL_MEDUSA_DEFAULTS;
    const tl_medusa_options *given = medusa_options ? medusa_options : &DEFAULTS;
    TRY(CHECK_SIZE(given, tl_medusa_options, error));
    TRY(check_range("heads", given->heads, 1, MEDUSA_MAX_HEADS, error));
    TRY(check_range("shortlist", given->shortlist, 1, INT32_MAX, error));
    tl_train_options usual = TL_TRAIN_DEFAULTS;
    usual.learning_rate = TL_MEDUSA_LEARNING_RATE;
    usual.epochs = TL_MEDUSA_EPOCHS;
    medusa_run self = {0};
    tl_status status = run_open(&self.run, model, data, out, options ? options : &usual, error);
    status = status == TL_OK ? train(&self, given, data, error) : status;
    json_decref(self.settings);
    optimizer_free(&self.optimizer);
    medusa_heads_free(&self.heads);
    frozen_states_free(&self.frozen);
    run_close(&self.run);
    return status;
}
