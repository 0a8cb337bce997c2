// DoLa (Chuang et al. 2023, arXiv 2309.03883): prefers what the last layer finds likelier than an
// early one does.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/sizes.h"
#include "decode/request.h"

enum { MAX_LAYERS = 32, BUCKET_LAYERS = 20 };

typedef struct layered {
    int layers[MAX_LAYERS];
    int count;
    bool normed;
    double plausibility;
    tl_rules rules;
    float *states;  // [count, width]
} layered;

static bool is_bucket(const char *text) {
    return strcasecmp(text, "low") == 0 || strcasecmp(text, "high") == 0;
}

// Every other layer of a half. A tied model's first layers would only echo the input token.
static void take_bucket(layered *self, const tl_model *model, bool low) {
    const int count = model->shape.layer_count;
    const bool deep = count > 2 * BUCKET_LAYERS;
    const int first = low    ? (model->tied ? MIN(2, count - 1) : 0)
                      : deep ? count - BUCKET_LAYERS
                             : count / 2;
    const int end = !low ? count : deep ? BUCKET_LAYERS : count / 2;
    for (int index = first; index < MAX(end, first + 1); index += 2) {
        self->layers[self->count++] = index;
    }
}

static tl_status take_list(layered *self, const char *text, tl_error *error) {
    const char *const between = "[], \t\r\n";
    const char *at = text + strspn(text, between);
    while (*at >= '0' && *at <= '9' && self->count < MAX_LAYERS) {
        char *end = NULL;
        const long index = strtol(at, &end, 10);
        if (index > INT16_MAX || (self->count > 0 && index <= self->layers[self->count - 1])) {
            break;
        }
        self->layers[self->count++] = (int)index;
        at = end + strspn(end, between);
    }
    if (*at || self->count == 0) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "dola_layers: expected low, high, or up to %d ascending layers such as 2,4,6; "
                    "got %.80s",
                    MAX_LAYERS, text);
    }
    return TL_OK;
}

static tl_status check(const tl_options *options, tl_error *error) {
    const char *text = option_text(options, "dola_layers", "");
    return is_bucket(text) ? TL_OK : take_list(&(layered){0}, text, error);
}

static tl_status start(tl_request *request, const tl_engine *engine, const tl_options *options,
                       tl_error *error) {
    layered *self = request->strategy.memory;
    const model_shape *shape = &engine->model->shape;
    const char *text = option_text(options, "dola_layers", "");
    if (is_bucket(text)) {
        take_bucket(self, engine->model, strcasecmp(text, "low") == 0);
    } else {
        TRY(take_list(self, text, error));
    }
    if (self->layers[self->count - 1] >= shape->layer_count) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "dola_layers: %d is not early; this model's are 0 to %d",
                    self->layers[self->count - 1], shape->layer_count - 1);
    }
    self->normed = option_is_true(options, "dola_norm");
    self->plausibility = option_number(options, "plausibility", 0.1);
    self->rules = strategy_rules(options);
    self->states = calloc((size_t)self->count * shape->width, sizeof(float));
    request->strategy.last_taps = (taps){self->layers, self->count, self->states};
    return self->states ? TL_OK : FAIL_MEMORY(error);
}

static tl_status decide(tl_finish_reason *reason, tl_request *request, tl_error *error) {
    const layered *self = request->strategy.memory;
    tl_engine *engine = request->engine;
    const size_t width = engine->choosing.width;
    if (!RESERVE(engine->early_logits, engine->early_capacity, (size_t)self->count * width)) {
        return FAIL_MEMORY(error);
    }
    TRY(forward_exit(engine->runner, adapter_updates(request->adapter), self->states, self->count,
                     self->normed, engine->early_logits, error));
    contrast how;
    TRY(contrast_of_layers(&how, request->strategy.logits, engine->early_logits,
                           (size_t)self->count, width, self->plausibility, self->rules, error));
    return request_choose_by_contrast(reason, request, &how, error);
}

static void finish(tl_request *request, tl_finish_reason reason) {
    (void)reason;
    layered *self = request->strategy.memory;
    free(self->states);
}

const method DOLA_METHOD = {"dola_layers", false, sizeof(layered), check, start, decide, finish};
