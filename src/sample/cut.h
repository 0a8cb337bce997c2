// Where a sorted list would be cut, found in linear time without sorting it.
#ifndef SAMPLE_CUT_H
#define SAMPLE_CUT_H

#include <stddef.h>
#include <stdint.h>

#define ALL_TIES SIZE_MAX

// Keeps every score above `score`, and the first `ties` that equal it.
typedef struct cut {
    float score;
    size_t ties;
} cut;

enum { CUT_DIGIT_BITS = 11, CUT_BUCKETS = 1 << CUT_DIGIT_BITS };

typedef struct cut_scratch {
    uint32_t *places;  // as long as the longest list
    double buckets[CUT_BUCKETS];
} cut_scratch;

// The cut that keeps the fewest best `scores` whose `amounts` add up to `target`, which is above 0;
// all that have an amount, if they fall short. NULL counts 1 for each. `count` is above 0, and no
// score is NaN or -0.
cut cut_find(const float *scores, const float *amounts, size_t count, double target,
             cut_scratch *scratch);

#endif
