// Copies weights out of their tensors: reordered, converted and packed.
#ifndef MODEL_FILL_H
#define MODEL_FILL_H

#include "model/plan.h"

// Widens a vector to `place->rows` floats.
void fill_vector(const placement *place, float *values);

// The working memory that fill_panels needs for this matrix; a multiple of 64.
size_t fill_scratch_bytes(const placement *place);

// Packs panels `first` to `end` - 1 in the matrix's type, then drops the source pages it has read.
void fill_panels(const placement *place, int first, int end, void *scratch);

#endif
