// The shape of attention, the pages of kernels/page.h, and the partials that spans leave.

layout(constant_id = HEADS_CODING) const int CODING = 16;
layout(constant_id = HEADS_SIZE) const int HEAD_SIZE = 32;
layout(constant_id = HEADS_KV_COUNT) const int KV_HEADS = 1;
layout(constant_id = HEADS_GROUP) const int MEMBERS = 1;
layout(constant_id = HEADS_PARTS) const int PARTS = 2;
layout(constant_id = HEADS_OBSERVING) const int OBSERVING = 0;

const int KEYS = 0;
const int VALUES = 1;
const int GROUPED_KEYS = 2;
const int FAR = 0;
const int NEAR = 1;

const int HEADS = KV_HEADS * MEMBERS;
const int STRIPS = DIVIDE_UP(HEAD_SIZE, 32);
const int PADDED = STRIPS * 32;
const int BITS = CODING & CODING_BITS;
const int SCALES_OFFSET = 1024;  // in a strip of Q8_0
const int STRIP_BYTES = BITS * 128 + (BITS == 8 ? 64 : 0);
const int PARTIAL_END = OBSERVING != 0 ? GPU_SPAN : PADDED;

READING(in_tile, attention_tile, 8);

uint64_t strip_at(uint64_t page, int head, int part, int strip) {
    return element_at(page, (head * PARTS + part) * STRIPS + strip, STRIP_BYTES);
}

// Where a strip holds one of the 32 elements of an entry.
int strip_index(int part, int slot, int element) {
    return part == VALUES ? slot * 32 + element : element * 32 + slot;
}

uint get_bits(int bits, uint64_t array, int index) {
    if (bits == 32) {
        return out_uint(array).at[index];
    }
    return bits == 16 ? uint(out_short(array).at[index]) : uint(out_byte(array).at[index]);
}

void put_bits(int bits, uint64_t array, int index, uint value) {
    if (bits == 32) {
        out_uint(array).at[index] = value;
    } else if (bits == 16) {
        out_short(array).at[index] = uint16_t(value);
    } else {
        out_byte(array).at[index] = uint8_t(value);
    }
}

uint64_t partial_at(tile_list list, int row, int span, int head) {
    const int index = ((row - list.first_row) * list.most_spans + span) * HEADS + head;
    return element_at(list.partials, index, (PARTIAL_END + 4) * 4);
}

// A partial's highest score, and the sum of its weights.
vec2 partial_weights(uint64_t partial) {
    return in_vec2(partial).at[PARTIAL_END / 2];
}

// Makes `total` also cover `next`, and gives the factors for their two weighted sums.
vec2 merge_weights(inout vec2 total, vec2 next) {
    const float highest = max(total.x, next.x);
    const vec2 factors = exp(vec2(total.x, next.x) - highest);
    const float sum = fma(next.y, factors.y, total.y * factors.x);
    total = vec2(highest, sum);
    return factors;
}

const float LOWEST = -3e38;
