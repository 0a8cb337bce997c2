// Fits the time of a pass as a fixed part, mostly reading the weights, plus a part for each row.
#include "decode/draft/costs.h"

#include "base/sizes.h"

static const double MEMORY = 0.97;
static const double PRIOR_SPREAD = 60;  // the prior counts as passes with this variance, summed
static const double LEAST_SHARE = 0.04;
static const double OUTLIER = 1.5;  // times the expected; the thread was probably interrupted

typedef struct line {
    double fixed;
    double per_row;
} line;

static line fit(const pass_costs *self) {
    const double rows = self->rows / self->weight;
    const double time = self->time / self->weight;
    const double expected = self->prior * time / (1 + self->prior * (rows - 1));
    const double spread = self->rows_squared - self->rows * rows;
    const double covariance = self->rows_times_time - self->rows * time;
    const double slope = (covariance + PRIOR_SPREAD * expected) / (spread + PRIOR_SPREAD);
    const double per_row = MIN(MAX(slope, 0), time / rows);
    return (line){time - per_row * rows, per_row};
}

void costs_record(pass_costs *self, int rows, double milliseconds) {
    if (self->weight > 0) {
        const line known = fit(self);
        milliseconds = MIN(milliseconds, OUTLIER * (known.fixed + known.per_row * rows));
    }
    if (milliseconds > 0) {
        self->weight = self->weight * MEMORY + 1;
        self->rows = self->rows * MEMORY + rows;
        self->rows_squared = self->rows_squared * MEMORY + (double)rows * rows;
        self->time = self->time * MEMORY + milliseconds;
        self->rows_times_time = self->rows_times_time * MEMORY + rows * milliseconds;
    }
}

float costs_of_row(const pass_costs *self, int requests) {
    const line known = self->weight > 0 ? fit(self) : (line){1 - self->prior, self->prior};
    return (float)MAX(LEAST_SHARE, known.per_row / (known.fixed / requests + known.per_row));
}
