// Model names to local files, through the standard Hugging Face cache.
#ifndef TOKENLOOM_HUB_H
#define TOKENLOOM_HUB_H

#include "tokenloom/common.h"

/** Told how much of `file` is on disk, about once a second or more often. While the hub is asked
 *  which files there are, `file` is empty and `total` is 0. Returns false to cancel. */
typedef bool tl_progress_callback(void *user, const char *file, uint64_t done, uint64_t total);

/** Start from `{.size = sizeof(tl_hub_options)}`; zero is the default of every other field. */
typedef struct tl_hub_options {
    size_t size;
    const char *revision;  // a branch, tag or commit; NULL is "main"
    tl_progress_callback *progress;
    void *user;
    bool refresh;       // ask the hub even if the cache has the model
    bool skip_weights;  // fetch only the settings and the tokenizer, where they are separate files
    bool adapter;       // fetch a PEFT adapter, even if the repository has a model too
} tl_hub_options;

/** Turns `name` into the path of a GGUF file or a model folder; the caller frees it with tl_free.
 *  A path that exists stands for itself. `owner/name` or `owner/name:Q4_0` is looked up in the
 *  cache, and downloaded into it if it is not there. `options` may be NULL.
 *  Fails with TL_ERR_IO, TL_ERR_NETWORK or TL_ERR_CANCELLED, and a later call resumes the download;
 *  with TL_ERR_ARGUMENT for a wrong revision, tag or setting; or with TL_ERR_UNSUPPORTED,
 *  TL_ERR_FORMAT or TL_ERR_LIMIT if the repository holds no model that can be read. */
TL_API tl_status tl_hub_resolve(char **path, const char *name, const tl_hub_options *options,
                                tl_error *error);

#endif
