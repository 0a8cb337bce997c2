// A batch's progress bar and summary.
#include "batch_progress.h"

#include <inttypes.h>
#include <unistd.h>

#include "console.h"

enum { SHOWN_FAILURES = 10 };

void progress_start(batch_progress *out, const batch_input *input, const batch_output *output) {
    *out = (batch_progress){
        .input = input,
        .output = output,
        .on_terminal = isatty(STDERR_FILENO) && !isatty(input->descriptor),
        .started = seconds_now(),
        .earlier_count = output->count,
        .earlier_end = output->input_end,
    };
}

void progress_add(batch_progress *self, const task *done) {
    self->cut_short += done->cut_short;
    self->prompt_tokens += done->prompt_tokens;
    self->completion_tokens += done->completion_tokens;
    if (done->failure && ++self->failures <= SHOWN_FAILURES) {
        progress_erase(self);
        note("%s: line %zu: %s", self->input->name, done->line, done->failure);
    }
}

// Progress is measured in bytes of the input, which need not then be read twice.
static void draw_share(const batch_progress *self, double seconds) {
    const double total = (double)self->input->file.st_size;
    const double done = (double)self->output->input_end;
    if (!S_ISREG(self->input->file.st_mode) || total <= 0 || done > total) {
        return;
    }
    bar_draw(done / total);
    fputs(", ", stderr);
    if (self->output->input_end > self->earlier_end) {
        const int64_t left =
            (int64_t)(seconds * (total - done) / (done - (double)self->earlier_end));
        fprintf(stderr, "%" PRId64 ":%02d:%02d left, ", left / 3600, (int)(left / 60 % 60),
                (int)(left % 60));
    }
}

void progress_draw(batch_progress *self) {
    const double now = seconds_now();
    if (!self->on_terminal || now - self->last_drawn < 0.1) {
        return;
    }
    fputc('\r', stderr);
    draw_share(self, now - self->started);
    fprintf(stderr, "%zu done, %zu failed\033[K", self->output->count, self->output->failures);
    self->drawn = true;
    self->last_drawn = now;
}

void progress_erase(batch_progress *self) {
    if (self->drawn) {
        fputs("\r\033[K", stderr);
        self->drawn = false;
    }
}

void progress_summarize(batch_progress *self) {
    const double seconds = seconds_now() - self->started;
    const size_t count = self->output->count;
    char earlier[48] = "";
    if (self->earlier_count > 0) {
        snprintf(earlier, sizeof earlier, " (%zu from before)", self->earlier_count);
    }
    char cut[64] = "";
    if (self->cut_short > 0) {
        snprintf(cut, sizeof cut, ", %zu reached the token limit", self->cut_short);
    }
    progress_erase(self);
    note("%zu result%s%s, %zu failed%s; read %" PRId64 " tokens and generated %" PRId64
         " in %.1f s, %.1f a second",
         count, count == 1 ? "" : "s", earlier, self->output->failures, cut, self->prompt_tokens,
         self->completion_tokens, seconds,
         seconds > 0 ? (double)self->completion_tokens / seconds : 0);
}
