// Finds and loads a model, with a progress bar for downloads.
#include "loading.h"

#include <stdio.h>
#include <unistd.h>

#include "console.h"

typedef struct progress {
    bool on_terminal;
    bool drawn;
    double last_drawn;
} progress;

// Erasing to the end of the line lets a shorter one replace a longer.
static void draw_bar(const char *file, uint64_t done, uint64_t total) {
    const double share = total > 0 && done <= total ? (double)done / (double)total : 0;
    fprintf(stderr, "\r%-28.28s ", file);
    bar_draw(share);
    fprintf(stderr, " of %.1f MB\033[K", (double)total / 1e6);
}

static bool on_progress(void *user, const char *file, uint64_t done, uint64_t total) {
    progress *self = user;
    interrupt_catch();  // from here there is a partial file to leave in order
    const double now = seconds_now();
    if (self->on_terminal && (!self->drawn || done == total || now - self->last_drawn >= 0.1)) {
        draw_bar(file, done, total);
        self->drawn = true;
        self->last_drawn = now;
    }
    return !interrupted();
}

static int resolve(char **path, const arguments *given, bool refresh, bool skip_weights) {
    progress bar = {.on_terminal = isatty(STDERR_FILENO)};
    const tl_hub_options options = {
        .size = sizeof options,
        .revision = flag_text(given, "revision"),
        .progress = on_progress,
        .user = &bar,
        .refresh = refresh,
        .skip_weights = skip_weights,
    };
    tl_error error;
    const tl_status status = tl_hub_resolve(path, given->operands[0], &options, &error);
    if (bar.drawn) {
        fputs("\r\033[K", stderr);
    }
    if (status == TL_ERR_CANCELLED) {
        note("the download is paused; the same command resumes it");
    }
    interrupt_release();
    return status == TL_OK ? EXIT_DONE : FAILURE("%s", error.message);
}

int resolve_model(char **path, const arguments *given, bool refresh) {
    return resolve(path, given, refresh, false);
}

int resolve_vocabulary(char **path, const arguments *given) {
    return resolve(path, given, false, true);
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
    for (size_t i = 0; tl_model_note(out->model, i); i++) {
        note("%s", tl_model_note(out->model, i));
    }
    return EXIT_DONE;
}

void unload(loaded *self) {
    tl_engine_free(self->engine);
    tl_model_free(self->model);
}
