// The loop of a run. The blocks, the rate and the noise of a step follow from the seed and its
// number alone, so a checkpoint needs no more than the optimiser's state.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/sizes.h"
#include "base/system.h"
#include "model/identity.h"
#include "train/run.h"
#include "train/run_folder.h"

enum { SAVE_MILLISECONDS = 60000 };

typedef struct loop {
    training_run *run;
    const tl_train_options *options;
    const learner *pupil;
    run_folder folder;
    tl_train_progress now;
    int64_t epoch_steps;
    size_t *order;          // of the blocks
    int64_t ordered_epoch;  // or -1
    int64_t blocks_done;    // by this call
    int64_t saved_step;
    double saved_at;
    tl_error *error;
} loop;

static json_t *hexadecimal(uint64_t value) {
    return json_sprintf("%016" PRIx64, value);
}

// A refusal to resume names the first that differs, so the checksum of the data comes after what
// splits it. NULL when out of memory.
static json_t *list_settings(const loop *self) {
    const tl_train_options *given = self->options;
    json_t *all = json_pack(
        "{so so so so si si so so sf ss sf sf sf}", "model",
        hexadecimal(model_identity(self->run->model)), "seed",
        json_sprintf("%" PRIu64, given->seed), "eval_ratio",
        given->eval_data ? json_null() : json_real(given->eval_ratio), "data",
        hexadecimal(self->run->data.checksum), "context", self->run->data.context,
        "accumulation_steps", given->accumulation_steps, "max_steps",
        given->max_steps ? json_integer(given->max_steps) : json_null(), "epochs",
        given->max_steps ? json_null() : json_integer(given->epochs), "learning_rate",
        given->learning_rate, "schedule", given->schedule, "warmup_ratio", given->warmup_ratio,
        "weight_decay", given->weight_decay, "max_grad_norm", given->max_grad_norm);
    if (self->pupil->settings && json_object_update(all, self->pupil->settings) != 0) {
        json_decref(all);
        return NULL;
    }
    return all;
}

static tl_status report(loop *self) {
    const tl_train_options *given = self->options;
    return !given->progress || given->progress(given->user, &self->now) ? TL_OK : TL_ERR_CANCELLED;
}

static tl_status evaluate(loop *self) {
    dataset *data = &self->run->data;
    double sum = 0;
    double targets = 0;
    for (size_t i = 0; i < data->held_out.blocks.block_count; i++) {
        TRY(report(self));
        const lesson next = {.block = dataset_block(data, &data->held_out, i)};
        double loss = 0;
        if (next.block->target_count > 0) {
            TRY(self->pupil->learn(self->pupil->self, &next, &loss, self->error));
        }
        sum += loss;
        targets += next.block->target_count;
    }
    self->now.eval_loss = targets > 0 ? sum / targets : NAN;
    self->now.eval_step = self->now.step;
    return TL_OK;
}

// Scoring a block takes about half as long as learning it.
static void estimate_time(loop *self, size_t blocks_into_step) {
    const dataset *data = &self->run->data;
    const double steps = (double)(self->now.step_count - self->now.step);
    const double epochs = steps / (double)self->epoch_steps;
    const double blocks = epochs * (double)data->learnt.blocks.block_count -
                          (double)blocks_into_step +
                          ceil(epochs) * (double)data->held_out.blocks.block_count / 2;
    self->now.seconds_left = fmax(0, blocks) * self->now.seconds / (double)self->blocks_done;
}

// Adds up the gradients of the step's blocks, and gives their mean loss.
static tl_status accumulate(loop *self, double *mean) {
    dataset *data = &self->run->data;
    const size_t each = (size_t)self->options->accumulation_steps;
    const size_t first = (size_t)(self->now.step % self->epoch_steps) * each;
    const size_t end = MIN(first + each, data->learnt.blocks.block_count);
    double targets = 0;
    for (size_t i = first; i < end; i++) {
        targets += dataset_block(data, &data->learnt, self->order[i])->target_count;
    }
    uint64_t seeds = random_start(random_start(self->options->seed) - (uint64_t)self->now.step - 1);
    double sum = 0;
    for (size_t i = first; i < end; i++) {
        TRY(report(self));
        const double start = system_milliseconds();
        const lesson next = {dataset_block(data, &data->learnt, self->order[i]),
                             (float)(1 / fmax(targets, 1)), random_next(&seeds)};
        double loss = 0;
        if (next.block->target_count > 0) {
            TRY(self->pupil->learn(self->pupil->self, &next, &loss, self->error));
        }
        sum += loss;
        self->now.tokens += next.block->count;
        self->now.seconds += (system_milliseconds() - start) / 1000;
        self->blocks_done++;
        estimate_time(self, i + 1 - first);
    }
    *mean = targets > 0 ? sum / targets : self->now.loss;
    return TL_OK;
}

