// Writes a batch's results, and finds where an earlier run stopped.
#include "batch_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "console.h"

#define OTHERWISE "give another OUT, or pass --overwrite to start again"

static bool value_is(const tl_json_field *field, const char *start) {
    return strncmp(field->value, start, strlen(start)) == 0;
}

// False if the line is not JSON.
static bool count_result(batch_output *self, const char *line, size_t size) {
    tl_json_field *fields = NULL;
    size_t count = 0;
    if (tl_json_fields(&fields, &count, line, size, "", NULL) != TL_OK) {
        return false;
    }
    bool failed = false;
    for (const tl_json_field *field = fields; field < fields + count; field++) {
        failed |= strcmp(field->name, "error") == 0 && !value_is(field, "null");
        failed |= strcmp(field->name, "response") == 0 && !value_is(field, "{\"status_code\": 200");
    }
    tl_free(fields);
    self->count++;
    self->failures += failed;
    self->size += (off_t)size;
    return true;
}

// A torn line may end anywhere. After a power cut, NULs may stand for what was not written.
static bool has_stamp(const char *line, size_t size, const char *stamp) {
    while (size > 0 && line[size - 1] == '\0') {
        size--;
    }
    return strncmp(line, stamp, size < strlen(stamp) ? size : strlen(stamp)) == 0;
}

// The request of a torn line is left to be read again.
static int match_result(batch_output *self, batch_input *input, const char *line, size_t size) {
    record request;
    input_event event = INPUT_PENDING;
    while (event == INPUT_PENDING) {
        event = batch_input_next(input, &request, true);
    }
    if (event == INPUT_FAILED) {
        return EXIT_FAILED;
    }
    if (event == INPUT_END) {
        return FAILURE("%s: line %zu is past the last request of %s; " OTHERWISE, self->path,
                       self->count + 1, input->name);
    }
    if (!has_stamp(line, size, request.stamp)) {
        return FAILURE(
            "%s belongs to a different input: its line %zu does not answer line %zu of "
            "%s; " OTHERWISE,
            self->path, self->count + 1, request.line, input->name);
    }
    if (line[size - 1] != '\n') {
        batch_input_put_back(input, &request);
        return EXIT_DONE;
    }
    if (!count_result(self, line, size)) {
        return FAILURE("%s: line %zu is damaged; remove it and the lines after it, and resume",
                       self->path, self->count + 1);
    }
    self->input_end = request.end;
    return EXIT_DONE;
}

static int match_results(batch_output *self, batch_input *input) {
    FILE *file = fopen(self->path, "rb");
    if (!file) {
        return FAILURE("%s: %s", self->path, strerror(errno));
    }
    char *line = NULL;
    size_t capacity = 0;
    int status = EXIT_DONE;
    for (ssize_t size = 0; status == EXIT_DONE && (size = getline(&line, &capacity, file)) > 0;) {
        status = match_result(self, input, line, (size_t)size);
    }
    if (status == EXIT_DONE && !feof(file)) {
        status = FAILURE("%s: %s", self->path, strerror(errno));
    }
    free(line);
    fclose(file);
    return status;
}

static int refuse_input(const struct stat *file, const char *name, const batch_input *input) {
    if (S_ISREG(file->st_mode) && file->st_dev == input->file.st_dev &&
        file->st_ino == input->file.st_ino) {
        return FAILURE("%s is the input itself; write the results to another file", name);
    }
    return EXIT_DONE;
}

static int claim_file(batch_output *self, output_mode mode, batch_input *input) {
    struct stat file;
    if (flock(self->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        self->unused = false;
        return FAILURE("%s: another batch is writing it", self->path);
    }
    if (fstat(self->descriptor, &file) != 0) {
        return FAILURE("%s: %s", self->path, strerror(errno));
    }
    if (mode == OUTPUT_NEW && file.st_size > 0) {
        return FAILURE("%s exists; pass --resume to continue it, or --overwrite to replace it",
                       self->path);
    }
    return mode == OUTPUT_RESUME ? match_results(self, input) : EXIT_DONE;
}

int batch_output_open(batch_output *out, const char *path, output_mode mode, batch_input *input) {
    *out = (batch_output){.path = path, .descriptor = -1};
    struct stat file;
    const bool exists = (path ? stat(path, &file) : fstat(STDOUT_FILENO, &file)) == 0;
    if (exists && refuse_input(&file, path ? path : "stdout", input) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    if (!path) {
        return EXIT_DONE;
    }
    out->descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT, 0666);
    if (out->descriptor < 0) {
        return FAILURE("%s: %s", path, strerror(errno));
    }
    out->unused = !exists;
    out->is_file = !exists || S_ISREG(file.st_mode);
    if (!out->is_file && mode == OUTPUT_RESUME) {
        return FAILURE("%s: --resume needs a regular file", path);
    }
    return out->is_file ? claim_file(out, mode, input) : EXIT_DONE;
}

int batch_output_begin(batch_output *self) {
    self->unused = false;
    if (self->is_file && ftruncate(self->descriptor, self->size) != 0) {
        return FAILURE("%s: %s", self->path, strerror(errno));
    }
    return EXIT_DONE;
}

int batch_output_write(batch_output *self, const char *line, size_t size) {
    if (!self->path) {
        output_write(line, size);
        return EXIT_DONE;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(self->descriptor, line + done, size - done);
        if (written < 0) {
            note("%s: %s%s", self->path, strerror(errno),
                 self->is_file ? "; --resume continues it" : "");
            batch_output_begin(self);
            return EXIT_FAILED;
        }
        done += (size_t)written;
    }
    self->size += (off_t)size;
    return EXIT_DONE;
}

bool batch_output_is_closed(const batch_output *self) {
    return !self->path && output_is_closed();
}

int batch_output_close(batch_output *self) {
    if (self->descriptor < 0) {
        return EXIT_DONE;
    }
    if (self->unused) {
        unlink(self->path);
    }
    const bool stored = !self->is_file || fsync(self->descriptor) == 0;
    const bool closed = close(self->descriptor) == 0;
    return stored && closed ? EXIT_DONE : FAILURE("%s: %s", self->path, strerror(errno));
}
