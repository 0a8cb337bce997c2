// Finds and loads a model, with a progress bar for downloads.
#include "loading.h"

#include <stdio.h>
#include <unistd.h>

#include "console.h"

// Erasing to the end of the line lets a shorter one replace a longer.
static void draw_bar(const char *file, uint64_t done, uint64_t total) {
    const double share = total > 0 && done <= total ? (double)done / (double)total : 0;
    fprintf(stderr, "\r%-28.28s ", file);
    bar_draw(share);
    fprintf(stderr, " of %.1f MB\033[K", (double)total / 1e6);
}

bool progress_bar_show(void *user, const char *file, uint64_t done, uint64_t total) {
    progress_bar *self = user;
    interrupt_catch();  // from here there is a partial file to leave in order
    const double now = seconds_now();
    if ((!self->drawn || done == total || now - self->last_drawn >= 0.1) && isatty(STDERR_FILENO)) {
        draw_bar(file, done, total);
        self->drawn = true;
        self->last_drawn = now;
    }
    return !interrupted();
}

void progress_bar_erase(const progress_bar *self) {
    if (self->drawn) {
        fputs("\r\033[K", stderr);
    }
}

static int resolve(char **path, const char *name, tl_hub_options options) {
    progress_bar bar = {0};
    options.size = sizeof options;
    options.progress = progress_bar_show;
    options.user = &bar;
    tl_error error;
    const tl_status status = tl_hub_resolve(path, name, &options, &error);
    progress_bar_erase(&bar);
    if (status == TL_ERR_CANCELLED) {
        note("the download is paused; the same command resumes it");
    }
    interrupt_release();
    return status == TL_OK ? EXIT_DONE : FAILURE("%s", error.message);
}

int resolve_model(char **path, const arguments *given, bool refresh) {
    return resolve(path, given->operands[0],
                   (tl_hub_options){.revision = flag_text(given, "revision"), .refresh = refresh});
}

int resolve_vocabulary(char **path, const arguments *given) {
    return resolve(
        path, given->operands[0],
        (tl_hub_options){.revision = flag_text(given, "revision"), .skip_weights = true});
}

int resolve_adapter(char **path, const char *name) {
    return resolve(path, name, (tl_hub_options){.adapter = true});
}

int load(loaded *out, const arguments *given) {
    *out = (loaded){0};
    char *path = NULL;
    if (resolve_model(&path, given, false) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    tl_error error;
    const bool ready = tl_model_load(&out->model, path, given->options, &error) == TL_OK &&
                       tl_engine_new(&out->engine, out->model, given->options, &error) == TL_OK;
    tl_free(path);
    if (!ready) {
        return FAILURE("%s", error.message);
    }
    const bool requests_pick = given->command == &SERVE_COMMAND || given->command == &BATCH_COMMAND;
    if (tl_engine_adapter_name(out->engine, 0) && !requests_pick) {
        return USAGE_ERROR(
            "--lora: NAME=FOLDER is for serve and batch, whose requests pick an adapter; give the "
            "folder alone");
    }
    for (size_t i = 0; tl_model_note(out->model, i); i++) {
        note("%s", tl_model_note(out->model, i));
    }
    for (size_t i = 0; tl_engine_note(out->engine, i); i++) {
        note("%s", tl_engine_note(out->engine, i));
    }
    return EXIT_DONE;
}

void unload(loaded *self) {
    tl_engine_free(self->engine);
    tl_model_free(self->model);
}
