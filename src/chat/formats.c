// The tables of formats, and recognising their rows.
#include "chat/formats.h"

#include <ctype.h>
#include <string.h>

#include "base/json_checked.h"
#include "base/sizes.h"
#include "chat/prompt.h"
#include "tokenizer/encode.h"

#define NAME_AND(key) .before_name = "{\"name\": \"", .after_name = "\", \"" key "\": "
#define LIST_OF_OBJECTS .after_arguments = "}", .separator = ", "

// The first that fits is taken.
static const call_format CALL_FORMATS[] = {
    {"hermes", "<tool_call>", .before_name = "<tool_call>\n{\"name\": \"",
     .after_name = "\", \"arguments\": ", .after_arguments = "}\n</tool_call>"},
    {"hermes-inline", "<tool_call>", .before_name = "<tool_call>{\"name\": \"",
     .after_name = "\", \"arguments\": ", .after_arguments = "}</tool_call>"},
    {"mistral", "[TOOL_CALLS]", .open = "[TOOL_CALLS][", NAME_AND("arguments"), LIST_OF_OBJECTS,
     .close = "]", .short_ids = true},
    {"mistral-spaced", "[TOOL_CALLS]", .open = "[TOOL_CALLS] [", NAME_AND("arguments"),
     LIST_OF_OBJECTS, .close = "]", .short_ids = true},
    {"mistral-args", "[TOOL_CALLS]", .before_name = "[TOOL_CALLS]", .after_name = "[ARGS]",
     .short_ids = true},
    {"mistral-call-id", "[TOOL_CALLS]", .before_name = "[TOOL_CALLS]",
     .after_name = "[CALL_ID]" FORMAT_ID "[ARGS]", .short_ids = true},
    {"apriel", "<tool_calls>", .open = "<tool_calls>[", NAME_AND("arguments"), LIST_OF_OBJECTS,
     .close = "]</tool_calls>"},
    {"apertus", "<|tools_prefix|>", .open = "<|tools_prefix|>[", .before_name = "{\"",
     .after_name = "\": ", LIST_OF_OBJECTS, .close = "]<|tools_suffix|>"},
    {"command", "<|START_ACTION|>", .open = "<|START_ACTION|>[\n    ",
     .before_name = "{\"tool_call_id\": \"" FORMAT_ID "\", \"tool_name\": \"",
     .after_name = "\", \"parameters\": ", .after_arguments = "}", .separator = ",\n    ",
     .close = "\n]<|END_ACTION|>"},
    {"gigachat", "<|function_call|>", .open = "<|function_call|>", NAME_AND("arguments"),
     .after_arguments = "}", .single = true},
    {"llama3", "{\"name\": \"", .tag = "<|python_tag|>", NAME_AND("parameters"),
     .after_arguments = "}", .only_at_start = true, .single = true},
};

const call_format PLAIN_CALLS = {"plain", "{\"tool\": \"", .before_name = "{\"tool\": \"",
                                 .after_name = "\", \"arguments\": ", .after_arguments = "}"};

static const thinking_format THINKING_FORMATS[] = {
    {"<think>", "</think>"},
    {"[THINK]", "[/THINK]"},
    {"<|START_THINKING|>", "<|END_THINKING|>"},
    {"<|channel>thought", "<channel|>"},
};

#define PROBE_NAME "probe_tool"

static const char PROBE[] =
    "{\"tools\": [{\"type\": \"function\", \"function\": {\"name\": \"" PROBE_NAME
    "\","
    " \"description\": \"Looks.\", \"parameters\": {\"type\": \"object\", \"properties\":"
    " {\"key\": {\"type\": \"string\", \"description\": \"Where.\"}}, \"required\": [\"key\"]}}}],"
    " \"add_generation_prompt\": false,"
    " \"messages\": [{\"role\": \"user\", \"content\": \"Look.\"},"
    " {\"role\": \"assistant\", \"content\": \"\", \"tool_calls\": [{\"id\": \"abcdefghi\","
    " \"type\": \"function\", \"function\": {\"name\": \"" PROBE_NAME
    "\","
    " \"arguments\": \"{\\\"key\\\": \\\"probe_value\\\"}\"}}]}]}";

// What follows `pattern` at the start of `text`, or NULL. Either may be NULL.
static const char *past(const char *text, const char *pattern) {
    for (; text && pattern && *pattern; pattern++) {
        if (*pattern != FORMAT_ID[0]) {
            text = *text == *pattern ? text + 1 : NULL;
            continue;
        }
        while (isalnum((unsigned char)*text)) {
            text++;
        }
    }
    return text;
}

static const call_format *format_of(const char *text) {
    for (const call_format *it = CALL_FORMATS; it < CALL_FORMATS + COUNT_OF(CALL_FORMATS); it++) {
        for (const char *at = strstr(text, it->trigger); at; at = strstr(at + 1, it->trigger)) {
            const char *name = past(past(at, it->open), it->before_name);
            if (past(past(past(name, PROBE_NAME), it->after_name), "{\"key\"")) {
                return it;
            }
        }
    }
    return NULL;
}

// A template that refuses the probe has no support for what is in it.
// False when out of memory.
static bool probe(tool_support *out, const tl_chat_template *chat, json_t *conversation) {
    jinja_output output = {0};
    const tl_status with_call = chat_render(&output, chat, conversation, NULL, NULL);
    if (with_call == TL_OK) {
        out->shows_calls = strstr(output.text, "probe_value") != NULL;
        out->format = format_of(output.text);
    }
    jinja_output_free(&output);
    json_array_remove(json_object_get(conversation, "messages"), 1);
    const tl_status without = chat_render(&output, chat, conversation, NULL, NULL);
    if (without == TL_OK) {
        out->shows_tools = strstr(output.text, PROBE_NAME) != NULL;
    }
    jinja_output_free(&output);
    return with_call != TL_ERR_MEMORY && without != TL_ERR_MEMORY;
}

tl_status formats_probe(tool_support *out, const tl_chat_template *chat, const json_t *variables,
                        bool with_tools, tl_error *error) {
    *out = (tool_support){0};
    json_t *conversation = json_loads(PROBE, 0, NULL);
    const bool made = json_add_missing(conversation, variables);
    if (made && !with_tools) {
        json_object_del(conversation, "tools");
    }
    const bool probed = made && probe(out, chat, conversation);
    json_decref(conversation);
    return probed ? TL_OK : FAIL_MEMORY(error);
}

const thinking_format *thinking_in_source(const char *text, size_t size) {
    for (size_t i = 0; i < COUNT_OF(THINKING_FORMATS); i++) {
        if (memmem(text, size, THINKING_FORMATS[i].end, strlen(THINKING_FORMATS[i].end))) {
            return &THINKING_FORMATS[i];
        }
    }
    return NULL;
}

const thinking_format *thinking_in_vocabulary(const tl_tokenizer *tokenizer) {
    for (size_t i = 0; i < COUNT_OF(THINKING_FORMATS); i++) {
        const char *end = THINKING_FORMATS[i].end;
        tl_token token = 0;
        if (tokenizer_find(&token, tokenizer, end, strlen(end))) {
            return &THINKING_FORMATS[i];
        }
    }
    return NULL;
}
