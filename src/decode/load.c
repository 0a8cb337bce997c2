// Loading a model by name: joins the options, the hub and the loader.
#include <stdlib.h>

#include "decode/options.h"
#include "model/model.h"
#include "tokenloom/hub.h"
#include "tokenloom/model.h"

tl_status tl_model_load(tl_model **out, const char *name, const tl_options *options,
                        tl_error *error) {
    *out = NULL;
    const load_settings settings = {
        .threads = option_threads(options),
        .quantize = option_given(options, "weights") != NULL,
        .weights = option_block_type(options, "weights", BLOCK_F32),
    };
    const tl_hub_options hub = {
        .size = sizeof hub,
        .revision = option_text(options, "revision", NULL),
    };
    char *path = NULL;
    TRY(tl_hub_resolve(&path, name, &hub, error));
    const tl_status status = model_load(out, path, &settings, error);
    free(path);
    return status;
}
