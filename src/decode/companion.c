// Loads a second model, and checks that it can share an engine's tokens.
#include "decode/companion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/engine.h"

// Rows of logits and vocabularies may be padded to different widths, with ids that spell nothing.
// Without tokenizers, the width is all there is.
static tl_status check_vocabulary(const tl_model *own, const tl_model *main, tl_error *error) {
    const bool spelt = own->tokenizer && main->tokenizer;
    const size_t own_size =
        spelt ? tl_tokenizer_size(own->tokenizer) : (size_t)own->shape.vocabulary_size;
    const size_t size =
        spelt ? tl_tokenizer_size(main->tokenizer) : (size_t)main->shape.vocabulary_size;
    if (!spelt && own_size != size) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "its vocabulary has %zu tokens and the main model's %zu; they must be the same",
                    own_size, size);
    }
    for (tl_token token = 0; spelt && (size_t)token < MAX(size, own_size); token++) {
        size_t lengths[2] = {0, 0};
        const char *theirs = tl_tokenizer_token_bytes(own->tokenizer, token, &lengths[0]);
        const char *ours = tl_tokenizer_token_bytes(main->tokenizer, token, &lengths[1]);
        if (lengths[0] != lengths[1] || (lengths[0] > 0 && memcmp(theirs, ours, lengths[0]) != 0)) {
            return FAIL(error, TL_ERR_ARGUMENT,
                        "its vocabulary differs from the main model's at token %d", token);
        }
    }
    return TL_OK;
}

static tl_status copy_option(tl_options *to, const tl_options *from, const char *name,
                             tl_error *error) {
    const char *value = option_text(from, name, NULL);
    return value ? tl_options_set(to, name, value, error) : TL_OK;
}

static tl_status load(companion *self, const tl_engine *beside, const tl_options *options,
                      const char *source, tl_options *own, tl_error *error) {
    TRY(copy_option(own, options, "weights", error));
    TRY(copy_option(own, options, "isa", error));
    TRY(copy_option(own, options, "device", error));
    TRY(copy_option(own, options, "kv_type", error));
    TRY(tl_options_set_integer(own, "threads", option_threads(options), error));
    TRY(tl_options_set_integer(own, "batch_size", beside->batch_size, error));
    TRY(tl_model_load(&self->model, source, own, error));
    TRY(check_vocabulary(self->model, beside->model, error));
    return engine_new(&self->engine, self->model, own, beside, error);
}

tl_status companion_start(companion *self, const tl_engine *beside, const tl_options *options,
                          const char *name, tl_error *error) {
    const char *source = option_text(options, name, NULL);
    if (!source) {
        return TL_OK;
    }
    tl_options *own = NULL;
    TRY(tl_options_new(&own, error));
    const tl_status status = load(self, beside, options, source, own, error);
    tl_options_free(own);
    if (status != TL_OK) {
        error_prefix(error, "%s", name);
    }
    return status;
}

float *companion_new_row(const companion *self, size_t width) {
    const size_t own_width = self->engine->choosing.width;
    float *logits = calloc(MAX(width, own_width), sizeof *logits);
    for (size_t i = own_width; logits && i < width; i++) {
        logits[i] = -INFINITY;
    }
    return logits;
}

void companion_free(companion *self) {
    tl_engine_free(self->engine);
    tl_model_free(self->model);
}
