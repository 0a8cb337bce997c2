// Describes a model, with the memory that its KV cache would take.
#include "base/json_checked.h"
#include "decode/cache_options.h"
#include "decode/policy/policy.h"
#include "kernels/page.h"
#include "model/plan.h"
#include "model/text.h"

// The whole context is taken as the prompt. One that is out of reach still has a size.
static tl_status describe_cache(json_t **out, const tl_model *model, const tl_options *options,
                                tl_error *error) {
    runner_settings settings = {0};
    int context = 0;
    tl_error why;
    const tl_status status = cache_options_read(&settings, &context, model, options, &why);
    if (status != TL_OK && status != TL_ERR_CONTEXT) {
        return FAIL(error, status, "%s", why.message);
    }
    policy keeping;
    TRY(policy_start(&keeping, model->shape.layer_count, context, settings.self_extend.group > 0,
                     options, error));
    const kv_rule *rule = policy_rule(&keeping);
    policy_set_prompt(&keeping, context);
    const attention_shape shape = runner_cache_shape(model, &settings);
    const size_t token_bytes = page_size(&shape) * shape.layer_count / PAGE_TOKENS;
    *out = json_pack("{ss ss si sI sI ss*}", "type", BLOCK_TRAITS[settings.kv_type].name, "policy",
                     option_text(options, "kv_policy", "full"), "context", context,
                     "bytes_per_token", (json_int_t)token_bytes, "bytes",
                     (json_int_t)cache_peak_bytes(&shape, rule, context), "note",
                     status == TL_OK ? NULL : why.message);
    return TL_OK;
}

static tl_status describe(char **json, model_plan *plan, const tl_options *options,
                          tl_error *error) {
    TRY(model_read_text(plan->model, &plan->source, error));
    json_t *cache = NULL;
    TRY(describe_cache(&cache, plan->model, options, error));
    json_t *description = plan_describe(plan);
    const bool whole = json_object_set_new(description, "kv_cache", cache) == 0;
    *json = whole ? json_text(description, JSON_REAL_PRECISION(15)) : NULL;
    json_decref(description);
    return *json ? TL_OK : FAIL_MEMORY(error);
}

tl_status tl_model_describe(char **json, const char *path, const tl_options *options,
                            tl_error *error) {
    model_plan plan;
    tl_status status = plan_open(&plan, path, error);
    if (status == TL_OK) {
        status = describe(json, &plan, options, error);
    }
    plan_close(&plan);
    return status;
}
