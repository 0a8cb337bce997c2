// Reads `kv_type`, `context` and Self-Extend's options, and holds them against a model.
#include "decode/cache_options.h"

#include "base/sizes.h"
#include "decode/option_checks.h"

static tl_status read_extension(extension *out, const tl_model *model, const tl_options *options,
                                tl_error *error) {
    const int trained = model->shape.context;
    const int group = (int)option_integer(options, "self_extend_group", 1);
    const int window = (int)option_integer(options, "self_extend_window", DIVIDE_UP(trained, 4));
    if (group > 1 && model->rotation_count == 0) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "self_extend_group needs rotary positions, which this model does not have");
    }
    if (group > 1 && window >= trained) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "self_extend_window is %d, but must be below the trained length of %d", window,
                    trained);
    }
    *out = group > 1 ? (extension){group, window} : (extension){0};
    return TL_OK;
}

tl_status cache_options_read(runner_settings *settings, int *context, const tl_model *model,
                             const tl_options *options, tl_error *error) {
    TRY(options_check_needs(options, TL_SCOPE_ENGINE, NULL, error));
    TRY(read_extension(&settings->self_extend, model, options, error));
    settings->kv_type = option_block_type(options, "kv_type", BLOCK_F16);
    const int most = extended_context(model, settings->self_extend);
    *context = (int)option_integer(options, "context", most);
    if (*context <= most) {
        return TL_OK;
    }
    if (settings->self_extend.group > 0) {
        return FAIL(error, TL_ERR_CONTEXT,
                    "context is %d, but self_extend_group %d reaches %d tokens; raise it", *context,
                    settings->self_extend.group, most);
    }
    return FAIL(error, TL_ERR_CONTEXT, "context is %d, but the model was trained on %d tokens%s",
                *context, most,
                model->rotation_count > 0
                    ? "; self_extend_group raises that, and kv_policy streaming goes on past it"
                    : "");
}
