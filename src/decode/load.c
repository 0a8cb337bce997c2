// Loading a model by name: joins the options, the hub and the loader.
#include <stdlib.h>

#include "decode/options.h"
#include "model/storage.h"
#include "tokenloom/hub.h"
#include "tokenloom/model.h"

tl_status tl_model_load(tl_model **out, const char *name, const tl_options *options,
                        tl_error *error) {
    *out = NULL;
    load_settings settings = {.threads = option_threads(options)};
    TRY(storage_parse(&settings, option_text(options, "weights", NULL), error));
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
