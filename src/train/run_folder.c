// A checkpoint is a line of JSON, which the record also is, then the values and their two moments
// as floats, then a checksum of all three.
#include "train/run_folder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/disk.h"
#include "base/file.h"
#include "base/json_checked.h"

static const char *const FILE_NAMES[RUN_FILE_COUNT] = {
    [RUN_LOCK] = "training.lock",
    [RUN_CHECKPOINT] = "checkpoint.bin",
    [RUN_PARTIAL] = "checkpoint.partial",
    [RUN_RECORD] = "training.json",
};

static bool holds(const char *folder, run_file file) {
    char *path = path_join(folder, FILE_NAMES[file]);
    const bool found = path && path_kind_of(path) == PATH_FILE;
    free(path);
    return found;
}

tl_status run_folder_check(const char *path, bool resume, tl_error *error) {
    if (!*path) {
        return FAIL(error, TL_ERR_ARGUMENT, "the output folder's name is empty");
    }
    const path_kind kind = path_kind_of(path);
    if (kind == PATH_MISSING || disk_is_empty_folder(path)) {
        return TL_OK;
    }
    const bool is_unfinished = holds(path, RUN_CHECKPOINT) || holds(path, RUN_LOCK);
    if (resume && (is_unfinished || holds(path, RUN_RECORD))) {
        return TL_OK;
    }
    return FAIL(error, TL_ERR_IO, "%s: %s", path,
                is_unfinished         ? "holds an unfinished run; resume it, or give another folder"
                : kind != PATH_FOLDER ? "not a folder"
                : resume              ? "holds no run to resume, and is not empty"
                                      : "the folder is not empty; give a new or empty one");
}

static json_t *loss_to_json(double loss) {
    return isfinite(loss) ? json_real(loss) : json_null();
}

static double loss_from_json(const json_t *loss) {
    return json_is_number(loss) ? json_number_value(loss) : NAN;
}

// Ends with a newline, and not with a NUL. NULL when out of memory.
static char *describe(const run_folder *self, const tl_train_progress *now, size_t flags,
                      size_t *size) {
    json_t *all = json_pack("{sO sI so so sI}", "settings", self->settings, "step",
                            (json_int_t)now->step, "loss", loss_to_json(now->loss), "eval_loss",
                            loss_to_json(now->eval_loss), "eval_step", (json_int_t)now->eval_step);
    char *text = json_text(all, flags);
    json_decref(all);
    if (text) {
        *size = strlen(text) + 1;
        text[*size - 1] = '\n';
    }
    return text;
}

