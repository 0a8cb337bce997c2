// Lists of stages, and the stages that rewrite a fragment.
#include "tokenizer/stage.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/character_tables.h"
#include "tokenizer/rewrite.h"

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

stage stage_remove(bool (*delimits)(int32_t code)) {
    return (stage){.kind = STAGE_SPLIT, .delimits = delimits, .behavior = SPLIT_REMOVED};
}

tl_status stage_list_add_bert_normalizer(stage_list *self, bert_normalizer steps, tl_error *error) {
    const struct {
        bool wanted;
        stage_kind kind;
    } rows[] = {
        {steps.clean, STAGE_BERT_CLEAN},    {steps.space_ideographs, STAGE_SPACE_IDEOGRAPHS},
        {steps.strip_accents, STAGE_NFD},   {steps.strip_accents, STAGE_STRIP_NONSPACING},
        {steps.lowercase, STAGE_LOWERCASE},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].wanted) {
            TRY(stage_list_add(self, (stage){.kind = rows[i].kind}, error));
        }
    }
    return TL_OK;
}

tl_status stage_list_add_bert_splits(stage_list *self, tl_error *error) {
    const stage punctuation = {
        .kind = STAGE_SPLIT, .delimits = character_is_punctuation, .behavior = SPLIT_ISOLATED};
    TRY(stage_list_add(self, stage_remove(character_is_space), error));
    return stage_list_add(self, punctuation, error);
}

static bool starts_with(fragment text, const char *start, size_t size) {
    return text.size >= size && memcmp(text.data, start, size) == 0;
}

static tl_status prepend(rewrite *job) {
    const stage *step = job->step;
    const fragment text = job->text;
    if (text.size == 0 || (step->first_only && !text.first) ||
        (step->unless_present && starts_with(text, step->text, step->text_size))) {
        return TL_OK;
    }
    return rewrite_put(job, step->text, step->text_size, 0);
}

static tl_status replace(rewrite *job) {
    const stage *step = job->step;
    pattern_scan scan = {.text = job->text};
    for (;;) {
        bool found = false;
        TRY(pattern_next(&found, &scan, &step->pattern, job->state, job->error));
        if (!found) {
            return TL_OK;
        }
        TRY(rewrite_keep(job, scan.start));
        TRY(rewrite_put(job, step->text, step->text_size, MAX(scan.end, 1) - 1));
        job->done = scan.end;
    }
}

static tl_status strip_left(rewrite *job) {
    job->done = leading_spaces(job->text.data, job->text.size);
    job->changed = job->done > 0;
    return TL_OK;
}

static tl_status strip_right(rewrite *job) {
    TRY(rewrite_keep(job, size_without_end_spaces(job->text.data, job->text.size)));
    job->done = job->text.size;
    return TL_OK;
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
    job->done = job->text.size;
    return rewrite_put(job, &byte, 1, 0);
}

static tl_status decode_alphabet(rewrite *job) {
    buffer *out = &job->out->text;
    TRY(rewrite_keep(job, job->text.size));
    size_t size = 0;
    job->changed = bytes_from_spelling(out->data, &size, job->text.data, job->text.size);
    buffer_truncate(out, size);
    return TL_OK;
}

// `shorter` takes the place of each `longer`.
static void shorten(buffer *text, const char *longer, const char *shorter) {
    size_t kept = 0;
    for (size_t at = 0; at < text->size;) {
        const fragment rest = {.data = text->data + at, .size = text->size - at};
        if (!starts_with(rest, longer, strlen(longer))) {
            text->data[kept++] = text->data[at++];
            continue;
        }
        for (const char *letter = shorter; *letter; letter++) {
            text->data[kept++] = *letter;
        }
        at += strlen(longer);
    }
    buffer_truncate(text, kept);
}

static tl_status decode_word_piece(rewrite *job) {
    static const char *const cleanups[][2] = {
        {" .", "."},   {" ?", "?"},     {" !", "!"},     {" ,", ","},
        {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},   {" do not", " don't"},
        {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
    };
    const stage *step = job->step;
    if (starts_with(job->text, step->text, step->text_size)) {
        job->done = step->text_size;
    } else {
        TRY(rewrite_put(job, " ", 1, 0));
    }
    TRY(rewrite_keep(job, job->text.size));
    for (size_t i = 0; step->cleanup && i < COUNT_OF(cleanups); i++) {
        shorten(&job->out->text, cleanups[i][0], cleanups[i][1]);
    }
    return TL_OK;
}

static tl_status (*const rewrites[])(rewrite *job) = {
    [STAGE_NFC] = rewrite_normal_form,
    [STAGE_NFD] = rewrite_normal_form,
    [STAGE_NFKC] = rewrite_normal_form,
    [STAGE_NFKD] = rewrite_normal_form,
    [STAGE_LOWERCASE] = rewrite_characters,
    [STAGE_STRIP_MARKS] = rewrite_characters,
    [STAGE_STRIP_NONSPACING] = rewrite_characters,
    [STAGE_BERT_CLEAN] = rewrite_characters,
    [STAGE_NMT_CLEAN] = rewrite_characters,
    [STAGE_SPACE_IDEOGRAPHS] = rewrite_characters,
    [STAGE_MAP_GRAPHEMES] = rewrite_graphemes_by_map,
    [STAGE_MAP_PREFIXES] = rewrite_prefixes_by_map,
    [STAGE_STRIP_LEFT] = strip_left,
    [STAGE_STRIP_RIGHT] = strip_right,
    [STAGE_PREPEND] = prepend,
    [STAGE_REPLACE] = replace,
    [STAGE_BYTE_FALLBACK] = decode_byte_token,
    [STAGE_BYTE_LEVEL] = decode_alphabet,
    [STAGE_WORD_PIECE] = decode_word_piece,
};

tl_status stage_rewrite(const stage *self, fragment *text, stage_output *storage, matcher *state,
                        tl_error *error) {
    rewrite job = {.step = self, .text = *text, .out = storage, .state = state, .error = error};
    buffer_truncate(&storage->text, 0);
    TRY(rewrites[self->kind](&job));
    if (job.changed) {
        TRY(rewrite_keep(&job, text->size));
        text->data = storage->text.data;
        text->size = storage->text.size;
        text->origins = text->origins ? storage->origins : NULL;
    }
    return TL_OK;
}

tl_status stage_list_rewrite(const stage_list *self, fragment *text,
                             stage_output storage[MAX_STAGES], matcher *state, tl_error *error) {
    for (size_t i = 0; i < self->count; i++) {
        TRY(stage_rewrite(&self->items[i], text, &storage[i], state, error));
    }
    return TL_OK;
}

void stage_storage_free(stage_output storage[MAX_STAGES]) {
    for (size_t i = 0; i < MAX_STAGES; i++) {
        buffer_free(&storage[i].text);
        free(storage[i].origins);
    }
}
