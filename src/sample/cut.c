// A weighted radix selection: each round sums the amounts by one digit of the score, and goes on
// with only the scores in the bucket where the running sum crosses the target.
#include "sample/cut.h"

#include <string.h>

#include "base/half.h"

// Where each digit starts in a key. The last two share a bit, which is then already settled.
static const int DIGIT_SHIFTS[] = {32 - CUT_DIGIT_BITS, 32 - 2 * CUT_DIGIT_BITS, 0};

typedef struct selection {
    const float *scores;
    const float *amounts;
    size_t count;    // of the scores still in question
    double missing;  // the target, less the amounts of the scores known to be kept
    cut_scratch *scratch;
} selection;

// A digit of a key that falls as the score rises.
static inline uint32_t digit_of(float score, int shift) {
    const uint32_t bits = float_to_bits(score);
    const uint32_t key = bits ^ (((bits >> 31) - 1) >> 1);
    return (key >> shift) % CUT_BUCKETS;
}

static inline double amount_at(const float *amounts, size_t place) {
    return amounts ? amounts[place] : 1;
}

// If rounding leaves the target out of reach, gives the last bucket that holds anything.
static uint32_t crossing_bucket(const double *buckets, double *missing) {
    uint32_t crossing = 0;
    double left = *missing;
    for (uint32_t digit = 0; digit < CUT_BUCKETS && left > 0; digit++) {
        if (buckets[digit] > 0) {
            crossing = digit;
            *missing = left;
            left -= buckets[digit];
        }
    }
    return crossing;
}

// `places` lists the scores still in question; NULL is all of them. Inlined, so that the long first
// round is compiled for its constants.
__attribute__((always_inline)) static inline void narrow(selection *self, const uint32_t *places,
                                                         int shift) {
    const selection old = *self;
    double *buckets = old.scratch->buckets;
    memset(buckets, 0, sizeof old.scratch->buckets);
    for (size_t i = 0; i < old.count; i++) {
        const size_t place = places ? places[i] : i;
        buckets[digit_of(old.scores[place], shift)] += amount_at(old.amounts, place);
    }
    const uint32_t crossing = crossing_bucket(buckets, &self->missing);
    uint32_t *kept = old.scratch->places;
    size_t count = 0;
    for (size_t i = 0; i < old.count; i++) {
        const size_t place = places ? places[i] : i;
        kept[count] = (uint32_t)place;
        count += digit_of(old.scores[place], shift) == crossing;
    }
    self->count = count;
}

cut cut_find(const float *scores, const float *amounts, size_t count, double target,
             cut_scratch *scratch) {
    selection self = {scores, amounts, count, target, scratch};
    narrow(&self, NULL, DIGIT_SHIFTS[0]);
    narrow(&self, scratch->places, DIGIT_SHIFTS[1]);
    narrow(&self, scratch->places, DIGIT_SHIFTS[2]);
    // What is left is one score, in the order of the list.
    size_t ties = 0;
    for (; ties < self.count && self.missing > 0; ties++) {
        self.missing -= amount_at(amounts, scratch->places[ties]);
    }
    return (cut){scores[scratch->places[0]], ties < self.count ? ties : ALL_TIES};
}
