// Turns floats into blocks. Codes are chosen last, for the scales as the block stores them.
#include "format/quantize.h"

#include <math.h>

#include "base/half.h"
#include "base/sizes.h"
#include "format/blocks.h"
#include "format/grid.h"

enum { HALF_BLOCK = SHORT_BLOCK / 2, Q4_K_GROUPS = 8, Q4_K_FACTOR = 63, Q6_K_GROUPS = 16 };

// Gives the value that is read back.
static float store_half(uint8_t *bytes, float value) {
    const uint16_t bits = float_to_f16(value);
    memcpy(bytes, &bits, sizeof bits);
    return float_from_f16(bits);
}

static void fit_centred(const float *values, int low, int high, uint8_t *scale, int8_t *codes) {
    const grid_run run = {values, SHORT_BLOCK, low, high};
    grid_round(&run, (grid){store_half(scale, grid_fit_step(&run)), 0}, codes);
}

static void fit_shifted(const float *values, int high, uint8_t *scale, uint8_t *minimum,
                        int8_t *codes) {
    const grid_run run = {values, SHORT_BLOCK, 0, high};
    const grid best = grid_fit(&run, INFINITY);
    grid_round(&run, (grid){store_half(scale, best.step), store_half(minimum, best.base)}, codes);
}

// Byte i takes the low bits of codes i and i + `count`.
static void pack_nibbles(uint8_t *bytes, const int8_t *codes, int count, int offset) {
    for (int i = 0; i < count; i++) {
        bytes[i] = (uint8_t)(((codes[i] + offset) & 15) | ((codes[i + count] + offset) & 15) << 4);
    }
}

static void pack_fifth_bits(uint8_t *bytes, const int8_t *codes, int offset) {
    uint32_t bits = 0;
    for (int i = 0; i < SHORT_BLOCK; i++) {
        bits |= (uint32_t)((codes[i] + offset) >> 4) << i;
    }
    memcpy(bytes, &bits, sizeof bits);
}

// Kernels that take a code's sign apart cannot hold -128.
void quantize_q8_0(const float *values, void *blocks, size_t count) {
    block_q8_0 *block = blocks;
    for (size_t done = 0; done < count; done += SHORT_BLOCK, block++) {
        fit_centred(values + done, -127, 127, block->scale, block->codes);
    }
}

void quantize_q4_0(const float *values, void *blocks, size_t count) {
    block_q4_0 *block = blocks;
    for (size_t done = 0; done < count; done += SHORT_BLOCK, block++) {
        int8_t codes[SHORT_BLOCK];
        fit_centred(values + done, -8, 7, block->scale, codes);
        pack_nibbles(block->codes, codes, HALF_BLOCK, 8);
    }
}

void quantize_q4_1(const float *values, void *blocks, size_t count) {
    block_q4_1 *block = blocks;
    for (size_t done = 0; done < count; done += SHORT_BLOCK, block++) {
        int8_t codes[SHORT_BLOCK];
        fit_shifted(values + done, 15, block->scale, block->minimum, codes);
        pack_nibbles(block->codes, codes, HALF_BLOCK, 0);
    }
}

void quantize_q5_0(const float *values, void *blocks, size_t count) {
    block_q5_0 *block = blocks;
    for (size_t done = 0; done < count; done += SHORT_BLOCK, block++) {
        int8_t codes[SHORT_BLOCK];
        fit_centred(values + done, -16, 15, block->scale, codes);
        pack_nibbles(block->low, codes, HALF_BLOCK, 16);
        pack_fifth_bits(block->high, codes, 16);
    }
}

void quantize_q5_1(const float *values, void *blocks, size_t count) {
    block_q5_1 *block = blocks;
    for (size_t done = 0; done < count; done += SHORT_BLOCK, block++) {
        int8_t codes[SHORT_BLOCK];
        fit_shifted(values + done, 31, block->scale, block->minimum, codes);
        pack_nibbles(block->low, codes, HALF_BLOCK, 0);
        pack_fifth_bits(block->high, codes, 0);
    }
}

// The one of larger magnitude; a NaN is the largest.
static float larger(float first, float second) {
    return isnan(first) || fabsf(first) >= fabsf(second) ? first : second;
}

// The whole number of units just below `value`, moved by `offset` and kept within the range.
static int factor_near(float value, float unit, int offset, int low, int high) {
    const float factor = unit == 0 ? 0 : floorf(value / unit) + (float)offset;
    return factor > (float)low ? (int)MIN(factor, (float)high) : low;
}

