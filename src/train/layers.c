// Linear layers and norms, forwards and backwards.
#include "train/layers.h"

#include <math.h>

enum { TASK_ROWS = 16 };

typedef struct bias_job {
    const dense *of;
    row_map map;
    float *y;
} bias_job;

static void add_bias(void *context, size_t first, size_t end) {
    const bias_job *job = context;
    for (size_t row = first; row < end; row++) {
        for (int start = 0; start < job->of->outputs; start += job->map.run) {
            const float *bias = job->of->bias + mapped_row(job->map, start);
            float *y = job->y + row * job->of->outputs + start;
            for (int i = 0; i < job->map.run; i++) {
                y[i] += bias[i];
            }
        }
    }
}

static void multiply(const workers *team, view out, view left, view right, bool add) {
    (add ? product_add : product_set)(team, out, left, right);
}

// The model's own weights and bias hold just this layer's rows.
static row_map weight_map(const dense *self) {
    return self->weight.values.weights ? (row_map){0, self->outputs, 0} : self->map;
}

static view run_of(view whole, row_map map, int start) {
    return whole.weights ? whole : view_rows(whole, mapped_row(map, start), map.run);
}

static void apply(const workers *team, view by, row_map map, view x, view y, bool add) {
    for (int start = 0; start < y.columns; start += map.run) {
        multiply(team, view_columns(y, start, map.run), x, transposed(run_of(by, map, start)), add);
    }
}

void dense_forward(const workers *team, const dense *self, float *x, int rows, float *y, bool add) {
    const view in = view_of(x, rows, self->inputs);
    const view out = view_of(y, rows, self->outputs);
    apply(team, self->weight.values, weight_map(self), in, out, add);
    if (self->bias) {
        bias_job job = {self, weight_map(self), y};
        workers_share(team, add_bias, &job, (size_t)rows, TASK_ROWS);
    }
    if (self->rank > 0) {
        const view reduced = view_of(self->reduced, rows, self->rank);
        product_set(team, reduced, in, transposed(self->a.values));
        team->kernels->scale(self->reduced, self->scale, rows * self->rank, self->reduced);
        apply(team, self->b.values, self->map, reduced, out, true);
    }
}

static void add_gradient(const workers *team, view gradient, row_map map, view x, view dy) {
    for (int start = 0; start < dy.columns; start += map.run) {
        product_add(team, run_of(gradient, map, start),
                    transposed(view_columns(dy, start, map.run)), x);
    }
}

static void pass_back(const workers *team, view by, row_map map, view dy, view dx, bool add) {
    for (int start = 0; start < dy.columns; start += map.run) {
        multiply(team, dx, view_columns(dy, start, map.run), run_of(by, map, start),
                 add || start > 0);
    }
}

static void add_bias_gradient(const dense *self, view dy) {
    for (int start = 0; start < dy.columns; start += self->map.run) {
        float *sums = self->bias_gradient + mapped_row(self->map, start);
        for (size_t row = 0; row < (size_t)dy.rows; row++) {
            for (int i = 0; i < self->map.run; i++) {
                sums[i] += view_row(dy, row)[start + i];
            }
        }
    }
}

void dense_backward(const workers *team, const dense *self, float *x, float *dy, int rows,
                    float *dx, bool add) {
    const view in = view_of(x, rows, self->inputs);
    const view outer = view_of(dy, rows, self->outputs);
    const view inner = view_of(dx, rows, self->inputs);
    if (dx) {
        pass_back(team, self->weight.values, weight_map(self), outer, inner, add);
    }
    if (self->weight.gradient.values) {
        add_gradient(team, self->weight.gradient, self->map, in, outer);
    }
    if (self->bias_gradient) {
        add_bias_gradient(self, outer);
    }
    if (self->rank == 0) {
        return;
    }
    const view reduced = view_of(self->reduced, rows, self->rank);
    add_gradient(team, self->b.gradient, self->map, reduced, outer);
    pass_back(team, self->b.values, self->map, outer, reduced, false);  // now the gradient of A x
    team->kernels->scale(self->reduced, self->scale, rows * self->rank, self->reduced);
    product_add(team, self->a.gradient, transposed(reduced), in);
    if (dx) {
        product_add(team, inner, reduced, self->a.values);
    }
}

