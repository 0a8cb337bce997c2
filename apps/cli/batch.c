// tokenloom batch: keeps the engine supplied with requests, and writes their results in order.
#include <stdlib.h>
#include <string.h>

#include "batch_progress.h"
#include "console.h"
#include "input.h"
#include "loading.h"

enum {
    DEFAULT_PARALLEL = 16,
    MOST_PARALLEL = 256,
    WINDOW = 1024,          // tasks from the oldest without a written result to the newest
    HELD_BYTES = 16 << 20,  // of results that wait for an older one, before reading pauses
};

typedef struct batch {
    task_setup setup;
    batch_input input;
    batch_output output;
    batch_progress progress;
    bool all_read;
    size_t parallel;
    task *live[MOST_PARALLEL];
    size_t live_count;
    task window[WINDOW];  // a ring, in which a task stands at the number of results before its own
    size_t started;       // how many tasks, those of earlier runs included
    size_t held_bytes;
} batch;

// Waits for input only when there is nothing else to do.
static int start_tasks(batch *self) {
    while (!self->all_read && self->live_count < self->parallel &&
           self->started - self->output.count < WINDOW && self->held_bytes < HELD_BYTES) {
        record next;
        const bool idle = self->started == self->output.count;
        const input_event event = batch_input_next(&self->input, &next, idle);
        if (event != INPUT_RECORD) {
            self->all_read = event == INPUT_END;
            return event == INPUT_FAILED ? EXIT_FAILED : EXIT_DONE;
        }
        task *added = &self->window[self->started++ % WINDOW];
        task_start(added, &self->setup, &next, self->started);
        if (task_is_live(added)) {
            self->live[self->live_count++] = added;
        } else {
            self->held_bytes += added->result.size;
        }
    }
    return EXIT_DONE;
}

static void collect_tasks(batch *self) {
    for (size_t i = self->live_count; i-- > 0;) {
        task_collect(self->live[i]);
        if (!task_is_live(self->live[i])) {
            self->held_bytes += self->live[i]->result.size;
            self->live[i] = self->live[--self->live_count];
        }
    }
}

static int write_results(batch *self) {
    batch_output *output = &self->output;
    while (output->count < self->started && !task_is_live(&self->window[output->count % WINDOW])) {
        task *done = &self->window[output->count % WINDOW];
        if (!output->is_file) {
            progress_erase(&self->progress);
        }
        if (done->result.failed) {
            return FAILURE("out of memory");
        }
        if (batch_output_write(output, done->result.data, done->result.size) != EXIT_DONE) {
            return EXIT_FAILED;
        }
        output->count++;
        output->failures += done->failure != NULL;
        output->input_end = done->input_end;
        progress_add(&self->progress, done);
        self->held_bytes -= done->result.size;
        task_free(done);
    }
    return EXIT_DONE;
}

// An answer that was cut off is never written, so resuming does it again.
static int work(batch *self) {
    self->started = self->output.count;
    progress_start(&self->progress, &self->input, &self->output);
    interrupt_catch();
    int status = EXIT_DONE;
    bool finished = false;
    while (status == EXIT_DONE && !finished && !interrupted() &&
           !batch_output_is_closed(&self->output)) {
        progress_draw(&self->progress);
        status = start_tasks(self);
        if (status == EXIT_DONE && !interrupted()) {  // which may have cut a pipe's last line short
            tl_engine_step(self->setup.with.engine);
            collect_tasks(self);
            status = write_results(self);
        }
        finished = self->all_read && self->started == self->output.count;
    }
    progress_erase(&self->progress);
    for (size_t i = 0; i < WINDOW; i++) {
        task_free(&self->window[i]);
    }
    if (status != EXIT_DONE || (!finished && batch_output_is_closed(&self->output))) {
        return status;
    }
    progress_summarize(&self->progress);
    if (!finished && self->output.is_file) {
        note("stopped; the same command with --resume continues %s", self->output.path);
    }
    return self->output.failures > 0 ? EXIT_FAILED : EXIT_DONE;
}

