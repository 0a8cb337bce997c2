// Lays tokens out as a plan of packing says, and takes such blocks apart again.
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "tokenloom/data.h"
#include "train/data/packing.h"

// Where each document starts, and then their total. NULL when out of memory.
static size_t *starts_of(const size_t *lengths, size_t count) {
    size_t *starts = calloc(count + 1, sizeof *starts);
    for (size_t i = 0; starts && i < count; i++) {
        starts[i + 1] = starts[i] + lengths[i];
    }
    return starts;
}

static tl_status lay_out(tl_packed *out, const packing *plan, const tl_token *tokens,
                         const size_t *starts, tl_error *error) {
    const size_t room = starts[out->document_count] + 1;
    out->block_count = plan->block_count;
    out->block_ends = calloc(plan->block_count + 1, sizeof *out->block_ends);
    out->tokens = calloc(room, sizeof *out->tokens);
    out->documents = calloc(room, sizeof *out->documents);
    out->positions = calloc(room, sizeof *out->positions);
    if (!out->block_ends || !out->tokens || !out->documents || !out->positions) {
        return FAIL_MEMORY(error);
    }
    size_t done = 0;
    for (const packed_piece *it = plan->pieces; it != END_OF(plan->pieces, plan->piece_count);
         it++) {
        for (size_t i = 0; i < it->length; i++, done++) {
            out->tokens[done] = tokens[starts[it->document] + it->start + i];
            out->documents[done] = it->document;
            out->positions[done] = i;
        }
        out->block_ends[it->block] = done;
    }
    return TL_OK;
}

tl_status tl_pack(tl_packed *out, const tl_token *tokens, const size_t *lengths, size_t count,
                  size_t block_size, tl_error *error) {
    *out = (tl_packed){.block_size = block_size, .document_count = count};
    packing plan;
    tl_status status = packing_plan(&plan, lengths, count, block_size, error);
    size_t *starts = starts_of(lengths, count);
    if (status == TL_OK) {
        status = starts ? lay_out(out, &plan, tokens, starts, error) : FAIL_MEMORY(error);
    }
    if (status != TL_OK) {
        tl_packed_free(out);
    }
    free(starts);
    packing_free(&plan);
    return status;
}

void tl_packed_free(tl_packed *packed) {
    if (packed) {
        free(packed->block_ends);
        free(packed->tokens);
        free(packed->documents);
        free(packed->positions);
        *packed = (tl_packed){0};
    }
}

// Adds the block's tokens to the lengths of their documents.
static tl_status measure_block(size_t *lengths, const tl_packed *packed, size_t start, size_t end,
                               tl_error *error) {
    if (end <= start || end - start > packed->block_size) {
        return FAIL(error, TL_ERR_FORMAT, "it must have 1 to %zu tokens", packed->block_size);
    }
    for (size_t i = start; i < end; i++) {
        const size_t document = packed->documents[i];
        if (document >= packed->document_count) {
            return FAIL(error, TL_ERR_FORMAT, "token %zu is of document %zu, but there are %zu",
                        i - start, document, packed->document_count);
        }
        const bool continues = i > start && document == packed->documents[i - 1];
        const size_t position = continues ? packed->positions[i - 1] + 1 : 0;
        if (packed->positions[i] != position) {
            return FAIL(error, TL_ERR_FORMAT, "token %zu has position %zu, not %zu", i - start,
                        packed->positions[i], position);
        }
        if (!continues && lengths[document] % packed->block_size != 0) {
            return FAIL(error, TL_ERR_FORMAT, "token %zu is of document %zu, which has ended",
                        i - start, document);
        }
        lengths[document]++;
    }
    return TL_OK;
}

static tl_status take_apart(tl_token **tokens, size_t *lengths, const tl_packed *packed,
                            tl_error *error) {
    size_t total = 0;
    for (size_t i = 0; i < packed->block_count; total = packed->block_ends[i++]) {
        if (measure_block(lengths, packed, total, packed->block_ends[i], error) != TL_OK) {
            error_prefix(error, "block %zu", i);
            return TL_ERR_FORMAT;
        }
    }
    size_t *places = starts_of(lengths, packed->document_count);
    *tokens = places ? calloc(total + 1, sizeof **tokens) : NULL;
    for (size_t i = 0; *tokens && i < total; i++) {
        (*tokens)[places[packed->documents[i]]++] = packed->tokens[i];
    }
    free(places);
    return *tokens ? TL_OK : FAIL_MEMORY(error);
}

tl_status tl_unpack(tl_token **tokens, size_t **lengths, const tl_packed *packed, tl_error *error) {
    *tokens = NULL;
    const size_t count = packed->document_count;
    *lengths = calloc(count > 0 ? count : 1, sizeof **lengths);
    const tl_status status =
        *lengths ? take_apart(tokens, *lengths, packed, error) : FAIL_MEMORY(error);
    if (status != TL_OK) {
        free(*lengths);
        *lengths = NULL;
    }
    return status;
}
