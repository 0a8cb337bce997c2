// What the parsers of expressions and of statements share.
#ifndef CHAT_JINJA_PARSER_H
#define CHAT_JINJA_PARSER_H

#include "chat/jinja/lexer.h"
#include "chat/jinja/syntax.h"

typedef struct parser {
    machine *m;
    const lexeme *next;
    int depth;
    int uses;      // of the macro being read
    bool in_loop;  // break and continue are allowed
    // Jinja lets an unknown filter or test pass inside an `if`, until it is reached.
    bool lenient;
    const node *unknown;  // the first one in the tag being read
} parser;

// These match words and symbols by their spelling.
bool parser_sees(const parser *p, const char *spelling);
bool parser_takes(parser *p, const char *spelling);
void parser_expect(parser *p, const char *spelling);

_Noreturn void parser_unexpected(parser *p, const char *expected);
value parser_word(parser *p);
node *parser_node(parser *p, node_kind kind, node *left);

// Counts one level of nesting; the caller takes it off `depth` again.
void parser_descend(parser *p);

node *parser_expression(parser *p) __attribute__((returns_nonnull));

// An expression without a top-level `if`.
node *parser_disjunction(parser *p);
node *parser_primary(parser *p);

// One `member`, or a tuple of several without brackets.
node *parser_tuple(parser *p, node *(*member)(parser *p));

// One filter, after its bar.
node *parser_filter(parser *p, node *subject);

#endif