static tl_status take_step(loop *self) {
    const tl_train_options *given = self->options;
    tl_train_progress *now = &self->now;
    const int64_t epoch = now->step / self->epoch_steps;
    if (epoch != self->ordered_epoch) {
        shuffle(self->order, self->run->data.learnt.blocks.block_count,
                random_start(given->seed) + (uint64_t)epoch);
        self->ordered_epoch = epoch;
    }
    double loss = 0;
    TRY(accumulate(self, &loss));
    schedule kind = SCHEDULE_COSINE;
    schedule_find(&kind, given->schedule);
    const int64_t warmup = (int64_t)ceil(given->warmup_ratio * (double)now->step_count);
    const double factor = schedule_factor(kind, now->step, warmup, now->step_count);
    const update how = {given->learning_rate * factor, given->weight_decay, given->max_grad_norm};
    const double start = system_milliseconds();
    if (!isfinite(optimizer_step(self->pupil->optimizer, &self->run->team, &how))) {
        return FAIL(self->error, TL_ERR_LIMIT,
                    "the gradients of step %" PRId64 " are not finite; lower the learning_rate",
                    now->step + 1);
    }
    now->seconds += (system_milliseconds() - start) / 1000;
    now->loss = loss;
    now->step++;
    return TL_OK;
}

static tl_status save(loop *self) {
    if (self->saved_step != self->now.step) {
        TRY(run_folder_save(&self->folder, self->pupil->optimizer, &self->now, self->error));
    }
    self->saved_step = self->now.step;
    self->saved_at = system_milliseconds();
    return TL_OK;
}

static bool save_is_due(const loop *self) {
    const int steps = self->options->save_steps;
    return steps > 0 ? self->now.step % steps == 0
                     : system_milliseconds() - self->saved_at >= SAVE_MILLISECONDS;
}

static tl_status take_steps(loop *self) {
    tl_train_progress *now = &self->now;
    for (;;) {
        const bool is_last = now->step >= now->step_count;
        if ((is_last || now->step % self->epoch_steps == 0) && now->eval_step != now->step) {
            TRY(evaluate(self));
        }
        if (is_last) {
            return TL_OK;
        }
        TRY(take_step(self));
        if (save_is_due(self)) {
            TRY(save(self));
        }
    }
}

static void introduce(const loop *self) {
    const dataset *data = &self->run->data;
    run_note(self->run,
             "training %zu parameters on %zu examples, with %zu held out: %" PRId64
             " steps of up to %" PRId64 " tokens",
             self->pupil->optimizer->count, data->learnt.count, data->held_out.count,
             self->now.step_count, (int64_t)data->context * self->options->accumulation_steps);
    if (self->now.step > 0) {
        run_note(self->run, "resuming after step %" PRId64, self->now.step);
    } else if (self->options->resume) {
        run_note(self->run, "there is no checkpoint, so the run starts from the beginning");
    }
}

static tl_status train_in_folder(loop *self) {
    if (self->folder.is_finished) {
        run_note(self->run, "%s: the run has already finished", self->run->folder);
        return TL_OK;
    }
    introduce(self);
    self->saved_step = self->now.step;
    self->saved_at = system_milliseconds();
    const tl_status status = take_steps(self);
    if (status == TL_ERR_CANCELLED) {
        TRY(save(self));
        return FAIL(self->error, status, "stopped after step %" PRId64 " of %" PRId64,
                    self->now.step, self->now.step_count);
    }
    TRY(status);
    TRY(save(self));  // so that nothing is lost if the result cannot be written
    TRY(self->pupil->save(self->pupil->self, self->run->folder, self->error));
    TRY(run_folder_finish(&self->folder, &self->now, self->error));
    self->now.seconds_left = 0;
    report(self);
    return TL_OK;
}

tl_status run_train(training_run *self, const learner *pupil, tl_error *error) {
    const tl_train_options *given = &self->options;
    const size_t blocks = self->data.learnt.blocks.block_count;
    loop state = {self, given, pupil, .folder.lock = -1, .ordered_epoch = -1, .error = error};
    state.epoch_steps = (int64_t)DIVIDE_UP(blocks, (size_t)given->accumulation_steps);
    state.now =
        (tl_train_progress){.loss = NAN, .eval_loss = NAN, .eval_step = -1, .seconds_left = NAN};
    state.now.step_count = given->max_steps ? given->max_steps : state.epoch_steps * given->epochs;
    state.order = calloc(blocks, sizeof *state.order);
    json_t *settings = list_settings(&state);
    tl_status status = state.order && settings ? TL_OK : FAIL_MEMORY(error);
    if (status == TL_OK) {
        status = run_folder_open(&state.folder, self->folder, settings, pupil->optimizer,
                                 &state.now, error);
    }
    if (status == TL_OK) {
        status = train_in_folder(&state);
    }
    run_folder_close(&state.folder);
    json_decref(settings);
    free(state.order);
    return status;
}
