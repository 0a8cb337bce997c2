// A binary search among the protected ranges.
#include "tokenizer/protection.h"

bool protection_overlaps(const protection *self, fragment text) {
    if (self->count == 0) {
        return false;
    }
    const size_t start = text.origins[0].start;
    const size_t end = text.origins[text.size - 1].end;
    size_t low = 0;
    size_t high = self->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (self->ranges[middle].end <= start) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    while (low < self->count && self->ranges[low].start == self->ranges[low].end) {
        low++;
    }
    return low < self->count && self->ranges[low].start < end;
}
