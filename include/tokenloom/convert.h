// Writing a model in another format or with other weights.
#ifndef TOKENLOOM_CONVERT_H
#define TOKENLOOM_CONVERT_H

#include "tokenloom/common.h"
#include "tokenloom/hub.h"

/** Start from `{.size = sizeof(tl_convert_options)}`; zero is the default of every other field. */
typedef struct tl_convert_options {
    size_t size;
    const char *type;  // any value of the option `weights`; NULL keeps the types as stored
    int threads;       // 0 for what the machine allows
    tl_progress_callback *progress;              // told the bytes of weights written
    void (*note)(void *user, const char *line);  // told what the output leaves out or changes
    void *user;                                  // for both, which run on the calling thread
    const char *lora;  // the folder of a PEFT adapter to merge into the weights
} tl_convert_options;

/** Fails with TL_ERR_ARGUMENT or TL_ERR_IO if `out` or `options` rule out every conversion, so that
 *  a model need not be downloaded first. */
TL_API tl_status tl_convert_check(const char *out, const tl_convert_options *options,
                                  tl_error *error);

/** Writes the GGUF file or Hugging Face folder at `path` to `out`: all of it, or nothing. A name
 *  that ends in ".gguf" gives a GGUF file, which replaces any but the input; another gives a
 * folder, which must be new or empty. `options` may be NULL. Fails with TL_ERR_UNSUPPORTED, naming
 * what the format cannot hold, or with TL_ERR_CANCELLED. */
TL_API tl_status tl_model_convert(const char *path, const char *out,
                                  const tl_convert_options *options, tl_error *error);

#endif
