// The cross-entropy of rows of logits, and its gradient.
#include "train/loss.h"

#include <string.h>

#include "base/elementary.h"

void soft_cap(const workers *team, float *x, int count, float cap) {
    const int whole = count / PANEL_ROWS * PANEL_ROWS;
    const size_t rest_bytes = (size_t)(count - whole) * sizeof *x;
    float rest[PANEL_ROWS] = {0};
    team->kernels->scale(x, 1 / cap, count, x);
    memcpy(rest, x + whole, rest_bytes);
    team->kernels->activate(ACTIVATION_TANH, x, NULL, whole, x);
    team->kernels->activate(ACTIVATION_TANH, rest, NULL, PANEL_ROWS, rest);
    memcpy(x + whole, rest, rest_bytes);
    team->kernels->scale(x, cap, count, x);
}

typedef struct loss_job {
    const workers *team;
    view logits;
    const tl_token *targets;
    float cap;
    float weight;
    double losses[LOSS_MOST_ROWS];
} loss_job;

// The cap's slope needs the logit that the softmax has overwritten, which its result gives back.
// Where that was too small to keep, so is the gradient.
static void pass_cap(const loss_job *job, float *gradient, softmax_terms terms) {
    const double offset = terms.highest + log_of(terms.sum / job->weight);
    for (int i = 0; i < job->logits.columns; i++) {
        const double ratio = gradient[i] > 0 ? (offset + log_of(gradient[i])) / job->cap : 0;
        gradient[i] *= (float)(1 - ratio * ratio);
    }
}

static void loss_task(void *context, int row, int thread) {
    (void)thread;
    loss_job *job = context;
    float *x = view_row(job->logits, (size_t)row);
    if (job->cap != 0) {
        soft_cap(job->team, x, job->logits.columns, job->cap);
    }
    const float wanted = x[job->targets[row]];
    const softmax_terms terms = job->team->gradients->softmax(x, job->logits.columns, job->weight);
    job->losses[row] = (double)terms.highest - wanted + log_of(terms.sum);
    const float miss = x[job->targets[row]] - job->weight;
    const float ratio = job->cap != 0 ? wanted / job->cap : 0;
    if (job->cap != 0 && job->weight > 0) {
        pass_cap(job, x, terms);
    }
    x[job->targets[row]] = miss * (1 - ratio * ratio);
}

double cross_entropy(const workers *team, view logits, const tl_token *targets, float cap,
                     float weight) {
    loss_job job = {team, logits, targets, cap, weight, {0}};
    pool_run(team->pool, loss_task, &job, logits.rows);
    double sum = 0;
    for (int row = 0; row < logits.rows; row++) {
        sum += job.losses[row];
    }
    return sum;
}