static int load_and_work(batch *self, const arguments *given) {
    char *defaults = NULL;
    loaded session;
    int status = load(&session, given);
    if (status == EXIT_DONE && tl_options_get_json(&defaults, given->options, NULL) != TL_OK) {
        status = FAILURE("out of memory");
    }
    refusal why;
    if (status == EXIT_DONE &&
        !body_open(&self->setup.defaults, defaults, strlen(defaults), "the options", &why)) {
        status = FAILURE("%s", why.message);
    }
    if (status == EXIT_DONE) {
        status = batch_output_begin(&self->output);
    }
    if (status == EXIT_DONE) {
        self->setup.with =
            (service){session.model, session.engine, given->operands[0], given->options, 0};
        status = work(self);
    }
    body_close(&self->setup.defaults);
    tl_free(defaults);
    unload(&session);
    return status;
}

static int open_and_work(batch *self, const arguments *given, const char *out_path,
                         output_mode mode) {
    const char *in_path = given->operands[1] ? given->operands[1] : "-";
    int status = batch_input_open(&self->input, in_path, "request", self->setup.plain);
    if (status == EXIT_DONE) {
        status = batch_output_open(&self->output, out_path, mode, &self->input);
        status = status == EXIT_DONE ? load_and_work(self, given) : status;
        status = batch_output_close(&self->output) == EXIT_DONE ? status : EXIT_FAILED;
    }
    batch_input_close(&self->input);
    return status;
}

static int run(const arguments *given) {
    const char *out_path = flag_text(given, "output");
    out_path = out_path && strcmp(out_path, "-") == 0 ? NULL : out_path;
    const bool resume = flag_text(given, "resume");
    const bool overwrite = flag_text(given, "overwrite");
    if (resume && overwrite) {
        return USAGE_ERROR("give --resume or --overwrite, not both");
    }
    if ((resume || overwrite) && !out_path) {
        return USAGE_ERROR("--%s needs a file: -o OUT", resume ? "resume" : "overwrite");
    }
    if (!given->operands[1] && !input_is_piped()) {
        return USAGE_ERROR("give the requests: as a file IN, or through a pipe");
    }
    int parallel = DEFAULT_PARALLEL;
    if (flag_integer(given, "parallel", 1, MOST_PARALLEL, &parallel) != EXIT_DONE) {
        return EXIT_USAGE;
    }
    batch *self = calloc(1, sizeof *self);
    if (!self) {
        return FAILURE("out of memory");
    }
    self->parallel = (size_t)parallel;
    self->setup.plain = flag_text(given, "lines");
    self->setup.raw = flag_text(given, "raw");
    const output_mode fresh = overwrite ? OUTPUT_OVERWRITE : OUTPUT_NEW;
    const int status = open_and_work(self, given, out_path, resume ? OUTPUT_RESUME : fresh);
    free(self);
    return status;
}

static const flag FLAGS[] = {
    {"output", "OUT", "Write the results to this file instead of stdout. Also -o."},
    {"resume", NULL, "Keep the results that OUT has, and go on after them."},
    {"overwrite", NULL, "Replace an OUT that exists."},
    {"lines", NULL, "IN is plain text, with a prompt on each line."},
    {"raw", NULL, "Continue each prompt as plain text, with no chat template."},
    {"parallel", "N", "Work on this many requests at once, from 1 to 256. Default: 16."},
    {0},
};

const command BATCH_COMMAND = {
    .name = "batch",
    .operands = "MODEL [IN]",
    .most_operands = 2,
    .summary = "Answer a file of requests, in order",
    .description =
        "Reads a JSON object a line from IN or stdin, and writes a result a line in the same "
        "order. A line has \"prompt\" or \"messages\", and may have \"id\" and any option of a "
        "request, for which the flags are the defaults; or it is a line of an OpenAI batch file. "
        "A bad line gets an error line and the rest go on; the exit status is then 1.",
    .example =
        "tokenloom batch HuggingFaceTB/SmolLM2-135M-Instruct requests.jsonl -o results.jsonl",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL | TL_SCOPE_ENGINE | TL_SCOPE_REQUEST,
    .run = run,
};
