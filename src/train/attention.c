// Causal attention within documents, forwards and backwards. A task is one head of one document.
// It holds the weights of a few queries at a time, and the backward pass computes them again, so
// memory grows with the length and not with its square.
#include "base/sizes.h"
#include "train/loss.h"
#include "train/network.h"

enum { TASK_ROWS = 16 };

typedef struct attention_job {
    const network *of;
    const model_shape *shape;
    const layer *settings;
    const stage *parts;
} attention_job;

static attention_job describe(const network *self, int index) {
    return (attention_job){self, &self->model->shape, &self->model->layers[index],
                           &self->layers[index]};
}

static int group_size(const attention_job *job) {
    return job->shape->head_count / job->shape->kv_head_count;
}

// `back` is 1 to undo the rotation, which is also what its gradient takes.
static void rotate_head(const attention_job *job, size_t row, int back, float *head) {
    const network *self = job->of;
    const int size = self->model->rotary_size;
    if (self->model->rotation_count > 0) {
        const float *turn =
            self->turns[job->settings->rotation][back] + (size_t)self->block->positions[row] * size;
        self->team->kernels->rotate(head, turn, size / 2, head);
    }
}

static void turn_heads(const attention_job *job, size_t row, int heads, const norm *how,
                       const float *from, float *to) {
    const size_t size = (size_t)job->shape->head_size;
    for (size_t at = row * heads * size; at < (row + 1) * heads * size; at += size) {
        if (how->gain) {
            job->of->team->kernels->normalize(how, from + at, (int)size, to + at);
        } else {
            memcpy(to + at, from + at, size * sizeof *to);
        }
        rotate_head(job, row, 0, to + at);
    }
}

static void scale_queries(const attention_job *job, size_t row, float *queries) {
    const int width = job->shape->head_count * job->shape->head_size;
    float *own = queries + row * width;
    job->of->team->kernels->scale(own, job->of->model->scales.query, width, own);
}

static void turn_rows(void *context, size_t first, size_t end) {
    const attention_job *job = context;
    const stage *l = job->parts;
    for (size_t row = first; row < end; row++) {
        turn_heads(job, row, job->shape->head_count, &l->norms[PART_QUERY_NORM].how,
                   l->kept.queries, job->of->turned_queries);
        turn_heads(job, row, job->shape->kv_head_count, &l->norms[PART_KEY_NORM].how, l->kept.keys,
                   job->of->turned_keys);
        scale_queries(job, row, job->of->turned_queries);
    }
}

// Some queries of one head, and the keys that any of them sees. Positions count in the document.
typedef struct tile {
    const attention_job *job;
    int thread;
    int head;
    int start;  // the document's first row
    int first_query;
    int query_count;
    int first_key;
    int key_count;
} tile;

// Of an array with a place for every query head.
static view head_rows(const tile *it, float *array, int first, int count) {
    const model_shape *shape = it->job->shape;
    const view all = view_of(array, 0, shape->head_count * shape->head_size);
    return view_rows(view_columns(all, it->head * shape->head_size, shape->head_size),
                     it->start + first, count);
}

static view query_rows(const tile *it, float *array) {
    return head_rows(it, array, it->first_query, it->query_count);
}

static view key_rows(const tile *it, float *array) {
    const model_shape *shape = it->job->shape;
    const view all = view_of(array, 0, shape->kv_head_count * shape->head_size);
    const int column = it->head / group_size(it->job) * shape->head_size;
    return view_rows(view_columns(all, column, shape->head_size), it->start + it->first_key,
                     it->key_count);
}

enum { WEIGHTS, WEIGHT_GRADIENTS, CAPPED_SCORES };

static view scores_of(const tile *it, int kind) {
    const network *self = it->job->of;
    const size_t skipped = ((size_t)it->thread * 3 + kind) * QUERY_TILE * self->capacity;
    return view_of(self->scores + skipped, it->query_count, it->key_count);
}

static void multiply(const tile *it, view out, view left, view right, bool add) {
    product_in_task(it->job->of->team, it->thread, out, left, right, add);
}

static int first_seen(const tile *it, int position) {
    const int window = it->job->settings->window;
    return window > 0 ? MAX(0, position + 1 - window) : 0;
}

static view weigh(const tile *it) {
    const network *self = it->job->of;
    const view weights = scores_of(it, WEIGHTS);
    multiply(it, weights, query_rows(it, self->turned_queries),
             transposed(key_rows(it, self->turned_keys)), false);
    if (self->model->scales.score_cap != 0) {
        const int count = weights.rows * weights.columns;
        soft_cap(self->team, weights.values, count, self->model->scales.score_cap);
        memcpy(scores_of(it, CAPPED_SCORES).values, weights.values, count * sizeof(float));
    }
    for (int query = 0; query < it->query_count; query++) {
        float *row = view_row(weights, (size_t)query);
        const int first = first_seen(it, it->first_query + query) - it->first_key;
        const int end = it->first_query + query + 1 - it->first_key;
        for (int i = first; self->model->slopes && i < end; i++) {
            row[i] += (float)(i + 1 - end) * self->model->slopes[it->head];
        }
        memset(row, 0, first * sizeof *row);
        self->team->gradients->softmax(row + first, end - first, 1);
        memset(row + end, 0, (it->key_count - end) * sizeof *row);
    }
    return weights;
}

