// Lists of stages, and the stages that rewrite a fragment.
#include "tokenizer/stage.h"

#include <string.h>

#include "tokenizer/characters.h"
#include "tokenizer/nfc.h"

tl_status stage_list_add(stage_list *self, stage step, tl_error *error) {
    if (self->count == MAX_STAGES) {
        return FAIL(error, TL_ERR_LIMIT, "more than the limit of %d steps", MAX_STAGES);
    }
    step.text = arena_copy(&self->strings, step.text, step.text_size);
    step.pattern.source = arena_copy(&self->strings, step.pattern.source, step.pattern.size);
    if (!step.text || !step.pattern.source) {
        return FAIL_MEMORY(error);
    }
    TRY(pattern_compile(&step.pattern, error));
    self->items[self->count++] = step;
    return TL_OK;
}

void stage_list_free(stage_list *self) {
    for (size_t i = 0; i < self->count; i++) {
        pattern_free(&self->items[i].pattern);
    }
    arena_free(&self->strings);
}

stage stage_prepend(const char *text) {
    return (stage){.kind = STAGE_PREPEND, .text = text, .text_size = strlen(text)};
}

stage stage_replace(const char *literal, const char *text) {
    return (stage){.kind = STAGE_REPLACE,
                   .pattern = {.source = literal, .size = strlen(literal)},
                   .text = text,
                   .text_size = strlen(text)};
}

stage stage_isolate(const char *regex) {
    return (stage){.kind = STAGE_SPLIT,
                   .pattern = {.source = regex, .size = strlen(regex), .is_regex = true},
                   .behavior = SPLIT_ISOLATED};
}

// One rewrite in progress. `out` starts empty, and counts only once `changed` is set.
typedef struct rewrite {
    const stage *step;
    fragment text;
    buffer *out;
    bool changed;
    matcher *state;
    tl_error *error;
} rewrite;

static tl_status emit(rewrite *job, const char *bytes, size_t size) {
    if (job->out->size + size > MAX_TEXT_BYTES) {
        return FAIL(job->error, TL_ERR_LIMIT, "the normalized text is past the limit of 1 GiB");
    }
    job->changed = true;
    return buffer_append(job->out, bytes, size) ? TL_OK : FAIL_MEMORY(job->error);
}

static tl_status compose(rewrite *job) {
    job->changed = true;
    return nfc_append(job->out, job->text.data, job->text.size) ? TL_OK : FAIL_MEMORY(job->error);
}

static tl_status prepend(rewrite *job) {
    const stage *step = job->step;
    const fragment text = job->text;
    const bool present =
        text.size >= step->text_size && memcmp(text.data, step->text, step->text_size) == 0;
    if (text.size == 0 || (step->unless_present && present) || (step->first_only && !text.first)) {
        return TL_OK;
    }
    TRY(emit(job, step->text, step->text_size));
    return emit(job, text.data, text.size);
}

static tl_status replace(rewrite *job) {
    pattern_scan scan = {.text = job->text};
    size_t done = 0;
    for (;;) {
        bool found = false;
        TRY(pattern_next(&found, &scan, &job->step->pattern, job->state, job->error));
        if (!found) {
            return job->changed ? emit(job, job->text.data + done, job->text.size - done) : TL_OK;
        }
        TRY(emit(job, job->text.data + done, scan.start - done));
        TRY(emit(job, job->step->text, job->step->text_size));
        done = scan.end;
    }
}

static int hex_digit(char letter) {
    const int lower = letter | 0x20;
    if (letter >= '0' && letter <= '9') {
        return letter - '0';
    }
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

static tl_status decode_byte_token(rewrite *job) {
    const char *text = job->text.data;
    if (job->text.size != 6 || memcmp(text, "<0x", 3) != 0 || text[5] != '>' ||
        hex_digit(text[3]) < 0 || hex_digit(text[4]) < 0) {
        return TL_OK;
    }
    const char byte = (char)(hex_digit(text[3]) * 16 + hex_digit(text[4]));
    return emit(job, &byte, 1);
}

static tl_status decode_alphabet(rewrite *job) {
    TRY(emit(job, job->text.data, job->text.size));
    size_t size = 0;
    job->changed = bytes_from_spelling(job->out->data, &size, job->text.data, job->text.size);
    buffer_truncate(job->out, size);
    return TL_OK;
}

static tl_status (*const rewrites[])(rewrite *job) = {
    [STAGE_NFC] = compose,
    [STAGE_PREPEND] = prepend,
    [STAGE_REPLACE] = replace,
    [STAGE_BYTE_FALLBACK] = decode_byte_token,
    [STAGE_BYTE_LEVEL] = decode_alphabet,
};

tl_status stage_rewrite(const stage *self, fragment *text, buffer *storage, matcher *state,
                        tl_error *error) {
    rewrite job = {.step = self, .text = *text, .out = storage, .state = state, .error = error};
    buffer_truncate(storage, 0);
    TRY(rewrites[self->kind](&job));
    if (job.changed) {
        text->data = storage->data;
        text->size = storage->size;
        text->origins = NULL;
    }
    return TL_OK;
}

tl_status stage_list_rewrite(const stage_list *self, fragment *text, buffer storage[MAX_STAGES],
                             matcher *state, tl_error *error) {
    for (size_t i = 0; i < self->count; i++) {
        TRY(stage_rewrite(&self->items[i], text, &storage[i], state, error));
    }
    return TL_OK;
}

void stage_storage_free(buffer storage[MAX_STAGES]) {
    for (size_t i = 0; i < MAX_STAGES; i++) {
        buffer_free(&storage[i]);
    }
}
