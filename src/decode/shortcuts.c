// Names what keeps a request from each of its engine's shortcuts.
#include "decode/shortcuts.h"

#include "decode/request.h"

static const char *bars_prompt_cache(const tl_request *request, const tl_engine *engine) {
    const kv_rule *rule = request->cached.rule;
    if (request->adapter != engine->adapters.fallback) {
        return "lora";
    }
    if (request->strategy.method && request->strategy.states) {
        return request->strategy.method->option;
    }
    const bool whole = !rule || (request_is_intact(request) &&
                                 (size_t)rule_reusable_length(rule) >= request->count - 1);
    return whole ? NULL : "kv_policy";
}

// `bar` is NULL if there is none.
static bool note(tl_request *request, const tl_engine *engine, const char *name, const char *how,
                 const char *bar) {
    return !bar || !option_given(engine->settings, name) ||
           buffer_printf(&request->notes, "%s is %s with %s\n", name, how, bar);
}

tl_status shortcuts_note_unused(tl_request *request, const tl_engine *engine,
                                const tl_options *options, tl_error *error) {
    const bool drafts = !option_given(options, "draft") || option_is(options, "draft", "auto");
    const method *chosen = request->strategy.method;
    const char *bars_drafts = drafts && chosen ? chosen->option : NULL;
    const char *bars_model = drafts && !chosen && request->cached.rule ? "kv_policy" : bars_drafts;
    const bool noted =
        note(request, engine, "draft_model", "not used", bars_model) &&
        note(request, engine, "medusa_heads", "not used", bars_drafts) &&
        note(request, engine, "prompt_cache", "not fully used", bars_prompt_cache(request, engine));
    return noted ? TL_OK : FAIL_MEMORY(error);
}
