// Training on the CPU: whole runs on a file of examples, and single steps for a loop of one's own.
// No result depends on the threads or the instruction set.
#ifndef TOKENLOOM_TRAIN_H
#define TOKENLOOM_TRAIN_H

#include "tokenloom/common.h"
#include "tokenloom/model.h"

/** Where a run stands. A loss is a mean over answer tokens, and NaN where there is none yet. */
typedef struct tl_train_progress {
    int64_t step;  // that are done
    int64_t step_count;
    double loss;       // in the latest step
    double eval_loss;  // on the held-out examples, when they were last scored
    int64_t eval_step;
    int64_t tokens;  // that this call has trained on
    double seconds;  // that they took
    double seconds_left;
} tl_train_progress;

/** Start from TL_TRAIN_OPTIONS, which holds the defaults. docs/training.md describes the fields. */
typedef struct tl_train_options {
    size_t size;
    int threads;      // 0 for what the machine allows
    const char *isa;  // NULL for "auto"
    uint64_t seed;
    int context;  // the tokens in a packed block; 0 follows the examples
    int accumulation_steps;
    int epochs;
    int max_steps;  // if not 0, in place of `epochs`
    double learning_rate;
    const char *schedule;  // "cosine", "linear" or "constant"
    double warmup_ratio;
    double weight_decay;
    double max_grad_norm;   // 0 for no clipping
    double eval_ratio;      // of the examples, held out unless there is `eval_data`
    const char *eval_data;  // a file of held-out examples, or NULL
    int save_steps;         // between checkpoints; 0 for one a minute
    bool resume;
    // Called after each block. Returning false saves a checkpoint and cancels the run.
    bool (*progress)(void *user, const tl_train_progress *now);
    void (*note)(void *user, const char *line);
    void *user;  // for both, which run on the calling thread
} tl_train_options;

#define TL_TRAIN_OPTIONS                                                                       \
    {                                                                                          \
        .size = sizeof(tl_train_options), .accumulation_steps = 1, .epochs = 3,                \
        .learning_rate = 5e-4, .schedule = "cosine", .warmup_ratio = 0.05, .max_grad_norm = 1, \
        .eval_ratio = 0.05,                                                                    \
    }

/** Fails with TL_ERR_ARGUMENT or TL_ERR_IO if the file `data`, the folder `out` or `options` rule
 *  out every run, so that a model need not be loaded first. */
TL_API tl_status tl_train_check(const char *data, const char *out, const tl_train_options *options,
                                tl_error *error);

#endif
