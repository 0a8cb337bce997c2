// Searches for the evenly spaced levels that lie nearest a run of values.
#ifndef FORMAT_GRID_H
#define FORMAT_GRID_H

#include <stdint.h>

enum {
    GRID_TRIALS = 8,  // that are measured at once, one in each vector lane
    GRID_MOST_VALUES = 32,
};

// A code stands for base + step * code.
typedef struct grid {
    float step;
    float base;
} grid;

typedef struct grid_run {
    const float *values;
    int count;
    int low;  // the range of the codes
    int high;
} grid_run;

// The step of least squared error for a base of 0, with each error weighted by its value's square
// plus the mean square. It is not finite if a value is not.
float grid_fit_step(const grid_run *run);

// The same without weights and with a base, of at most `highest_base`, for codes from 0.
grid grid_fit(const grid_run *run, float highest_base);

// The first of those with the least squared error.
int grid_choose(const grid_run *run, const grid trials[GRID_TRIALS]);

// The code of the level nearest each value.
void grid_round(const grid_run *run, grid levels, int8_t *codes);

#endif
