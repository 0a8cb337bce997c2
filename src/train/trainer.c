// Trains an adapter or a whole model: step by step for the caller, or as the learner of a run.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/sizes.h"
#include "train/network.h"
#include "train/run.h"

enum { DEFAULT_RANK = 16, MOST_TOKENS = 1 << 20 };

struct tl_trainer {
    tl_tuning_options tuning;  // with its defaults filled in, and its own base_name
    update rule;
    uint64_t noise_seeds;
    workers own_team;
    adapter *lora;  // or NULL, for all of these:
    parameter_set all;
    optimizer optimizer;
    network network;
    tl_parameter *listed;
    size_t listed_count;
    arena memory;
};

static tl_status settle_tuning(tl_trainer *self, const tl_tuning_options *given, tl_error *error) {
    TRY(given ? CHECK_SIZE(given, tl_tuning_options, error) : TL_OK);
    tl_tuning_options *own = &self->tuning;
    *own = given ? *given : (tl_tuning_options){0};
    TRY(check_range("neftune_alpha", own->neftune_alpha, 0, 1000, error));
    if (own->all_parameters) {
        const char *other = own->target_modules    ? "target_modules"
                            : own->rank != 0       ? "rank"
                            : own->lora_alpha != 0 ? "lora_alpha"
                            : own->use_rslora      ? "use_rslora"
                            : own->base_name       ? "base_name"
                                                   : NULL;
        return other ? FAIL(error, TL_ERR_ARGUMENT, "all_parameters makes no adapter for %s", other)
                     : TL_OK;
    }
    own->rank = own->rank != 0 ? own->rank : DEFAULT_RANK;
    own->lora_alpha = own->lora_alpha != 0 ? own->lora_alpha : 2.0 * own->rank;
    if (own->base_name) {
        own->base_name = arena_copy(&self->memory, own->base_name, strlen(own->base_name));
        return own->base_name ? TL_OK : FAIL_MEMORY(error);
    }
    return TL_OK;
}

static bool list_one(tl_trainer *self, const char *name, const char *suffix, int rows, int columns,
                     float *values) {
    const size_t size = strlen(name) + strlen(suffix) + 1;
    char *whole = arena_allocate(&self->memory, size, 1);
    if (whole) {
        snprintf(whole, size, "%s%s", name, suffix);
    }
    float *gradients = self->optimizer.gradients + (values - self->optimizer.values);
    self->listed[self->listed_count++] =
        (tl_parameter){whole, (size_t)rows, (size_t)columns, values, gradients};
    return whole != NULL;
}

static bool list_parameters(tl_trainer *self) {
    const size_t modules = self->lora ? self->lora->module_count : 0;
    self->listed =
        arena_allocate(&self->memory, 2 * modules + self->all.count, sizeof *self->listed);
    bool fits = self->listed != NULL;
    for (size_t i = 0; fits && i < modules; i++) {
        const adapter_module *it = &self->lora->modules[i];
        fits = list_one(self, it->name, ".lora_A.weight", it->rank, it->inputs, it->a) &&
               list_one(self, it->name, ".lora_B.weight", it->outputs, it->rank, it->b);
    }
    for (size_t i = 0; fits && i < self->all.count; i++) {
        const parameter *it = &self->all.items[i];
        fits = list_one(self, it->name, "", it->transposed ? it->columns : it->rows,
                        it->transposed ? it->rows : MAX(it->columns, 1),
                        self->all.values + it->offset);
    }
    return fits;
}

static tl_status start(tl_trainer *self, const tl_model *model, const tl_tuning_options *tuning,
                       const tl_train_options *options, const workers *team, tl_error *error) {
    TRY(settle_tuning(self, tuning, error));
    self->rule = (update){0, options->weight_decay, options->max_grad_norm};
    self->noise_seeds = random_start(~options->seed);
    tuning = &self->tuning;
    if (tuning->all_parameters) {
        TRY(parameters_copy(&self->all, model, error));
        TRY(optimizer_start(&self->optimizer, self->all.values, self->all.value_count,
                            self->all.matrix_value_count, error));
    } else {
        const adapter_settings settings = {tuning->target_modules, tuning->rank, tuning->lora_alpha,
                                           tuning->use_rslora, options->seed};
        TRY(adapter_new(&self->lora, model, &settings, error));
        TRY(optimizer_start(&self->optimizer, self->lora->values, self->lora->value_count,
                            self->lora->value_count, error));
    }
    TRY(network_start(&self->network, model, team, self->lora, &self->all,
                      self->optimizer.gradients, error));
    return list_parameters(self) ? TL_OK : FAIL_MEMORY(error);
}

static void stop(tl_trainer *self) {
    network_free(&self->network);
    optimizer_free(&self->optimizer);
    parameters_free(&self->all);
    adapter_free(self->lora);
    workers_stop(&self->own_team);
    arena_free(&self->memory);
}