// Groups 0 to 3 have the low 6 bits of bytes 0 to 7. The others have a nibble each of bytes 8 to
// 11, and the 2 bits that those leave.
static void pack_factors(uint8_t *bytes, const int *scales, const int *minimums) {
    for (int i = 0; i < 4; i++) {
        bytes[i] = (uint8_t)(scales[i] | scales[i + 4] >> 4 << 6);
        bytes[i + 4] = (uint8_t)(minimums[i] | minimums[i + 4] >> 4 << 6);
        bytes[i + 8] = (uint8_t)((scales[i + 4] & 15) | (minimums[i + 4] & 15) << 4);
    }
}

static void fill_q4_k(block_q4_k *block, const float *values) {
    grid fits[Q4_K_GROUPS];
    grid widest = {0};
    for (size_t group = 0; group < Q4_K_GROUPS; group++) {
        fits[group] = grid_fit(&(grid_run){values + group * SHORT_BLOCK, SHORT_BLOCK, 0, 15}, 0);
        widest.step = larger(widest.step, fits[group].step);
        widest.base = larger(widest.base, fits[group].base);
    }
    const grid unit = {store_half(block->scale, widest.step / Q4_K_FACTOR),
                       -store_half(block->minimum, -widest.base / Q4_K_FACTOR)};
    int scales[Q4_K_GROUPS];
    int minimums[Q4_K_GROUPS];
    int8_t codes[LONG_BLOCK];
    for (size_t group = 0; group < Q4_K_GROUPS; group++) {
        const grid_run run = {values + group * SHORT_BLOCK, SHORT_BLOCK, 0, 15};
        int factors[GRID_TRIALS][2];
        grid trials[GRID_TRIALS];
        for (int t = 0; t < GRID_TRIALS; t++) {
            factors[t][0] = factor_near(fits[group].step, unit.step, t % 2, 0, Q4_K_FACTOR);
            factors[t][1] = factor_near(fits[group].base, unit.base, t / 2 - 1, 0, Q4_K_FACTOR);
            trials[t] = (grid){unit.step * (float)factors[t][0], unit.base * (float)factors[t][1]};
        }
        const int best = grid_choose(&run, trials);
        scales[group] = factors[best][0];
        minimums[group] = factors[best][1];
        grid_round(&run, trials[best], codes + group * SHORT_BLOCK);
    }
    pack_factors(block->factors, scales, minimums);
    for (size_t first = 0; first < sizeof block->codes; first += SHORT_BLOCK) {
        pack_nibbles(block->codes + first, codes + 2 * first, SHORT_BLOCK, 0);
    }
}

void quantize_q4_k(const float *values, void *blocks, size_t count) {
    block_q4_k *block = blocks;
    for (size_t done = 0; done < count; done += LONG_BLOCK) {
        fill_q4_k(block++, values + done);
    }
}

// In each half of a block, byte i of `high` has the top bits of codes i, i + 32, i + 64 and i + 96.
static void pack_q6_k(block_q6_k *block, const int8_t *codes) {
    for (size_t half = 0; half < 2; half++, codes += LONG_BLOCK / 2) {
        pack_nibbles(block->low + 64 * half, codes, 64, 32);
        for (size_t i = 0; i < SHORT_BLOCK; i++) {
            int bits = 0;
            for (size_t run = 0; run < 4; run++) {
                bits |= (codes[run * SHORT_BLOCK + i] + 32) >> 4 << (2 * run);
            }
            block->high[half * SHORT_BLOCK + i] = (uint8_t)bits;
        }
    }
}

static void fill_q6_k(block_q6_k *block, const float *values) {
    float steps[Q6_K_GROUPS];
    float widest = 0;
    for (size_t group = 0; group < Q6_K_GROUPS; group++) {
        steps[group] = grid_fit_step(&(grid_run){values + group * HALF_BLOCK, HALF_BLOCK, -32, 31});
        widest = larger(widest, steps[group]);
    }
    const float unit = store_half(block->scale, widest / INT8_MIN);
    int8_t codes[LONG_BLOCK];
    for (size_t group = 0; group < Q6_K_GROUPS; group++) {
        const grid_run run = {values + group * HALF_BLOCK, HALF_BLOCK, -32, 31};
        int factors[GRID_TRIALS];
        grid trials[GRID_TRIALS];
        for (int t = 0; t < GRID_TRIALS; t++) {
            factors[t] = factor_near(steps[group], unit, t - 3, INT8_MIN, INT8_MAX);
            trials[t] = (grid){unit * (float)factors[t], 0};
        }
        const int best = grid_choose(&run, trials);
        block->group_scales[group] = (int8_t)factors[best];
        grid_round(&run, trials[best], codes + group * HALF_BLOCK);
    }
    pack_q6_k(block, codes);
}

void quantize_q6_k(const float *values, void *blocks, size_t count) {
    block_q6_k *block = blocks;
    for (size_t done = 0; done < count; done += LONG_BLOCK) {
        fill_q6_k(block++, values + done);
    }
}
