// Checks a run's options, and reads its data.
#include "train/run.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "train/run_folder.h"

static const tl_train_options DEFAULTS = TL_TRAIN_DEFAULTS;

tl_status check_range(const char *name, double value, double lowest, double highest,
                      tl_error *error) {
    if (value >= lowest && value <= highest) {
        return TL_OK;
    }
    return FAIL(error, TL_ERR_ARGUMENT, "%s: expected %.10g to %.10g; got %.10g", name, lowest,
                highest, value);
}

static tl_status check_options(const tl_train_options *options, tl_error *error) {
    TRY(CHECK_SIZE(options, tl_train_options, error));
    TRY(check_range("threads", options->threads, 0, POOL_MAX_THREADS, error));
    TRY(check_range("context", options->context, 0, INT_MAX, error));
    TRY(check_range("accumulation_steps", options->accumulation_steps, 1, 1e6, error));
    TRY(check_range("epochs", options->epochs, 1, 1e6, error));
    TRY(check_range("max_steps", options->max_steps, 0, INT_MAX, error));
    TRY(check_range("learning_rate", options->learning_rate, 0, 1, error));
    TRY(check_range("warmup_ratio", options->warmup_ratio, 0, 1, error));
    TRY(check_range("weight_decay", options->weight_decay, 0, 10, error));
    TRY(check_range("max_grad_norm", options->max_grad_norm, 0, 1e9, error));
    TRY(check_range("eval_ratio", options->eval_ratio, 0, 0.5, error));
    TRY(check_range("save_steps", options->save_steps, 0, INT_MAX, error));
    schedule kind = SCHEDULE_COSINE;
    if (!schedule_find(&kind, options->schedule)) {
        return FAIL(error, TL_ERR_ARGUMENT, "schedule: expected cosine, linear or constant; got %s",
                    options->schedule ? options->schedule : "none");
    }
    const kernels *table = NULL;
    return kernels_choose(&table, options->isa ? options->isa : "auto", error);
}

tl_status run_settle_options(tl_train_options *out, const tl_train_options *given,
                             tl_error *error) {
    TRY(check_options(given ? given : &DEFAULTS, error));
    *out = given ? *given : DEFAULTS;
    return TL_OK;
}

static tl_status check_readable(const char *path, tl_error *error) {
    mapped_file file;
    TRY(file_map(&file, path, error));
    file_unmap(&file);
    return TL_OK;
}

tl_status tl_train_check(const char *data, const char *out, const tl_train_options *options,
                         tl_error *error) {
    tl_train_options settled;
    TRY(run_settle_options(&settled, options, error));
    TRY(check_readable(data, error));
    if (settled.eval_data) {
        TRY(check_readable(settled.eval_data, error));
    }
    return run_folder_check(out, settled.resume, error);
}

void run_note(const training_run *self, const char *format, ...) {
    char line[sizeof(tl_error){0}.message];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    if (self->options.note) {
        self->options.note(self->options.user, line);
    }
}

tl_status run_open(training_run *out, const tl_model *model, const char *data, const char *folder,
                   const tl_train_options *options, tl_error *error) {
    *out = (training_run){.model = model, .folder = folder};
    TRY(tl_train_check(data, folder, options, error));
    out->options = options ? *options : DEFAULTS;
    TRY(dataset_open(&out->data, model, data, &out->options, error));
    if (out->data.cut_count > 0) {
        const char *eval_data = out->options.eval_data;
        run_note(out,
                 "%zu of the examples, such as line %zu of %s, exceed the block size of %d tokens; "
                 "they are cut into pieces that do not see each other",
                 out->data.cut_count, out->data.cut_line,
                 eval_data && out->data.cut_is_held_out ? eval_data : data, out->data.context);
    }
    return workers_start(&out->team, out->options.threads, out->options.isa, error);
}

void run_close(training_run *self) {
    workers_stop(&self->team);
    dataset_free(&self->data);
}
