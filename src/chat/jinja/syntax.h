// The tree of a compiled template.
#ifndef CHAT_JINJA_SYNTAX_H
#define CHAT_JINJA_SYNTAX_H

#include "chat/jinja/operators.h"

// Beside each kind, the fields of a node that it uses.
typedef enum node_kind {
    NODE_CONSTANT,      // constant
    NODE_NAME,          // constant
    NODE_LIST,          // list
    NODE_TUPLE,         // list
    NODE_DICT,          // list: keys and values in turn
    NODE_ATTRIBUTE,     // left.constant
    NODE_ITEM,          // left[right]
    NODE_SLICE,         // left[list]: three bounds
    NODE_CALL,          // left(list)
    NODE_FILTER,        // left | constant(list); without left, the text of a block
    NODE_TEST,          // left is constant(list)
    NODE_KEYWORD,       // constant=left: an argument, or a parameter that may lack left
    NODE_SPREAD,        // *left
    NODE_SPREAD_NAMED,  // **left
    NODE_NOT,           // not left
    NODE_SIGN,          // operation left
    NODE_CALCULATE,     // left operation right
    NODE_COMPARE,       // left list: each with an operation and a right
    NODE_AND,           // left and right
    NODE_OR,            // left or right
    NODE_CHOICE,        // left if condition else right

    NODE_PRINT,       // left
    NODE_IF,          // condition, body, otherwise; right is the next elif
    NODE_FOR,         // for left in right if condition, body, otherwise
    NODE_SET,         // left = right
    NODE_CAPTURE,     // body, through the filters in right, is assigned to left or else printed
    NODE_WITH,        // list of NODE_SET, body
    NODE_MACRO,       // constant(list), body
    NODE_CALL_BLOCK,  // the call in left gets the macro in right as `caller`
    NODE_BREAK,
    NODE_CONTINUE,
} node_kind;

// A macro takes these only if its body names them.
enum { USES_CALLER = 1, USES_VARARGS = 2, USES_KWARGS = 4 };

typedef struct node {
    node_kind kind;
    int line;
    operation operation;
    int uses;
    bool recursive;
    value constant;
    const struct builtin *builtin;  // NULL for an unknown filter or test
    struct node *left, *right, *condition, *list, *body, *otherwise;
    struct node *next;  // in a list or a body
} node;

// The statements of a template. The tree borrows nothing from `source`.
node *syntax_parse(machine *m, const char *source, size_t size);

#endif
