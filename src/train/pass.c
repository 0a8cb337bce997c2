// The forward and backward pass of every architecture. What is cheap to compute again, such as a
// norm or an activation, is not kept.
#include <math.h>

#include "base/random.h"
#include "base/sizes.h"
#include "train/loss.h"
#include "train/network.h"

enum { TASK_VALUES = 1 << 13 };

static size_t count_rows(const network *self) {
    return (size_t)self->block->count;
}

static void copy_rows(const network *self, float *to, const float *from) {
    memcpy(to, from, count_rows(self) * self->model->shape.width * sizeof *to);
}

static void read_embedding(const dense *table, int row, float *out) {
    const view from = table->weight.values;
    if (from.weights) {
        matrix_read_row(from.weights, row, out);
    } else {
        memcpy(out, view_row(from, (size_t)row), (size_t)from.columns * sizeof *out);
    }
}

// NEFTune (Jain 2023, arXiv 2310.05914). The length is each document's own.
static void add_noise(const network *self, noise added, float *x) {
    const size_t width = (size_t)self->model->shape.width;
    uint64_t state = random_start(added.seed);
    for (int document = 0; document < self->document_count; document++) {
        const size_t first = (size_t)self->starts[document] * width;
        const size_t end = (size_t)self->starts[document + 1] * width;
        const double bound = added.alpha / sqrt((double)(end - first));
        for (size_t i = first; i < end; i++) {
            x[i] += (float)((2 * random_uniform(&state) - 1) * bound);
        }
    }
}

static void embed(const network *self, noise added) {
    const int width = self->model->shape.width;
    const dense *places = &self->ends.linears[PART_POSITION_EMBEDDING];
    const trained_norm *after = &self->ends.norms[PART_EMBEDDING_NORM];
    float *x = after->how.gain ? self->embedded : self->x;
    for (size_t row = 0; row < count_rows(self); row++) {
        float *own = x + row * width;
        read_embedding(&self->ends.linears[PART_TOKEN_EMBEDDING], self->block->tokens[row], own);
        self->team->kernels->scale(own, self->model->scales.embedding, width, own);
    }
    if (added.alpha > 0) {
        add_noise(self, added, x);
    }
    for (size_t row = 0; places->outputs > 0 && row < count_rows(self); row++) {
        read_embedding(places, self->block->positions[row], self->normed);
        for (int i = 0; i < width; i++) {
            x[row * width + i] += self->normed[i];
        }
    }
    if (after->how.gain) {
        norm_forward(self->team, after, x, count_rows(self), self->x, NULL);
    }
}

static void scatter_gradient(const network *self, part which, const int *ids, float factor) {
    const view to = self->ends.linears[which].weight.gradient;
    for (size_t row = 0; to.values && row < count_rows(self); row++) {
        float *sums = view_row(to, (size_t)ids[row]);
        for (int i = 0; i < to.columns; i++) {
            sums[i] += self->gradient[row * to.columns + i] * factor;
        }
    }
}

static void embed_backward(const network *self) {
    const trained_norm *after = &self->ends.norms[PART_EMBEDDING_NORM];
    if (after->how.gain) {
        norm_backward(self->team, after, self->embedded, count_rows(self), self->gradient, NULL);
    }
    scatter_gradient(self, PART_TOKEN_EMBEDDING, self->block->tokens,
                     self->model->scales.embedding);
    scatter_gradient(self, PART_POSITION_EMBEDDING, self->block->positions, 1);
}

typedef struct activation_job {
    const network *of;
    float *x;
    float *factor;  // or NULL
} activation_job;

static void activate(void *context, size_t first, size_t end) {
    const activation_job *job = context;
    job->of->team->kernels->activate(job->of->model->activation, job->x + first,
                                     job->factor ? job->factor + first : NULL, (int)(end - first),
                                     job->of->expanded + first);
}

static void activate_backward(void *context, size_t first, size_t end) {
    const activation_job *job = context;
    job->of->team->gradients->activate_backward(
        job->of->model->activation, job->x + first, job->factor ? job->factor + first : NULL,
        job->of->expanded_gradient + first, (int)(end - first));
}

