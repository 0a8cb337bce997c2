// What the chat tests share: rendering a conversation that is written with single quotes.
#ifndef CHAT_HELPERS_H
#define CHAT_HELPERS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/testing.h"
#include "tokenloom/chat.h"

#define CHAT_FIXTURES FIXTURES "/chat/"

enum { MAX_JSON = 1024 };

static inline const char *requote(char out[MAX_JSON], const char *json) {
    assert_true(snprintf(out, MAX_JSON, "%s", json) < MAX_JSON);
    for (char *quote = strchr(out, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    return out;
}

static inline tl_chat_template *compiled(const char *source, const char *model) {
    tl_chat_template *chat = NULL;
    ASSERT_OK(tl_chat_template_from_text(&chat, source, strlen(source), "test", model, &error));
    return chat;
}

static inline tl_status try_render(char **text, const tl_chat_template *chat,
                                   const char *conversation, tl_error *error) {
    char json[MAX_JSON];
    requote(json, conversation);
    size_t size = 0;
    return tl_chat_template_render(text, &size, chat, json, strlen(json), NULL, error);
}

// Frees the template.
static inline void assert_renders(tl_chat_template *chat, const char *conversation,
                                  const char *expected) {
    char *text = NULL;
    ASSERT_OK(try_render(&text, chat, conversation, &error));
    assert_string_equal(text, expected);
    tl_free(text);
    tl_chat_template_free(chat);
}

#endif
