// A template as tokens.
#ifndef CHAT_JINJA_LEXER_H
#define CHAT_JINJA_LEXER_H

#include "chat/jinja/value.h"

typedef enum lexeme_kind {
    LEXEME_END,
    LEXEME_TEXT,  // outside tags, with white space already controlled
    LEXEME_WORD,
    LEXEME_SYMBOL,  // also {{, }}, {% and %}
    LEXEME_STRING,
    LEXEME_NUMBER,
} lexeme_kind;

typedef struct lexeme {
    lexeme_kind kind;
    int line;
    value content;
    struct lexeme *next;  // the end is its own successor
} lexeme;

const lexeme *lexer_split(machine *m, const char *source, size_t size);

#endif