static void share_activation(const network *self, const stage *l, range_task task) {
    activation_job job = {self, l->kept.up, NULL};
    if (l->linears[PART_GATE].outputs > 0) {
        job = (activation_job){self, l->kept.gate, l->kept.up};
    }
    const size_t count = count_rows(self) * self->model->shape.mlp_width;
    workers_share(self->team, task, &job, ROUND_UP(count, PANEL_ROWS), TASK_VALUES);
}

// Linear layers that read one norm of x, and for each its results or their gradients.
typedef struct opening {
    const trained_norm *before;
    float *x;
    const dense *linears;
    int count;
    float *results[3];
} opening;

static opening heads_of(const stage *l) {
    return (opening){&l->norms[PART_ATTENTION_NORM], l->kept.input, &l->linears[PART_QUERY], 3,
                     .results = {l->kept.queries, l->kept.keys, l->kept.values}};
}

static opening expansion_of(const stage *l) {
    const bool gated = l->linears[PART_GATE].outputs > 0;
    return (opening){&l->norms[PART_MLP_NORM], l->kept.middle,
                     &l->linears[gated ? PART_GATE : PART_UP], gated ? 2 : 1,
                     .results = {gated ? l->kept.gate : l->kept.up, l->kept.up}};
}

static void open_forward(const network *self, opening it) {
    copy_rows(self, it.x, self->x);
    norm_forward(self->team, it.before, it.x, count_rows(self), self->normed, NULL);
    for (int i = 0; i < it.count; i++) {
        dense_forward(self->team, &it.linears[i], self->normed, self->block->count, it.results[i],
                      false);
    }
}

static void open_backward(const network *self, opening it, bool goes_on) {
    bool is_trained = false;
    for (int i = 0; i < it.count; i++) {
        is_trained |= dense_is_trained(&it.linears[i]);
    }
    if (is_trained) {
        norm_forward(self->team, it.before, it.x, count_rows(self), self->normed, NULL);
    }
    for (int i = 0; i < it.count; i++) {
        dense_backward(self->team, &it.linears[i], self->normed, it.results[i], self->block->count,
                       goes_on ? self->normed_gradient : NULL, i > 0);
    }
    if (goes_on) {
        norm_backward(self->team, it.before, it.x, count_rows(self), self->normed_gradient,
                      self->gradient);
    }
}

// The linear layer whose result, after a norm if there is one, is added to x.
typedef struct closing {
    const dense *by;
    float *input;
    const trained_norm *after;
    float *result;
} closing;

static closing mixing_of(const stage *l) {
    return (closing){&l->linears[PART_ATTENTION_OUTPUT], l->kept.mixed,
                     &l->norms[PART_ATTENTION_OUTPUT_NORM], l->kept.attended};
}

static closing contraction_of(const network *self, const stage *l) {
    return (closing){&l->linears[PART_DOWN], self->expanded, &l->norms[PART_MLP_OUTPUT_NORM],
                     l->kept.fed};
}

static void close_forward(const network *self, closing it) {
    const bool has_norm = it.after->how.gain != NULL;
    dense_forward(self->team, it.by, it.input, self->block->count, has_norm ? it.result : self->x,
                  !has_norm);
    if (has_norm) {
        norm_forward(self->team, it.after, it.result, count_rows(self), self->normed, self->x);
    }
}

static void close_backward(const network *self, closing it, float *input_gradient) {
    float *outer = self->gradient;
    if (it.after->how.gain) {
        outer = self->normed_gradient;
        copy_rows(self, outer, self->gradient);
        norm_backward(self->team, it.after, it.result, count_rows(self), outer, NULL);
    }
    dense_backward(self->team, it.by, it.input, outer, self->block->count, input_gradient, false);
}

