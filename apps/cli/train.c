// tokenloom train: what its subcommands share.
#include "train.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "console.h"
#include "loading.h"

typedef struct display {
    progress_bar bar;
    tl_train_progress latest;
} display;

static void show_note(void *user, const char *line) {
    display *self = user;
    progress_bar_erase(&self->bar);
    note("%s", line);
}

static void draw(const tl_train_progress *now) {
    fputc('\r', stderr);
    bar_draw((double)now->step / (double)now->step_count);
    fprintf(stderr, " step %" PRId64 "/%" PRId64, now->step, now->step_count);
    if (!isnan(now->loss)) {
        fprintf(stderr, ", loss %.4f", now->loss);
    }
    if (!isnan(now->seconds_left)) {
        const int64_t left = (int64_t)now->seconds_left;
        fprintf(stderr, ", %" PRId64 ":%02d:%02d left", left / 3600, (int)(left / 60 % 60),
                (int)(left % 60));
    }
    fputs("\033[K", stderr);
}

static bool show_progress(void *user, const tl_train_progress *now) {
    display *self = user;
    interrupt_catch();  // from here there is a checkpoint to save
    if (now->eval_step != self->latest.eval_step && !isnan(now->eval_loss)) {
        progress_bar_erase(&self->bar);
        note("step %" PRId64 ": held-out loss %.4f", now->eval_step, now->eval_loss);
    }
    self->latest = *now;
    if (seconds_now() - self->bar.last_drawn >= 0.1 && isatty(STDERR_FILENO)) {
        draw(now);
        self->bar = (progress_bar){true, seconds_now()};
    }
    return !interrupted();
}

static int refuse_both(const arguments *given, const char *one, const char *other) {
    return flag_text(given, one) && flag_text(given, other)
               ? USAGE_ERROR("--%s takes the place of --%s; give one of them", other, one)
               : EXIT_DONE;
}

static int read_flags(const arguments *given, tl_train_options *options) {
    if (given->operand_count < 2 || !flag_text(given, "output")) {
        return USAGE_ERROR("%s takes MODEL, DATA.jsonl and -o DIR", given->command->name);
    }
    const char *device = flag_text(given, "device");
    if (device && strcasecmp(device, "cpu") != 0) {
        return USAGE_ERROR(
            "--device %.80s: training runs only on the cpu; its result then runs on "
            "any device",
            device);
    }
    options->isa = flag_text(given, "isa");
    options->eval_data = flag_text(given, "eval-data");
    options->resume = flag_text(given, "resume") != NULL;
    if (flag_text(given, "schedule")) {
        options->schedule = flag_text(given, "schedule");
    }
    const bool wrong =
        refuse_both(given, "epochs", "max-steps") ||
        refuse_both(given, "eval-ratio", "eval-data") || flag_seed(given, &options->seed) ||
        flag_integer(given, "threads", 1, INT_MAX, &options->threads) ||
        flag_integer(given, "epochs", 1, 1000000, &options->epochs) ||
        flag_integer(given, "max-steps", 1, INT_MAX, &options->max_steps) ||
        flag_integer(given, "block-size", 1, INT_MAX, &options->context) ||
        flag_integer(given, "accumulation-steps", 1, 1000000, &options->accumulation_steps) ||
        flag_integer(given, "save-steps", 1, INT_MAX, &options->save_steps) ||
        flag_number(given, "learning-rate", 0, 1, &options->learning_rate) ||
        flag_number(given, "warmup-ratio", 0, 1, &options->warmup_ratio) ||
        flag_number(given, "weight-decay", 0, 10, &options->weight_decay) ||
        flag_number(given, "max-grad-norm", 0, 1e9, &options->max_grad_norm) ||
        flag_number(given, "eval-ratio", 0, 0.5, &options->eval_ratio);
    return wrong ? EXIT_USAGE : EXIT_DONE;
}

static int load_model(tl_model **model, const arguments *given) {
    char *path = NULL;
    if (resolve_model(&path, given, false) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    tl_error error;
    const tl_status status = tl_model_load(model, path, given->options, &error);
    tl_free(path);
    for (size_t i = 0; status == TL_OK && tl_model_note(*model, i); i++) {
        note("%s", tl_model_note(*model, i));
    }
    return status == TL_OK ? EXIT_DONE : FAILURE("%s", error.message);
}

int train_command(const arguments *given, tl_train_options options, train_function *train,
                  void *own) {
    if (read_flags(given, &options) != EXIT_DONE) {
        return EXIT_USAGE;
    }
    const char *data = given->operands[1];
    const char *out = flag_text(given, "output");
    tl_error error;
    if (tl_train_check(data, out, &options, &error) != TL_OK) {
        note("%s", error.message);
        return error.status == TL_ERR_ARGUMENT ? EXIT_USAGE : EXIT_FAILED;
    }
    tl_model *model = NULL;
    if (load_model(&model, given) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    display shown = {.latest.eval_step = -1};
    options.progress = show_progress;
    options.note = show_note;
    options.user = &shown;
    const tl_status status = train(model, data, out, &options, own, &error);
    tl_model_free(model);
    progress_bar_erase(&shown.bar);
    if (status != TL_OK) {
        return FAILURE("%s%s", error.message,
                       status == TL_ERR_CANCELLED ? "; add --resume to go on" : "");
    }
    const tl_train_progress *last = &shown.latest;
    if (last->tokens > 0) {
        note("wrote %s; last loss %.4f; %" PRId64 " tokens in %.1f s, %.1f a second", out,
             last->loss, last->tokens, last->seconds, (double)last->tokens / last->seconds);
    }
    return EXIT_DONE;
}

static const command *const SUBCOMMANDS[] = {&TRAIN_LORA_COMMAND, &TRAIN_MEDUSA_COMMAND, NULL};

const command TRAIN_COMMAND = {
    .name = "train",
    .summary = "Fit an adapter or draft heads to examples",
    .subcommands = SUBCOMMANDS,
};