static void tile_forward(const tile *it) {
    const tape *kept = &it->job->parts->kept;
    multiply(it, query_rows(it, kept->mixed), weigh(it), key_rows(it, kept->values), false);
}

static void tile_backward(const tile *it) {
    const network *self = it->job->of;
    const view weights = weigh(it);
    const view inner = scores_of(it, WEIGHT_GRADIENTS);
    const view outer = query_rows(it, self->mixed_gradient);
    multiply(it, inner, outer, transposed(key_rows(it, it->job->parts->kept.values)), false);
    for (size_t query = 0; query < (size_t)it->query_count; query++) {
        self->team->gradients->softmax_backward(view_row(weights, query), view_row(inner, query),
                                                it->key_count);
    }
    const float cap = self->model->scales.score_cap;
    for (int i = 0; cap != 0 && i < inner.rows * inner.columns; i++) {
        const float ratio = scores_of(it, CAPPED_SCORES).values[i] / cap;
        inner.values[i] *= 1 - ratio * ratio;
    }
    const view keys = head_rows(it, self->head_gradients[1], it->first_key, it->key_count);
    const view values = head_rows(it, self->head_gradients[2], it->first_key, it->key_count);
    for (size_t key = it->key_count - it->query_count; key < (size_t)it->key_count; key++) {
        memset(view_row(keys, key), 0, keys.columns * sizeof(float));  // no earlier tile saw it
        memset(view_row(values, key), 0, values.columns * sizeof(float));
    }
    multiply(it, query_rows(it, self->head_gradients[0]), inner, key_rows(it, self->turned_keys),
             false);
    multiply(it, keys, transposed(inner), query_rows(it, self->turned_queries), true);
    multiply(it, values, transposed(weights), outer, true);
}

static void visit_tiles(const attention_job *job, int task, int thread, void visit(const tile *)) {
    const int *starts = job->of->starts + task % job->of->document_count;
    tile it = {job, thread, task / job->of->document_count, .start = starts[0]};
    for (; it.first_query < starts[1] - starts[0]; it.first_query += QUERY_TILE) {
        it.query_count = MIN(QUERY_TILE, starts[1] - starts[0] - it.first_query);
        it.first_key = first_seen(&it, it.first_query);
        it.key_count = it.first_query + it.query_count - it.first_key;
        visit(&it);
    }
}

static void forward_task(void *context, int task, int thread) {
    visit_tiles(context, task, thread, tile_forward);
}

static void backward_task(void *context, int task, int thread) {
    visit_tiles(context, task, thread, tile_backward);
}

static void run_heads(attention_job *job, pool_task task) {
    const network *self = job->of;
    workers_share(self->team, turn_rows, job, (size_t)self->block->count, TASK_ROWS);
    pool_run(self->team->pool, task, job, job->shape->head_count * self->document_count);
}

void attention_forward(network *self, int index) {
    attention_job job = describe(self, index);
    run_heads(&job, forward_task);
}

static void sum_group(const attention_job *job, size_t kv_head, const float *from, float *to) {
    const size_t size = (size_t)job->shape->head_size;
    const size_t group = (size_t)group_size(job);
    from += kv_head * group * size;
    to = memcpy(to + kv_head * size, from, size * sizeof *to);
    for (size_t member = 1; member < group; member++) {
        for (size_t i = 0; i < size; i++) {
            to[i] += from[member * size + i];
        }
    }
}

static void turn_rows_back(void *context, size_t first, size_t end) {
    const attention_job *job = context;
    const network *self = job->of;
    const size_t size = (size_t)job->shape->head_size;
    const size_t heads = (size_t)job->shape->head_count;
    const size_t kv_heads = (size_t)job->shape->kv_head_count;
    for (size_t row = first; row < end; row++) {
        scale_queries(job, row, self->head_gradients[0]);
        for (size_t head = row * heads; head < (row + 1) * heads; head++) {
            rotate_head(job, row, 1, self->head_gradients[0] + head * size);
        }
        for (size_t head = row * kv_heads; head < (row + 1) * kv_heads; head++) {
            sum_group(job, head, self->head_gradients[1], self->kv_gradients[0]);
            sum_group(job, head, self->head_gradients[2], self->kv_gradients[1]);
            rotate_head(job, row, 1, self->kv_gradients[0] + head * size);
        }
    }
}

void attention_backward(network *self, int index) {
    attention_job job = describe(self, index);
    const stage *l = job.parts;
    const size_t rows = (size_t)self->block->count;
    run_heads(&job, backward_task);
    workers_share(self->team, turn_rows_back, &job, rows, TASK_ROWS);
    if (l->norms[PART_QUERY_NORM].how.gain) {
        norm_backward(self->team, &l->norms[PART_QUERY_NORM], l->kept.queries,
                      rows * job.shape->head_count, self->head_gradients[0], NULL);
    }
    if (l->norms[PART_KEY_NORM].how.gain) {
        norm_backward(self->team, &l->norms[PART_KEY_NORM], l->kept.keys,
                      rows * job.shape->kv_head_count, self->kv_gradients[0], NULL);
    }
}
