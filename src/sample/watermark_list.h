// The green tokens that follow one token: the start of a shuffle of the vocabulary.
#ifndef SAMPLE_WATERMARK_LIST_H
#define SAMPLE_WATERMARK_LIST_H

#include "base/arena.h"
#include "tokenloom/watermark.h"

typedef struct green_list {
    size_t vocabulary_size;
    uint8_t *is_green;  // [vocabulary_size, rounded up to whole blocks] 1 or 0
    uint32_t *places;   // [vocabulary_size] each place's token XOR the place: zeros are in order
    uint32_t seed;      // these two made `is_green`
    size_t count;
} green_list;

// False when out of memory.
bool green_list_allocate(green_list *self, size_t vocabulary_size, arena *memory);

// Fills `is_green`, unless it holds this list already. `previous` is not negative.
void green_list_make(green_list *self, const tl_watermark *watermark, tl_token previous);

#endif
