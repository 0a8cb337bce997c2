// A model's chat templates and special tokens, and reading them from its files.
#ifndef CHAT_TEMPLATE_H
#define CHAT_TEMPLATE_H

#include "chat/formats.h"
#include "chat/jinja/jinja.h"
#include "format/gguf.h"
#include "tokenloom/chat.h"

typedef enum chat_variant_name {
    VARIANT_DEFAULT,
    VARIANT_TOOL_USE,
    VARIANT_COUNT
} chat_variant_name;

// Absent, compiled or broken. A broken one fails only what needs it.
typedef struct chat_variant {
    jinja_template *compiled;
    char *source;  // without a BOM; NULL if it could not be read
    size_t source_size;
    const thinking_format *thinking;  // that it mentions, or NULL
    tl_error failure;
} chat_variant;

// Starts as {0}.
struct tl_chat_template {
    json_t *special_tokens;  // variables such as bos_token, or NULL
    chat_variant variants[VARIANT_COUNT];
};

// Both fail if the settings cannot be read, which also breaks the default variant.
tl_status chat_read_folder(tl_chat_template *self, const char *path, tl_error *error);
tl_status chat_read_gguf(tl_chat_template *self, const gguf_file *file, tl_error *error);

// Replaces one variant. A failure is kept in it.
void chat_compile(tl_chat_template *self, chat_variant_name which, const char *text, size_t size,
                  const char *name);

// Whether there is any variant, even a broken one.
bool chat_exists(const tl_chat_template *self);

// The variant for a conversation with or without tools.
const chat_variant *chat_variant_for(const tl_chat_template *self, bool has_tools);

// That variant's template, or the reason that there is none.
tl_status chat_choose(const jinja_template **out, const tl_chat_template *self, bool has_tools,
                      tl_error *error);

// Whether transformers gives templates a special token under this name.
bool chat_is_token_variable(const char *name);

// The GGUF key that holds the id of such a token, or NULL.
const char *chat_token_key(const char *variable);

// Where a variant lies in a folder, and in a GGUF file.
const char *chat_variant_file(chat_variant_name which);
const char *chat_variant_key(chat_variant_name which);

void chat_clear(tl_chat_template *self);

#endif