static tl_status compare_settings(const run_folder *self, const json_t *earlier, tl_error *error) {
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (self->settings, name, value) {
        if (!json_equal(value, json_object_get(earlier, name))) {
            const json_t *was = json_object_get(earlier, name);
            char *text = json_is_null(was)
                             ? NULL
                             : json_text(was, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
            error_set(error, TL_ERR_ARGUMENT,
                      "%s: the run there differs in %s, which was %s; resume it as it was started, "
                      "or give another folder",
                      self->path, strcmp(name, "context") == 0 ? "block_size" : name,
                      text ? text : "not given");
            free(text);
            return TL_ERR_ARGUMENT;
        }
    }
    return TL_OK;
}

static tl_status read_description(const run_folder *self, const char *path, const void *text,
                                  size_t size, tl_train_progress *now, tl_error *error) {
    json_t *all = NULL;
    TRY(json_parse(&all, text, size, path, error));
    const tl_status status = compare_settings(self, json_object_get(all, "settings"), error);
    now->step = json_integer_value(json_object_get(all, "step"));
    now->loss = loss_from_json(json_object_get(all, "loss"));
    now->eval_loss = loss_from_json(json_object_get(all, "eval_loss"));
    now->eval_step = json_integer_value(json_object_get(all, "eval_step"));
    json_decref(all);
    return status;
}

static uint64_t sum_checkpoint(const void *line, size_t size, const optimizer *state) {
    uint64_t sum = checksum_add(0, line, size);
    sum = checksum_add(sum, state->values, state->count * sizeof(float));
    return checksum_add(sum, state->moments, 2 * state->count * sizeof(float));
}

static tl_status read_checkpoint(const run_folder *self, mapped_file file, optimizer *state,
                                 tl_train_progress *now, tl_error *error) {
    const char *path = self->files[RUN_CHECKPOINT];
    const uint8_t *newline = memchr(file.data, '\n', file.size);
    const size_t size = newline ? (size_t)(newline + 1 - file.data) : 0;
    const size_t bytes = state->count * sizeof(float);
    const tl_status status = read_description(self, path, file.data, size, now, error);
    uint64_t sum = 0;
    if (status == TL_OK && file.size == size + 3 * bytes + sizeof sum) {
        memcpy(state->values, file.data + size, bytes);
        memcpy(state->moments, file.data + size + bytes, 2 * bytes);
        memcpy(&sum, file.data + size + 3 * bytes, sizeof sum);
        state->steps = now->step;
        if (sum == sum_checkpoint(file.data, size, state)) {
            return TL_OK;
        }
    }
    return status == TL_ERR_ARGUMENT
               ? status
               : FAIL(error, TL_ERR_FORMAT,
                      "%s: the checkpoint is damaged; remove it to start from the beginning", path);
}

tl_status run_folder_open(run_folder *out, const char *path, json_t *settings, optimizer *state,
                          tl_train_progress *now, tl_error *error) {
    *out = (run_folder){.path = path, .lock = -1, .settings = settings};
    for (int i = 0; i < RUN_FILE_COUNT; i++) {
        out->files[i] = path_join(path, FILE_NAMES[i]);
        if (!out->files[i]) {
            return FAIL_MEMORY(error);
        }
    }
    TRY(disk_try_lock(&out->lock, out->files[RUN_LOCK], error));
    if (out->lock < 0) {
        return FAIL(error, TL_ERR_IO, "%s: another run is using this folder", path);
    }
    disk_remove_temporaries(path);
    const bool has_record = holds(path, RUN_RECORD);
    if (!has_record && !holds(path, RUN_CHECKPOINT)) {
        return TL_OK;
    }
    const char *source = out->files[has_record ? RUN_RECORD : RUN_CHECKPOINT];
    mapped_file file;
    TRY(file_map(&file, source, error));
    const tl_status status = has_record
                                 ? read_description(out, source, file.data, file.size, now, error)
                                 : read_checkpoint(out, file, state, now, error);
    file_unmap(&file);
    out->is_finished = has_record && status == TL_OK;
    return status;
}

static tl_status write_checkpoint(partial_file *file, const char *line, size_t size,
                                  const optimizer *state, tl_error *error) {
    const uint64_t sum = sum_checkpoint(line, size, state);
    TRY(partial_clear(file, error));
    TRY(partial_append(file, line, size, error));
    TRY(partial_append(file, state->values, state->count * sizeof(float), error));
    TRY(partial_append(file, state->moments, 2 * state->count * sizeof(float), error));
    return partial_append(file, &sum, sizeof sum, error);
}

// The temporary file has a fixed name, so that runs which are killed leave at most one.
tl_status run_folder_save(const run_folder *self, const optimizer *state,
                          const tl_train_progress *now, tl_error *error) {
    partial_file file;
    TRY(partial_open(&file, self->files[RUN_PARTIAL], error));
    size_t size = 0;
    char *line = describe(self, now, JSON_COMPACT, &size);
    tl_status status =
        line ? write_checkpoint(&file, line, size, state, error) : FAIL_MEMORY(error);
    if (status == TL_OK) {
        status = partial_finish(&file, self->files[RUN_CHECKPOINT], error);
    }
    partial_close(&file);
    free(line);
    return status;
}

tl_status run_folder_finish(run_folder *self, const tl_train_progress *now, tl_error *error) {
    size_t size = 0;
    char *text = describe(self, now, JSON_INDENT(2), &size);
    const tl_status status =
        text ? disk_write(self->files[RUN_RECORD], text, size, error) : FAIL_MEMORY(error);
    free(text);
    self->is_finished = status == TL_OK;
    return status;
}

void run_folder_close(run_folder *self) {
    if (self->is_finished) {
        disk_remove(self->files[RUN_CHECKPOINT]);
    }
    if (self->lock >= 0) {
        disk_remove(self->files[RUN_PARTIAL]);
        disk_remove(self->files[RUN_LOCK]);
    }
    disk_unlock(self->lock);
    for (int i = 0; i < RUN_FILE_COUNT; i++) {
        free(self->files[i]);
    }
}
