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

/** Start from TL_TRAIN_DEFAULTS, which holds the defaults. docs/training.md describes the fields.
 */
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
    // Called before each block, learnt or held out, and once more when the result is written.
    // Returning false before a block saves a checkpoint and cancels the run.
    bool (*progress)(void *user, const tl_train_progress *now);
    void (*note)(void *user, const char *line);
    void *user;  // for both, which run on the calling thread
} tl_train_options;

#define TL_TRAIN_DEFAULTS                                                                      \
    {                                                                                          \
        .size = sizeof(tl_train_options), .accumulation_steps = 1, .epochs = 3,                \
        .learning_rate = 5e-4, .schedule = "cosine", .warmup_ratio = 0.05, .max_grad_norm = 1, \
        .eval_ratio = 0.05,                                                                    \
    }

/** Fails with TL_ERR_ARGUMENT or TL_ERR_IO if the file `data`, the folder `out` or `options` rule
 *  out every run, so that a model need not be loaded first. */
TL_API tl_status tl_train_check(const char *data, const char *out, const tl_train_options *options,
                                tl_error *error);

/** What of a model is trained: a LoRA adapter, or all of it. Start from
 *  `{.size = sizeof(tl_tuning_options)}`; zero is the default of every other field. */
typedef struct tl_tuning_options {
    size_t size;
    double neftune_alpha;  // embeddings get noise within this / sqrt(length * width)
    bool all_parameters;   // an f32 copy of the model's, in place of an adapter and what follows
    // PEFT's names with commas between, or "all-linear"; NULL for the matrices of attention.
    const char *target_modules;
    int rank;               // 0 for 16
    double lora_alpha;      // 0 for twice the rank
    bool use_rslora;        // scale by lora_alpha / sqrt(rank), not by lora_alpha / rank
    const char *base_name;  // what adapter_config.json calls the model, or NULL
} tl_tuning_options;

/** Trains on the JSON lines of the file `data`, and saves to the folder `out` as tl_trainer_save
 *  does. `model` does not change. Both options may be NULL. Fails with TL_ERR_FORMAT, naming the
 *  line, or with TL_ERR_CANCELLED, after which `resume` gives the bytes of an unbroken run. */
TL_API tl_status tl_train_model(const tl_model *model, const char *data, const char *out,
                                const tl_tuning_options *tuning, const tl_train_options *options,
                                tl_error *error);

/** Parameters with their gradients and AdamW's state. Belongs to one thread at a time. */
typedef struct tl_trainer tl_trainer;

/** Reads `threads`, `isa`, `seed`, `weight_decay` and `max_grad_norm` of `options`. Both options
 *  may be NULL. `model` must outlive the trainer, and does not change. */
TL_API tl_status tl_trainer_new(tl_trainer **out, const tl_model *model,
                                const tl_tuning_options *tuning, const tl_train_options *options,
                                tl_error *error);

TL_API void tl_trainer_free(tl_trainer *trainer);

/** Named and shaped as in transformers or PEFT; Gemma's gains hold the 1 that it adds. The caller
 *  may change both arrays between calls. */
typedef struct tl_parameter {
    const char *name;
    size_t rows;
    size_t columns;  // 1 for a vector
    float *values;
    float *gradients;
} tl_parameter;

/** One for each `index` from 0, then NULL. The trainer owns them. */
TL_API const tl_parameter *tl_trainer_parameter(const tl_trainer *trainer, size_t index);

/** Scores `count` tokens. `targets[i]` is the token that should follow token i, or negative for no
 *  loss there. Each position is 0, which starts a document, or one more than the last; NULL is one
 *  document. `*loss` gets the sum of the cross-entropies, and the gradients gain those of `weight`
 *  times that sum. A `weight` of 0 only scores, without noise. */
TL_API tl_status tl_trainer_accumulate(double *loss, tl_trainer *trainer, const tl_token *tokens,
                                       const tl_token *targets, const int32_t *positions,
                                       size_t count, float weight, tl_error *error);

/** Clips the gradients, takes a step of AdamW and clears them. Biases and gains do not decay. Fails
 *  with TL_ERR_LIMIT, and only clears them, if they are not finite. */
TL_API tl_status tl_trainer_step(tl_trainer *trainer, double learning_rate, tl_error *error);

/** Writes PEFT's two files, or for all parameters model.safetensors, into `folder`. Each replaces
 *  any of its name in one step. */
TL_API tl_status tl_trainer_save(const tl_trainer *trainer, const char *folder, tl_error *error);

/** Makes an untrained model in the new or empty `folder`, from `size` bytes of a config.json.
 *  Matrices are normal with a deviation of its `initializer_range` (0.02), or Xavier's if its
 *  `initializer` is "xavier"; gains are 1 and biases 0. */
TL_API tl_status tl_model_write_untrained(const char *folder, const char *config, size_t size,
                                          uint64_t seed, tl_error *error);

#endif
