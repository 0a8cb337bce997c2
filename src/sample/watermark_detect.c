// Counts a text's green tokens, with one shuffle for each distinct token that another follows.
#include <math.h>

#include "sample/row.h"
#include "sample/watermark.h"

// The positions after each token form a chain, which ends with 0: no token is before position 0.
typedef struct detector {
    arena memory;
    green_list list;
    uint32_t *chains;      // [vocabulary_size] the first position of each
    uint32_t *links;       // [count] the next position of the same chain
    uint32_t *seen_after;  // [vocabulary_size] 1 more than the last token whose chain had this one
} detector;

static tl_status check_tokens(size_t vocabulary_size, const tl_token *tokens, size_t count,
                              tl_error *error) {
    if (count > UINT32_MAX) {
        return FAIL(error, TL_ERR_LIMIT, "more than 2^32 - 1 tokens");
    }
    for (size_t i = 0; i < count; i++) {
        if ((size_t)tokens[i] >= vocabulary_size) {
            return FAIL(error, TL_ERR_ARGUMENT,
                        "token %zu has the id %d, which is outside a vocabulary of %zu", i + 1,
                        tokens[i], vocabulary_size);
        }
    }
    return TL_OK;
}

static bool detector_start(detector *self, size_t vocabulary_size, const tl_token *tokens,
                           size_t count) {
    self->chains = arena_allocate(&self->memory, vocabulary_size, sizeof *self->chains);
    self->links = arena_allocate(&self->memory, count + 1, sizeof *self->links);
    self->seen_after = arena_allocate(&self->memory, vocabulary_size, sizeof *self->seen_after);
    if (!self->chains || !self->links || !self->seen_after ||
        !green_list_allocate(&self->list, vocabulary_size, &self->memory)) {
        return false;
    }
    for (size_t i = 1; i < count; i++) {
        self->links[i] = self->chains[tokens[i - 1]];
        self->chains[tokens[i - 1]] = (uint32_t)i;
    }
    return true;
}

static void count_green(tl_watermark_score *score, bool *green, detector *self,
                        const tl_watermark *watermark, const tl_token *tokens, unsigned flags) {
    for (uint32_t previous = 0; previous < self->list.vocabulary_size; previous++) {
        if (self->chains[previous] != 0) {
            green_list_make(&self->list, watermark, (tl_token)previous);
        }
        for (uint32_t at = self->chains[previous]; at != 0; at = self->links[at]) {
            const tl_token token = tokens[at];
            if (flags & TL_WATERMARK_COUNT_REPEATS || self->seen_after[token] != previous + 1) {
                score->scored++;
                score->green += self->list.is_green[token];
            }
            self->seen_after[token] = previous + 1;
            if (green) {
                green[at] = self->list.is_green[token];
            }
        }
    }
}

tl_status tl_watermark_detect(tl_watermark_score *out, bool *green, const tl_watermark *watermark,
                              size_t vocabulary_size, const tl_token *tokens, size_t count,
                              unsigned flags, tl_error *error) {
    if (!out || !watermark || (count > 0 && !tokens)) {
        return FAIL(error, TL_ERR_ARGUMENT, "the result, watermark and tokens must not be NULL");
    }
    TRY(watermark_check(watermark, vocabulary_size, error));
    TRY(row_check_size(vocabulary_size, error));
    TRY(check_tokens(vocabulary_size, tokens, count, error));
    detector self = {0};
    if (!detector_start(&self, vocabulary_size, tokens, count)) {
        arena_free(&self.memory);
        return FAIL_MEMORY(error);
    }
    *out = (tl_watermark_score){0};
    if (green && count > 0) {
        green[0] = false;
    }
    count_green(out, green, &self, watermark, tokens, flags);
    arena_free(&self.memory);
    if (out->scored > 0) {
        const double expected = watermark->gamma * (double)out->scored;
        out->z = ((double)out->green - expected) / sqrt(expected * (1 - watermark->gamma));
    }
    out->p_value = erfc(out->z * M_SQRT1_2) / 2;
    return TL_OK;
}
