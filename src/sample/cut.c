// A weighted radix selection: each round sums the amounts by one digit of the score, and goes on
// with only the scores in the bucket where the running sum crosses the target.
#include "sample/cut.h"

#include <string.h>

#include "base/half.h"

// Where each digit starts in a float. The last two share a bit, which is then already settled.
static const int DIGIT_SHIFTS[] = {32 - CUT_DIGIT_BITS, 32 - 2 * CUT_DIGIT_BITS, 0};

static const uint32_t SIGN_BIT = UINT32_C(1) << 31;

typedef struct selection {
    const float *scores;
    const float *amounts;
    size_t count;    // of the scores still in question
    double missing;  // the target, less the amounts of the scores known to be kept
    uint32_t sign;   // of the scores still in question, once the first round has settled it
    cut_scratch *scratch;
} selection;

static inline uint32_t digit_of(uint32_t bits, int shift) {
    return (bits >> shift) % CUT_BUCKETS;
}

static inline double amount_at(const float *amounts, size_t place) {
    return amounts ? amounts[place] : 1;
}

// Walks the buckets from the highest scores down: digits fall for positive floats, then rise for
// negative ones. If rounding leaves the target out of reach, gives the last that holds anything.
static uint32_t crossing_bucket(selection *self, int shift) {
    uint32_t crossing = 0;
    double left = self->missing;
    for (uint32_t rank = 0; rank < CUT_BUCKETS && left > 0; rank++) {
        const uint32_t key = self->sign | rank << shift;
        const uint32_t digit = digit_of(key & SIGN_BIT ? key : key ^ ~SIGN_BIT, shift);
        if (self->scratch->buckets[digit] > 0) {
            crossing = digit;
            self->missing = left;
            left -= self->scratch->buckets[digit];
        }
    }
    self->sign |= (crossing << shift) & SIGN_BIT;
    return crossing;
}

// `places` lists the scores still in question; NULL is all of them. Inlined, so that the long first
// round is compiled for its constants.
__attribute__((always_inline)) static inline void narrow(selection *self, const uint32_t *places,
                                                         int shift) {
    const selection old = *self;
    double *buckets = old.scratch->buckets;
    memset(buckets, 0, sizeof old.scratch->buckets);
#pragma GCC unroll 8
    for (size_t i = 0; i < old.count; i++) {
        const size_t place = places ? places[i] : i;
        buckets[digit_of(float_to_bits(old.scores[place]), shift)] += amount_at(old.amounts, place);
    }
    const uint32_t crossing = crossing_bucket(self, shift);
    uint32_t *kept = old.scratch->places;
    size_t count = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < old.count; i++) {
        const size_t place = places ? places[i] : i;
        kept[count] = (uint32_t)place;
        count += digit_of(float_to_bits(old.scores[place]), shift) == crossing;
    }
    self->count = count;
}

cut cut_find(const float *scores, const float *amounts, size_t count, double target,
             cut_scratch *scratch) {
    selection self = {scores, amounts, count, target, 0, scratch};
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
