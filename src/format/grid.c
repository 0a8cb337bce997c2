// Each trial rounds the values to its levels, and least squares then moves the levels to suit those
// codes. Lanes run across the trials and every sum ascends, so all machines give the same bits.
#include "format/grid.h"

#include <math.h>

#include "base/half.h"
#include "base/sizes.h"

// For each trial, over the values. A miss is the distance from a level to its value, in steps.
typedef struct sums {
    float codes[GRID_TRIALS];
    float codes_squared[GRID_TRIALS];
    float misses[GRID_TRIALS];
    float misses_squared[GRID_TRIALS];
    float products[GRID_TRIALS];
} sums;

// A step that is too small for this is zero as an f16.
static float inverse_of(float step) {
    return fabsf(step) > 0x1p-100F ? 1 / step : 0;
}

// A NaN becomes `low`. Beside 1.5 * 2^23, the last place of a float is 1.
static inline float nearest_code(float place, float low, float high) {
    const float above = place > low ? place : low;
    const float within = above < high ? above : high;
    return (within + 0x1.8p23F) - 0x1.8p23F;
}

// Inlined, so that the sums that a caller does not read are not made. `weights` may be NULL.
static inline __attribute__((always_inline)) sums measure(const grid_run *run, const grid *trials,
                                                          const float *weights) {
    const float low = (float)run->low;
    const float high = (float)run->high;
    float inverses[GRID_TRIALS];
    float bases[GRID_TRIALS];
    for (int t = 0; t < GRID_TRIALS; t++) {
        inverses[t] = inverse_of(trials[t].step);
        bases[t] = trials[t].base;
    }
    sums total = {0};
    for (int t = 0; t < GRID_TRIALS; t++) {
        float codes = 0;
        float codes_squared = 0;
        float misses = 0;
        float misses_squared = 0;
        float products = 0;
        for (int i = 0; i < run->count; i++) {
            const float place = (run->values[i] - bases[t]) * inverses[t];
            const float code = nearest_code(place, low, high);
            const float miss = place - code;
            const float weighted_code = weights ? weights[i] * code : code;
            const float weighted_miss = weights ? weights[i] * miss : miss;
            codes += weighted_code;
            codes_squared += weighted_code * code;
            misses += weighted_miss;
            misses_squared += weighted_miss * miss;
            products += weighted_miss * code;
        }
        total.codes[t] = codes;
        total.codes_squared[t] = codes_squared;
        total.misses[t] = misses;
        total.misses_squared[t] = misses_squared;
        total.products[t] = products;
    }
    return total;
}

// The value of the largest magnitude, or a NaN if there is one.
static float extreme_of(const grid_run *run) {
    uint32_t largest = 0;
    for (int i = 0; i < run->count; i++) {
        const uint32_t bits = float_to_bits(run->values[i]);
        largest = MAX(largest, bits << 1 | bits >> 31);
    }
    return float_from_bits(largest >> 1 | largest << 31);
}

// Large values count for more: cutting them short costs a model more than their error suggests.
static void weigh(const grid_run *run, float extreme, float *weights) {
    const float inverse = inverse_of(extreme);
    float total = 0;
    for (int i = 0; i < run->count; i++) {
        const float share = run->values[i] * inverse;
        weights[i] = share * share;
        total += weights[i];
    }
    const float mean = total / (float)run->count;
    for (int i = 0; i < run->count; i++) {
        weights[i] += mean;
    }
}

float grid_fit_step(const grid_run *run) {
    // Where the extreme value falls, in steps from the lowest code. Many codes leave so little
    // error that cutting the extreme short never pays.
    static const float few[GRID_TRIALS] = {0, -0.25F, 0.25F, -0.5F, 0.5F, -0.75F, 0.75F, 1};
    static const float many[GRID_TRIALS] = {0, -0.4F, 0.4F, 1, 1.5F, 2, 3, 4};
    const float extreme = extreme_of(run);
    if (!isfinite(extreme) || extreme == 0) {
        return extreme;
    }
    const float *places = run->high < 8 ? few : many;
    grid trials[GRID_TRIALS];
    for (int t = 0; t < GRID_TRIALS; t++) {
        trials[t] = (grid){extreme / ((float)run->low + places[t]), 0};
    }
    float weights[GRID_MOST_VALUES];
    weigh(run, extreme, weights);
    const sums total = measure(run, trials, weights);
    float best = trials[0].step;
    float least = INFINITY;
    for (int t = 0; t < GRID_TRIALS; t++) {
        const float stretch = total.products[t] / total.codes_squared[t];
        const float share = trials[t].step / extreme;
        const float error = share * share * (total.misses_squared[t] - stretch * total.products[t]);
        if (error < least) {
            least = error;
            best = trials[t].step * (1 + stretch);
        }
    }
    return best;
}