static void layer_forward(network *self, int index) {
    const stage *l = &self->layers[index];
    open_forward(self, heads_of(l));  // norm(x) -> queries, keys, values
    attention_forward(self, index);
    close_forward(self, mixing_of(l));    // x += output(mixed)
    open_forward(self, expansion_of(l));  // norm(x) -> gate, up
    share_activation(self, l, activate);
    close_forward(self, contraction_of(self, l));  // x += down(expanded)
}

static void layer_backward(network *self, int index) {
    const stage *l = &self->layers[index];
    const int last = self->first_step - index * STEP_COUNT;  // the step to stop at
    if (dense_is_trained(&l->linears[PART_DOWN])) {
        share_activation(self, l, activate);
    }
    close_backward(self, contraction_of(self, l),
                   last < STEP_CONTRACT ? self->expanded_gradient : NULL);
    if (last <= STEP_EXPAND) {
        share_activation(self, l, activate_backward);  // gate and up become their gradients
        open_backward(self, expansion_of(l), last < STEP_EXPAND);
    }
    if (last <= STEP_MIX) {
        close_backward(self, mixing_of(l), last < STEP_MIX ? self->mixed_gradient : NULL);
    }
    if (last <= STEP_HEADS) {
        attention_backward(self, index);
        opening heads = heads_of(l);
        heads.results[0] = self->head_gradients[0];
        heads.results[1] = self->kv_gradients[0];
        heads.results[2] = self->kv_gradients[1];
        open_backward(self, heads, last < STEP_HEADS);
    }
}

// Moves the rows that have a target to the start of x, since no others need logits.
static int keep_target_rows(const network *self) {
    const size_t width = (size_t)self->model->shape.width;
    int count = 0;
    for (int row = 0; row < self->block->count; row++) {
        if (self->block->targets[row] >= 0) {
            memmove(self->x + count * width, self->x + row * width, width * sizeof *self->x);
            self->target_rows[count] = row;
            self->targets[count++] = self->block->targets[row];
        }
    }
    return count;
}

// Gives the loss, and leaves the gradient of x if the backward pass goes on.
static double score(const network *self, float weight, bool goes_on) {
    const size_t width = (size_t)self->model->shape.width;
    const dense *output = &self->ends.linears[PART_OUTPUT];
    const trained_norm *before = &self->ends.norms[PART_FINAL_NORM];
    const int count = keep_target_rows(self);
    norm_forward(self->team, before, self->x, (size_t)count, self->normed, NULL);
    double loss = 0;
    for (int first = 0, rows = 0; first < count; first += rows) {
        rows = DIVIDE_UP(count - first, DIVIDE_UP(count - first, self->logit_rows));
        float *normed = self->normed + first * width;
        dense_forward(self->team, output, normed, rows, self->logits, false);
        loss += cross_entropy(self->team, view_of(self->logits, rows, output->outputs),
                              self->targets + first, self->model->scales.logit_cap, weight);
        if (weight > 0) {
            dense_backward(self->team, output, normed, self->logits, rows,
                           goes_on ? self->normed_gradient + first * width : NULL, false);
        }
    }
    if (goes_on) {
        norm_backward(self->team, before, self->x, (size_t)count, self->normed_gradient, NULL);
        memset(self->gradient, 0, count_rows(self) * width * sizeof(float));
        for (size_t i = 0; i < (size_t)count; i++) {
            memcpy(self->gradient + self->target_rows[i] * width, self->normed_gradient + i * width,
                   width * sizeof(float));
        }
    }
    return loss;
}

double network_learn(network *self, float weight, noise added) {
    const int layers = self->model->shape.layer_count;
    embed(self, weight > 0 ? added : (noise){0});
    for (int index = 0; index < layers; index++) {
        layer_forward(self, index);
    }
    const bool goes_on = weight > 0 && self->first_step < layers * STEP_COUNT;
    const double loss = score(self, weight, goes_on);
    for (int index = layers - 1; goes_on && index >= MAX(self->first_step, 0) / STEP_COUNT;
         index--) {
        layer_backward(self, index);
    }
    if (goes_on && self->first_step < 0) {
        embed_backward(self);
    }
    return loss;
}
