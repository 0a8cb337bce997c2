// The spelling of the last tokens rules out most beams. The others are read as an answer is, which
// leaves out their thinking.
#include "decode/search/beam_stop.h"

#include "decode/request.h"
#include "tokenizer/encode.h"

// Special tokens spell nothing, nor do end tokens that are ignored.
static const char *spelling_of(const tl_request *request, tl_token token, size_t *size) {
    const tl_tokenizer *tokenizer = request->output.tokenizer;
    const char *bytes = tl_tokenizer_token_bytes(tokenizer, token, size);
    if (!bytes || tokenizer_is_special(tokenizer, token) ||
        model_ends_at(request->engine->model, token)) {
        *size = 0;
        return "";
    }
    return bytes;
}

static tl_status spells_stop(bool *out, const tl_request *request, const tl_token *answer,
                             size_t count, tl_error *error) {
    const stop_filter *stops = &request->output.stops;
    const size_t reach = stop_filter_longest(stops);
    size_t first = count - 1;
    size_t size = 0;
    for (size_t before = 0; first > 0 && before < reach; before += size) {
        spelling_of(request, answer[--first], &size);
    }
    buffer tail = {0};
    bool written = true;
    for (size_t i = first; i < count && written; i++) {
        const char *bytes = spelling_of(request, answer[i], &size);
        written = buffer_append(&tail, bytes, size);
    }
    *out = written && stop_filter_finds(stops, tail.data, tail.size, size);
    buffer_free(&tail);
    return written ? TL_OK : FAIL_MEMORY(error);
}

static tl_status reads_stop(bool *out, const tl_request *request, const tl_token *answer,
                            size_t count, tl_error *error) {
    output trial = {0};
    tl_status status = output_start_like(&trial, &request->output, error);
    size_t before = 0;
    for (size_t i = 0; i < count && status == TL_OK; i++) {
        before = trial.text.size;
        if (!model_ends_at(request->engine->model, answer[i])) {
            status = output_push(&trial, answer[i], error);
        }
    }
    const buffer *text = &trial.text;
    *out = stop_filter_finds(&request->output.stops, text->data, text->size, text->size - before);
    output_free(&trial);
    return status;
}

tl_status beam_meets_stop(bool *out, const tl_request *request, const tl_token *answer,
                          size_t count, tl_error *error) {
    *out = false;
    if (request->output.stops.count > 0) {
        TRY(spells_stop(out, request, answer, count, error));
    }
    return *out ? reads_stop(out, request, answer, count, error) : TL_OK;
}
