// Copies weights out of their tensors, a panel at a time so that each byte is read from memory
// once.
#include "model/fill.h"

#include "base/sizes.h"

// Stored for adjacent pairs, a head's row 2i + j is our row i + j * half.
size_t fill_source_row(const placement *place, int row) {
    if (place->paired_rows > 0) {
        const int half = place->paired_rows / 2;
        const int within = row % place->paired_rows;
        row += 2 * (within % half) + within / half - within;
    }
    if (place->woven_rows > 0) {
        row += 2 * (row - row % place->woven_rows);
    }
    return (size_t)place->first_row + (size_t)row;
}

void fill_vector(const placement *place, float *values) {
    const block_traits *traits = &BLOCK_TRAITS[place->source->type];
    for (int i = 0; i < place->rows; i++) {
        traits->decode(place->source->data + fill_source_row(place, i) * (size_t)traits->bytes,
                       &values[i], 1);
        values[i] = place->offset != 0 ? values[i] + place->offset : values[i];
    }
}

// The scratch is this many rows of floats: one to decode into, then a panel as stored and a panel
// as converted. No type takes more room than floats do.
enum { SCRATCH_ROWS = 1 + 2 * PANEL_ROWS };

static size_t scratch_row_bytes(const placement *place) {
    return ROUND_UP((size_t)place->matrix->columns * sizeof(float), CACHE_LINE);
}

size_t fill_scratch_bytes(const placement *place) {
    const bool direct = !place->transposed && place->matrix->type == place->source->type;
    return direct ? 0 : SCRATCH_ROWS * scratch_row_bytes(place);
}

static uint8_t *scratch_row(const placement *place, void *scratch, int row) {
    return (uint8_t *)scratch + (size_t)row * scratch_row_bytes(place);
}

// Gathers `count` rows of a matrix of floats that is stored as [columns, rows], in strips of
// columns that stay in the cache.
static void gather_transposed(const placement *place, int first, int count, void *scratch,
                              const uint8_t **rows) {
    enum { STRIP = 8 };
    const size_t size = (size_t)BLOCK_TRAITS[place->source->type].bytes;
    const size_t stride = (size_t)place->source->shape[1] * size;
    const size_t columns = (size_t)place->matrix->columns;
    for (size_t start = 0; start < columns; start += STRIP) {
        for (int i = 0; i < count; i++) {
            const uint8_t *from = place->source->data + fill_source_row(place, first + i) * size;
            uint8_t *to = scratch_row(place, scratch, 1 + i);
            for (size_t column = start; column < MIN(start + STRIP, columns); column++) {
                if (size == sizeof(float)) {
                    memcpy(to + column * size, from + column * stride, sizeof(float));
                } else {
                    memcpy(to + column * size, from + column * stride, sizeof(uint16_t));
                }
            }
            rows[i] = to;
        }
    }
}

static void convert(const placement *place, int count, void *scratch, const uint8_t **rows) {
    const size_t columns = (size_t)place->matrix->columns;
    for (int i = 0; i < count; i++) {
        uint8_t *converted = scratch_row(place, scratch, 1 + PANEL_ROWS + i);
        BLOCK_TRAITS[place->source->type].decode(rows[i], scratch, columns);
        BLOCK_TRAITS[place->matrix->type].encode(scratch, converted, columns);
        rows[i] = converted;
    }
}

static size_t source_row_bytes(const placement *place) {
    return block_bytes(place->source->type, (size_t)place->matrix->columns);
}

void fill_rows(const placement *place, int first, int count, void *scratch, const uint8_t **rows) {
    if (place->transposed) {
        gather_transposed(place, first, count, scratch, rows);
    } else {
        const size_t row_bytes = source_row_bytes(place);
        for (int i = 0; i < count; i++) {
            rows[i] = place->source->data + fill_source_row(place, first + i) * row_bytes;
        }
    }
    if (place->matrix->type != place->source->type) {
        convert(place, count, scratch, rows);
    }
}

static void fill_panel(const placement *place, int panel, void *scratch) {
    const int first = panel * PANEL_ROWS;
    const int count = MIN(PANEL_ROWS, place->rows - first);
    const uint8_t *rows[PANEL_ROWS] = {0};
    fill_rows(place, first, count, scratch, rows);
    for (int i = count; i < PANEL_ROWS; i++) {
        rows[i] = rows[0];
    }
    matrix_pack_panel(place->matrix, panel, rows);
}

void fill_panels(const placement *place, int first, int end, void *scratch) {
    for (int panel = first; panel < end; panel++) {
        fill_panel(place, panel, scratch);
    }
    if (place->transposed) {
        tensor_drop_pages(place->source, 0, place->source->size);
        return;
    }
    // Paired rows come from anywhere in their heads.
    const int first_row = MAX(first * PANEL_ROWS - place->paired_rows, 0);
    const int end_row = MIN(end * PANEL_ROWS + place->paired_rows, place->rows);
    const size_t row_bytes = source_row_bytes(place);
    const bool woven = place->woven_rows > 0;
    const size_t from =
        woven ? fill_source_row(place, first_row) : (size_t)place->first_row + first_row;
    const size_t to =
        woven ? fill_source_row(place, end_row - 1) + 1 : (size_t)place->first_row + end_row;
    tensor_drop_pages(place->source, from * row_bytes, (to - from) * row_bytes);
}