// Fits miss = stretch * code + shift, and gives the error that is left, in steps squared.
static float refit(grid *levels, const sums *total, int t, float count, float highest_base) {
    const float codes = total->codes[t];
    const float spread = count * total->codes_squared[t] - codes * codes;
    float stretch = (count * total->products[t] - codes * total->misses[t]) / spread;
    float shift = (total->misses[t] - stretch * codes) / count;
    if (!(levels->base + shift * levels->step <= highest_base)) {
        shift = 0;
        stretch = total->products[t] / total->codes_squared[t];
    }
    levels->base += shift * levels->step;
    levels->step *= 1 + stretch;
    return total->misses_squared[t] - stretch * total->products[t] - shift * total->misses[t];
}

grid grid_fit(const grid_run *run, float highest_base) {
    enum { PLACES = 4 };
    // How far each end of the values lies beyond its level, in steps.
    static const float beyond[PLACES] = {0, 0.25F, -0.25F, 0.5F};
    const float extreme = extreme_of(run);
    if (!isfinite(extreme)) {
        return (grid){extreme, 0};
    }
    float bottom = highest_base;
    float top = -INFINITY;
    for (int i = 0; i < run->count; i++) {
        bottom = MIN(bottom, run->values[i]);
        top = MAX(top, run->values[i]);
    }
    const grid plain = {(top - bottom) / (float)run->high, bottom};
    grid best = plain;
    float least = INFINITY;
    for (int first = 0; first < PLACES * PLACES; first += GRID_TRIALS) {
        grid trials[GRID_TRIALS];
        for (int t = 0; t < GRID_TRIALS; t++) {
            const float below = beyond[(first + t) / PLACES];
            const float step = (top - bottom) / ((float)run->high + below + beyond[t % PLACES]);
            trials[t] = (grid){step, MIN(bottom + below * step, highest_base)};
        }
        const sums total = measure(run, trials, NULL);
        for (int t = 0; t < GRID_TRIALS; t++) {
            const float share = trials[t].step / plain.step;
            const float error =
                share * share * refit(&trials[t], &total, t, (float)run->count, highest_base);
            if (error < least) {
                least = error;
                best = trials[t];
            }
        }
    }
    return best;
}

// With no step, every value becomes the base.
static float flat_error(const grid_run *run, float base) {
    float error = 0;
    for (int i = 0; i < run->count; i++) {
        error += (run->values[i] - base) * (run->values[i] - base);
    }
    return error;
}

int grid_choose(const grid_run *run, const grid trials[GRID_TRIALS]) {
    const sums total = measure(run, trials, NULL);
    int best = 0;
    float least = INFINITY;
    for (int t = 0; t < GRID_TRIALS; t++) {
        const float step = trials[t].step;
        const float error =
            step == 0 ? flat_error(run, trials[t].base) : step * step * total.misses_squared[t];
        if (error < least) {
            least = error;
            best = t;
        }
    }
    return best;
}

void grid_round(const grid_run *run, grid levels, int8_t *codes) {
    enum { GROUP = 16 };  // divides every run; a fixed length lets the compiler use vectors
    const float inverse = inverse_of(levels.step);
    const float low = (float)run->low;
    const float high = (float)run->high;
    for (int first = 0; first < run->count; first += GROUP) {
        const float *values = run->values + first;
        int8_t group[GROUP];
        for (int i = 0; i < GROUP; i++) {
            group[i] = (int8_t)nearest_code((values[i] - levels.base) * inverse, low, high);
        }
        memcpy(codes + first, group, sizeof group);
    }
}
