// Adds the watermark's delta to the green tokens.
#include "sample/watermark.h"

#include "base/sizes.h"

static const double LARGEST_DELTA = 100;

tl_status watermark_check(const tl_watermark *watermark, size_t vocabulary_size, tl_error *error) {
    if (!watermark) {
        return TL_OK;
    }
    TRY(CHECK_SIZE(watermark, tl_watermark, error));
    if (!(watermark->gamma > 0 && watermark->gamma < 1)) {
        return FAIL(error, TL_ERR_ARGUMENT, "watermark: gamma must be above 0 and below 1");
    }
    if (!(watermark->delta >= 0 && watermark->delta <= LARGEST_DELTA)) {
        return FAIL(error, TL_ERR_ARGUMENT, "watermark: delta must be from 0 to 100");
    }
    if (vocabulary_size > TL_WATERMARK_MAX_VOCABULARY) {
        return FAIL(error, TL_ERR_LIMIT, "watermark: the vocabulary has %zu tokens; at most %d",
                    vocabulary_size, TL_WATERMARK_MAX_VOCABULARY);
    }
    return TL_OK;
}

// Makes the list for the next token, if the watermark has work in this place. Greedy choice has no
// filters to come after.
static bool prepare(green_list *list, bool after_filters, const tl_sampling *sampling,
                    const tl_history *history) {
    const tl_watermark *watermark = sampling->watermark;
    if (!watermark || history->count == 0 ||
        after_filters != (watermark->after_filters && sampling->temperature > 0)) {
        return false;
    }
    const tl_token previous = history->tokens[history->count - 1];
    if ((size_t)previous >= list->vocabulary_size) {
        return false;
    }
    green_list_make(list, watermark, previous);
    return true;
}

static void add_to_block(float *restrict scores, const uint8_t *restrict is_green, float delta) {
    for (int lane = 0; lane < LANES; lane++) {
        scores[lane] += (float)is_green[lane] * delta;
    }
}

void watermark_logits(float *logits, green_list *list, const tl_sampling *sampling,
                      const tl_history *history) {
    if (!prepare(list, false, sampling, history)) {
        return;
    }
    const size_t size = list->vocabulary_size;
    const float delta = (float)sampling->watermark->delta;
    size_t id = 0;
    for (; id + LANES <= size; id += LANES) {
        add_to_block(logits + id, list->is_green + id, delta);
    }
    for (; id < size; id++) {
        logits[id] += (float)list->is_green[id] * delta;
    }
}

// The temperature is worked into the scores first, so that it does not divide the delta.
void watermark_candidates(candidates *tokens, green_list *list, const tl_sampling *sampling,
                          const tl_history *history) {
    if (!prepare(list, true, sampling, history)) {
        return;
    }
    float best = -INFINITY;
    for (size_t block = 0; block < tokens->block_count; block++) {
        best = MAX(block_peak(tokens->scores + block * LANES), best);
    }
    const float sharpness = (float)(1 / tokens->temperature);
    const float delta = (float)sampling->watermark->delta;
    tokens->top = -INFINITY;
    for (size_t block = 0; block < tokens->block_count; block++) {
        float *scores = tokens->scores + block * LANES;
        for (int lane = 0; lane < LANES; lane++) {
            scores[lane] = (scores[lane] - best) * sharpness;
        }
        add_to_block(scores, list->is_green + tokens->first_ids[block], delta);
        tokens->peaks[block] = block_peak(scores);
        tokens->top = MAX(tokens->peaks[block], tokens->top);
    }
    tokens->temperature = 1;
    tokens->weighed = false;
}