typedef struct norm_job {
    const workers *team;
    const trained_norm *of;
    const float *x;
    float *out;
    float *sum;
} norm_job;

static void add_row(const norm_job *job, size_t at) {
    for (size_t i = at; job->sum && i < at + (size_t)job->of->width; i++) {
        job->sum[i] += job->out[i];
    }
}

static void normalize_rows(void *context, size_t first, size_t end) {
    const norm_job *job = context;
    const size_t width = (size_t)job->of->width;
    for (size_t at = first * width; at < end * width; at += width) {
        job->team->kernels->normalize(&job->of->how, job->x + at, (int)width, job->out + at);
        add_row(job, at);
    }
}

void norm_forward(const workers *team, const trained_norm *self, const float *x, size_t rows,
                  float *y, float *sum) {
    norm_job job = {team, self, .x = x};
    job.out = y;
    job.sum = sum;
    workers_share(team, normalize_rows, &job, rows, TASK_ROWS);
}

// With n = (x - mean) * factor and g = gradient * gain, x's gradient is
// factor * (g - shift - n * slope).
typedef struct norm_terms {
    float mean;
    float factor;
    float shift;  // the mean of g, for a norm that centres
    float slope;  // the mean of g * n
} norm_terms;

static norm_terms measure_row(const trained_norm *self, const float *x, const float *gradient) {
    const bool centres = self->how.kind == NORM_LAYER;
    double mean = 0;
    for (int i = 0; centres && i < self->width; i++) {
        mean += x[i];
    }
    mean /= self->width;
    double squares = 0;
    double shift = 0;
    double slope = 0;
    for (int i = 0; i < self->width; i++) {
        const double centred = x[i] - mean;
        const double inner = gradient[i] * self->how.gain[i];
        squares += centred * centred;
        shift += inner;
        slope += inner * centred;
    }
    const double factor = 1 / sqrt(squares / self->width + self->how.epsilon);
    return (norm_terms){(float)mean, (float)factor, centres ? (float)(shift / self->width) : 0,
                        (float)(slope * factor / self->width)};
}

static void pass_rows_back(void *context, size_t first, size_t end) {
    const norm_job *job = context;
    const size_t width = (size_t)job->of->width;
    const float *gain = job->of->how.gain;
    for (size_t at = first * width; at < end * width; at += width) {
        const float *x = job->x + at;
        float *gradient = job->out + at;
        const norm_terms terms = measure_row(job->of, x, gradient);
        for (size_t i = 0; i < width; i++) {
            const float normed = (x[i] - terms.mean) * terms.factor;
            gradient[i] =
                terms.factor * (gradient[i] * gain[i] - terms.shift - normed * terms.slope);
        }
        add_row(job, at);
    }
}

void norm_backward(const workers *team, const trained_norm *self, const float *x, size_t rows,
                   float *gradient, float *sum) {
    const size_t width = (size_t)self->width;
    for (size_t at = 0; self->gain_gradient && at < rows * width; at += width) {
        const norm_terms terms = measure_row(self, x + at, gradient + at);
        for (size_t i = 0; i < width; i++) {
            self->gain_gradient[i] += gradient[at + i] * ((x[at + i] - terms.mean) * terms.factor);
        }
        for (size_t i = 0; self->bias_gradient && i < width; i++) {
            self->bias_gradient[i] += gradient[at + i];
        }
    }
    norm_job job = {team, self, .x = x};
    job.out = gradient;
    job.sum = sum;
    workers_share(team, pass_rows_back, &job, rows, TASK_ROWS);
}
