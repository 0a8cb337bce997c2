// A language model: its weights, tokenizer, chat template and generation settings.
#ifndef TOKENLOOM_MODEL_H
#define TOKENLOOM_MODEL_H

#include "tokenloom/chat.h"
#include "tokenloom/common.h"
#include "tokenloom/options.h"
#include "tokenloom/tokenizer.h"

/** Never changes once loaded, so threads and engines may share it. */
typedef struct tl_model tl_model;

/** Loads a GGUF file, a Hugging Face folder or a hub name (see tl_hub_resolve, which can also
 *  report a download's progress). Reads the options `weights`, `revision` and `threads`;
 *  `options` may be NULL. An architecture, setting or tensor that cannot be honoured fails with
 *  TL_ERR_UNSUPPORTED, by name. */
TL_API tl_status tl_model_load(tl_model **out, const char *name, const tl_options *options,
                               tl_error *error);

TL_API void tl_model_free(tl_model *model);

/** The model's tokenizer, which the model owns. A model whose tokenizer is missing or refused
 *  still loads and scores token ids; this call then fails with the reason. */
TL_API tl_status tl_model_tokenizer(const tl_tokenizer **out, const tl_model *model,
                                    tl_error *error);

/** The model's chat template, which the model owns, or NULL if it has none. A model whose template
 *  is broken still loads and continues plain text; this call then fails with the reason. */
TL_API tl_status tl_model_chat_template(const tl_chat_template **out, const tl_model *model,
                                        tl_error *error);

/** Every token that the model declares as ending an answer. The model owns them. */
TL_API const tl_token *tl_model_end_tokens(const tl_model *model, size_t *count);

/** The floats of an embedding, and of a hidden state. */
TL_API size_t tl_model_width(const tl_model *model);

TL_API size_t tl_model_layer_count(const tl_model *model);

/** How many logits a row has. */
TL_API size_t tl_model_vocabulary_size(const tl_model *model);

/** The same from the settings of the GGUF file or folder at `path`, which needs no weights and may
 *  be of any architecture. Gives 0 where there is only a tokenizer. */
TL_API tl_status tl_model_read_vocabulary_size(size_t *out, const char *path, tl_error *error);

/** The bytes of weights that computing one token reads. */
TL_API uint64_t tl_model_bytes_per_token(const tl_model *model);

/** Things that the user should be told, such as a generation setting that is not applied: one
 *  line for each `index` from 0, then NULL. The model owns them. */
TL_API const char *tl_model_note(const tl_model *model, size_t index);

/** Checks the model at `path` and describes it as a JSON object, without reading its weights.
 *  It gives the memory of a full context under the TL_SCOPE_CACHE options; `options` may be NULL.
 *  The caller frees `*json` with tl_free. */
TL_API tl_status tl_model_describe(char **json, const char *path, const tl_options *options,
                                   tl_error *error);

#endif
