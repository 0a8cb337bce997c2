// Drops the oldest turns of a conversation that has outgrown the context. A turn is a user's
// message with all that follows it, so a call is never parted from its result.
#include "recall.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "answer.h"

typedef struct attempt {
    tl_request **out;
    tl_engine *engine;
    const json_t *messages;
    const arguments *given;
    tl_error *error;
} attempt;

static bool has_role(const json_t *messages, size_t index, const char *wanted) {
    const char *role = json_string_value(json_object_get(json_array_get(messages, index), "role"));
    return role && strcmp(role, wanted) == 0;
}

bool has_system_message(const json_t *messages) {
    return has_role(messages, 0, "system") || has_role(messages, 0, "developer");
}

static size_t count_turns(const json_t *messages) {
    size_t turns = 0;
    for (size_t i = 0; i < json_array_size(messages); i++) {
        turns += has_role(messages, i, "user");
    }
    return turns;
}

// NULL without memory.
static json_t *without_turns(const json_t *messages, size_t dropped) {
    json_t *shown = json_array();
    size_t turns = 0;
    for (size_t i = 0; i < json_array_size(messages); i++) {
        turns += has_role(messages, i, "user");
        const bool stays =
            dropped == 0 || turns > dropped || (i == 0 && has_system_message(messages));
        if (stays && json_array_append(shown, json_array_get(messages, i)) != 0) {
            json_decref(shown);
            return NULL;
        }
    }
    return shown;
}

static tl_status prepare(const attempt *self, size_t dropped) {
    tl_request_free(*self->out);
    *self->out = NULL;
    json_t *shown = without_turns(self->messages, dropped);
    const tl_status status =
        answer_prepare(self->out, self->engine, shown, self->given, self->error);
    json_decref(shown);
    return status;
}

// A guide fails with TL_ERR_LIMIT where its shortest document has no room.
static bool is_too_long(const attempt *self, tl_status status, size_t most_tokens) {
    return status == TL_OK
               ? (size_t)tl_request_get(*self->out, TL_REQUEST_PROMPT_TOKENS) > most_tokens
               : status == TL_ERR_CONTEXT || status == TL_ERR_LIMIT;
}

// What a policy needs of kv_memory shows only when a request is refused.
static size_t usable_context(const attempt *self) {
    const size_t context = tl_engine_context(self->engine);
    const size_t held = (size_t)tl_engine_get(self->engine, TL_ENGINE_KV_TOKENS_LIMIT);
    const char *policy = flag_text(self->given, "kv-policy");
    return held < context && (!policy || strcasecmp(policy, "full") == 0) ? held : context;
}

// A quarter of the context is kept for the answer, or `max_tokens` if that is less.
static size_t most_prompt_tokens(const attempt *self) {
    const size_t context = usable_context(self);
    const char *given = flag_text(self->given, "max-tokens");
    const size_t wanted = given ? strtoul(given, NULL, 10) : context;
    return context - (wanted < context / 4 ? wanted : context / 4);
}

// What stays must be computed anew, so enough goes to make room for some more turns.
tl_status recall_prepare(tl_request **out, size_t *dropped, tl_engine *engine,
                         const json_t *messages, const arguments *given, tl_error *error) {
    *out = NULL;
    const attempt self = {out, engine, messages, given, error};
    const size_t most = most_prompt_tokens(&self);
    const size_t turns = count_turns(messages);
    tl_status status = prepare(&self, *dropped);
    if (*dropped + 1 >= turns || !is_too_long(&self, status, most)) {
        return status;
    }
    size_t low = *dropped + 1;
    for (size_t high = turns - 1; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const bool too_few = is_too_long(&self, prepare(&self, middle), most - most / 4);
        low = too_few ? middle + 1 : low;
        high = too_few ? high : middle;
    }
    status = prepare(&self, low);
    *dropped = status == TL_OK ? low : *dropped;
    return status;
}
