// A task takes some columns of the result. For each run of the depth it lays their part of the
// right side out as f32 panels, which all of its rows then share.
#include "train/product.h"

#include <string.h>

#include "base/sizes.h"

enum {
    DEPTH_RUN = 256,  // that is summed from zero before it is added to the rest
    PANEL_FLOATS = DEPTH_RUN * PANEL_ROWS,
    MOST_PANELS = WORKSPACE_FLOATS / PANEL_FLOATS,
    FEW_ROWS = 64,  // for which copying the right side costs more than it saves
    LEAST_TASK_ROWS = 48,
    TASKS_PER_THREAD = 3,
};

typedef float four __attribute__((vector_size(16), aligned(4), may_alias));

INLINE four interleave(four a, four b, int half) {
    return (four){a[2 * half], b[2 * half], a[2 * half + 1], b[2 * half + 1]};
}

INLINE void transpose_square(const float *from, size_t stride, float *to) {
    four rows[4];
    UNROLLED (i, 4) {
        rows[i] = *(const four *)(from + i * stride);
    }
    UNROLLED (i, 4) {
        *(four *)(to + (size_t)i * PANEL_ROWS) = interleave(
            interleave(rows[0], rows[2], i / 2), interleave(rows[1], rows[3], i / 2), i % 2);
    }
}

// panel[i][j] = from[j * stride + i], for `depth` values of i and `columns` of j.
static void transpose_into(float *panel, const float *from, size_t stride, size_t depth,
                           size_t columns) {
    const size_t whole_depth = depth / 4 * 4;
    const size_t whole_columns = columns / 4 * 4;
    for (size_t j = 0; j < whole_columns; j += 4) {
        for (size_t i = 0; i < whole_depth; i += 4) {
            transpose_square(from + j * stride + i, stride, panel + i * PANEL_ROWS + j);
        }
    }
    for (size_t j = 0; j < columns; j++) {
        for (size_t i = j < whole_columns ? whole_depth : 0; i < depth; i++) {
            panel[i * PANEL_ROWS + j] = from[j * stride + i];
        }
    }
}

// Which part of the right side a panel holds.
typedef struct window {
    int start;
    int depth;
    int column;
    int columns;
} window;

static void pack_weights(const workers *team, view right, window at, float *panel) {
    const matrix *weights = right.weights;
    if (right.column_stride != 1) {
        team->gradients->widen(weights->type, matrix_panel(weights, at.column / PANEL_ROWS),
                               at.start, at.depth, panel);
        return;
    }
    _Alignas(CACHE_LINE) float square[PANEL_ROWS * PANEL_ROWS];
    for (int i = 0; i < at.depth; i += PANEL_ROWS) {
        team->gradients->widen(weights->type, matrix_panel(weights, (at.start + i) / PANEL_ROWS),
                               at.column, at.columns, square);
        transpose_into(panel + (size_t)i * PANEL_ROWS, square, PANEL_ROWS, PANEL_ROWS,
                       (size_t)at.columns);
    }
}

static void pack_panel(const workers *team, view right, window at, float *panel) {
    if (at.columns < PANEL_ROWS) {
        memset(panel, 0, (size_t)at.depth * PANEL_ROWS * sizeof *panel);
    }
    if (right.weights) {
        pack_weights(team, right, at, panel);
        return;
    }
    const float *from = view_row(right, (size_t)at.start) + at.column * right.column_stride;
    if (right.column_stride != 1) {
        transpose_into(panel, from, right.column_stride, (size_t)at.depth, (size_t)at.columns);
        return;
    }
    for (size_t i = 0; i < (size_t)at.depth; i++, from += right.row_stride) {
        if (at.columns == PANEL_ROWS) {
            memcpy(panel + i * PANEL_ROWS, from, PANEL_ROWS * sizeof *from);
        } else {
            memcpy(panel + i * PANEL_ROWS, from, at.columns * sizeof *from);
        }
    }
}