tl_status tl_trainer_new(tl_trainer **out, const tl_model *model, const tl_tuning_options *tuning,
                         const tl_train_options *options, tl_error *error) {
    *out = NULL;
    tl_train_options settled;
    TRY(run_settle_options(&settled, options, error));
    tl_trainer *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    tl_status status = workers_start(&self->own_team, settled.threads, settled.isa, error);
    if (status == TL_OK) {
        status = start(self, model, tuning, &settled, &self->own_team, error);
    }
    if (status != TL_OK) {
        tl_trainer_free(self);
        return status;
    }
    *out = self;
    return TL_OK;
}

void tl_trainer_free(tl_trainer *trainer) {
    if (trainer) {
        stop(trainer);
        free(trainer);
    }
}

const tl_parameter *tl_trainer_parameter(const tl_trainer *trainer, size_t index) {
    return index < trainer->listed_count ? &trainer->listed[index] : NULL;
}

static tl_status learn(void *context, const lesson *next, double *loss, tl_error *error) {
    tl_trainer *self = context;
    TRY(network_prepare(&self->network, next->block, error));
    *loss = network_learn(&self->network, next->weight,
                          (noise){self->tuning.neftune_alpha, next->seed});
    return TL_OK;
}

static tl_status check_block(const batch *block, const model_shape *shape, tl_error *error) {
    for (int i = 0; i < block->count; i++) {
        const int position = block->positions[i];
        const tl_token highest = MAX(block->tokens[i], block->targets[i]);
        if (block->tokens[i] < 0 || highest >= shape->vocabulary_size) {
            return FAIL(error, TL_ERR_ARGUMENT, "token %d is outside the vocabulary of %d",
                        block->tokens[i] < 0 ? block->tokens[i] : highest, shape->vocabulary_size);
        }
        if (position != 0 && (i == 0 || position != block->positions[i - 1] + 1)) {
            return FAIL(error, TL_ERR_ARGUMENT,
                        "position %d, at index %d, neither starts a document nor continues one",
                        position, i);
        }
        if (position >= shape->context) {
            return FAIL(error, TL_ERR_CONTEXT, "position %d is past the model's context of %d",
                        position, shape->context);
        }
    }
    return TL_OK;
}

tl_status tl_trainer_accumulate(double *loss, tl_trainer *trainer, const tl_token *tokens,
                                const tl_token *targets, const int32_t *positions, size_t count,
                                float weight, tl_error *error) {
    TRY(check_range("count", (double)count, 1, MOST_TOKENS, error));
    TRY(check_range("weight", weight, 0, 1e9, error));
    int *copy = calloc(3 * count, sizeof *copy);
    if (!copy) {
        return FAIL_MEMORY(error);
    }
    const batch block = {(int)count, 0, copy, copy + count, copy + 2 * count};
    for (size_t i = 0; i < count; i++) {
        block.tokens[i] = tokens[i];
        block.targets[i] = targets[i];
        block.positions[i] = positions ? positions[i] : (int)i;
    }
    tl_status status = check_block(&block, &trainer->network.model->shape, error);
    if (status == TL_OK) {
        const lesson next = {&block, weight, weight > 0 ? random_next(&trainer->noise_seeds) : 0};
        status = learn(trainer, &next, loss, error);
    }
    free(copy);
    return status;
}

tl_status tl_trainer_step(tl_trainer *trainer, double learning_rate, tl_error *error) {
    TRY(check_range("learning_rate", learning_rate, 0, 1, error));
    trainer->rule.learning_rate = learning_rate;
    return isfinite(optimizer_step(&trainer->optimizer, trainer->network.team, &trainer->rule))
               ? TL_OK
               : FAIL(error, TL_ERR_LIMIT, "the gradients are not finite");
}

tl_status tl_trainer_save(const tl_trainer *trainer, const char *folder, tl_error *error) {
    return trainer->lora ? adapter_write(trainer->lora, folder, trainer->tuning.base_name, error)
                         : parameters_write(&trainer->all, folder, error);
}

static tl_status save(void *context, const char *folder, tl_error *error) {
    return tl_trainer_save(context, folder, error);
}

static tl_status teach(tl_trainer *self, training_run *run, tl_error *error) {
    const tl_tuning_options *tuning = &self->tuning;
    json_t *targets = self->lora ? json_object_get(self->lora->config, "target_modules") : NULL;
    json_t *settings = json_pack("{sO? si sf sb sf}", "target_modules", targets, "rank",
                                 tuning->rank, "lora_alpha", tuning->lora_alpha, "use_rslora",
                                 tuning->use_rslora, "neftune_alpha", tuning->neftune_alpha);
    const learner pupil = {self, &self->optimizer, settings, learn, save};
    const tl_status status = settings ? run_train(run, &pupil, error) : FAIL_MEMORY(error);
    json_decref(settings);
    return status;
}

tl_status tl_train_model(const tl_model *model, const char *data, const char *out,
                         const tl_tuning_options *tuning, const tl_train_options *options,
                         tl_error *error) {
    training_run run;
    tl_trainer trainer = {0};
    tl_status status = run_open(&run, model, data, out, options, error);
    if (status == TL_OK) {
        status = start(&trainer, model, tuning, &run.options, &run.team, error);
    }
    if (status == TL_OK) {
        status = teach(&trainer, &run, error);
    }
    stop(&trainer);
    run_close(&run);
    return status;
}
