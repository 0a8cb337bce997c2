// Copies weights out of their tensors: reordered, converted and packed.
#ifndef MODEL_FILL_H
#define MODEL_FILL_H

#include "model/plan.h"

// Where a row lies in the source.
size_t fill_source_row(const placement *place, int row);

// Widens a vector to `place->rows` floats.
void fill_vector(const placement *place, float *values);

// The working memory that fill_panels needs for this matrix; a multiple of 64.
size_t fill_scratch_bytes(const placement *place);

// Points `rows` at up to PANEL_ROWS rows in the matrix's type. Where that is not the source's, the
// start of the scratch is then free for a row of floats.
void fill_rows(const placement *place, int first, int count, void *scratch, const uint8_t **rows);

// Packs panels `first` to `end` - 1 in the matrix's type, then drops the source pages it has read.
void fill_panels(const placement *place, int first, int end, void *scratch);

#endif