typedef struct product_job {
    const workers *team;
    view out;
    view left;
    view right;
    bool add;
    int task_rows;
    int task_columns;  // whole panels, at most MOST_PANELS
} product_job;

static void place_right(const product_job *job, window at, int thread, dense_product *part) {
    const view right = job->right;
    if (!right.weights && right.column_stride == 1 && at.columns % PANEL_ROWS == 0 &&
        part->rows <= FEW_ROWS) {
        part->right = view_row(right, (size_t)at.start) + at.column;
        part->right_stride = right.row_stride;
        part->panel_stride = PANEL_ROWS;
        return;
    }
    float *room = (float *)job->team->workspaces.data + (size_t)thread * WORKSPACE_FLOATS;
    part->right = room;
    part->right_stride = PANEL_ROWS;
    part->panel_stride = (size_t)ROUND_UP(at.depth, PANEL_ROWS) * PANEL_ROWS;
    for (int i = 0; i < at.columns; i += PANEL_ROWS, room += part->panel_stride) {
        const window one = {at.start, at.depth, at.column + i, MIN(PANEL_ROWS, at.columns - i)};
        pack_panel(job->team, right, one, room);
    }
}

static void product_task(void *context, int task, int thread) {
    const product_job *job = context;
    const int across = DIVIDE_UP(job->out.columns, job->task_columns);
    const int row = task / across * job->task_rows;
    const int column = task % across * job->task_columns;
    dense_product part = {
        .rows = MIN(job->task_rows, job->out.rows - row),
        .columns = MIN(job->task_columns, job->out.columns - column),
        .row_stride = job->left.row_stride,
        .depth_stride = job->left.column_stride,
        .out = view_row(job->out, (size_t)row) + column,
        .out_stride = job->out.row_stride,
    };
    for (int start = 0; start < job->left.columns; start += DEPTH_RUN) {
        part.depth = MIN(DEPTH_RUN, job->left.columns - start);
        part.left = view_row(job->left, (size_t)row) + start * part.depth_stride;
        part.add = job->add || start > 0;
        place_right(job, (window){start, part.depth, column, part.columns}, thread, &part);
        job->team->gradients->multiply(&part);
    }
}

static product_job describe(const workers *team, view out, view left, view right, bool add) {
    product_job job = {team, out, left, right, .add = add};
    if (out.column_stride != 1) {
        job = (product_job){team, transposed(out), transposed(right), transposed(left), .add = add};
    }
    job.task_rows = MAX(1, job.out.rows);
    job.task_columns = MOST_PANELS * PANEL_ROWS;
    return job;
}

static int count_tasks(const product_job *job) {
    return DIVIDE_UP(job->out.rows, job->task_rows) *
           DIVIDE_UP(job->out.columns, job->task_columns);
}

// Whether the threads would finish at about the same time.
static bool is_even(const product_job *job, int threads) {
    const int tasks = count_tasks(job);
    const bool alike = job->out.columns % job->task_columns == 0;
    return threads == 1 || (alike && tasks % threads == 0) ||
           tasks >= (alike ? 4 : 1) * TASKS_PER_THREAD * threads;
}

static void share(product_job job) {
    const int threads = pool_size(job.team->pool);
    while (job.task_columns > PANEL_ROWS && !is_even(&job, threads)) {
        job.task_columns -= PANEL_ROWS;
    }
    while (job.task_rows >= 2 * LEAST_TASK_ROWS && !is_even(&job, threads)) {
        job.task_rows = DIVIDE_UP(job.task_rows, 2);
    }
    pool_run(job.team->pool, product_task, &job, count_tasks(&job));
}

void product_set(const workers *team, view out, view left, view right) {
    share(describe(team, out, left, right, false));
}

void product_add(const workers *team, view out, view left, view right) {
    share(describe(team, out, left, right, true));
}

void product_in_task(const workers *team, int thread, view out, view left, view right, bool add) {
    product_job job = describe(team, out, left, right, add);
    for (int task = 0; task < count_tasks(&job); task++) {
        product_task(&job, task, thread);
    }
}
