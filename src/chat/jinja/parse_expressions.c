// Jinja's expressions, by recursive descent.
#include "chat/jinja/builtins.h"
#include "chat/jinja/parser.h"

static bool spells(const lexeme *token, const char *spelling) {
    return (token->kind == LEXEME_WORD || token->kind == LEXEME_SYMBOL) &&
           string_is(token->content, spelling);
}

static value advance(parser *p) {
    const lexeme *taken = p->next;
    p->m->line = taken->line;
    p->next = taken->next;
    return taken->content;
}

bool parser_sees(const parser *p, const char *spelling) {
    return spells(p->next, spelling);
}

bool parser_takes(parser *p, const char *spelling) {
    const bool found = parser_sees(p, spelling);
    if (found) {
        advance(p);
    }
    return found;
}

static _Noreturn void fail_expecting(parser *p, const char *quote, const char *expected) {
    const lexeme_kind kind = p->next->kind;
    const value found = advance(p);
    if (kind == LEXEME_END) {
        BAD_SYNTAX(p->m, "expected %s%s%s before the end of the template", quote, expected, quote);
    }
    const value shown = python_repr(p->m, found);
    BAD_SYNTAX(p->m, "expected %s%s%s, not %.*s", quote, expected, quote, SHOWN(shown));
}

void parser_unexpected(parser *p, const char *expected) {
    fail_expecting(p, "", expected);
}

void parser_expect(parser *p, const char *spelling) {
    if (!parser_takes(p, spelling)) {
        fail_expecting(p, "'", spelling);
    }
}

value parser_word(parser *p) {
    if (p->next->kind != LEXEME_WORD) {
        parser_unexpected(p, "a name");
    }
    return advance(p);
}

node *parser_node(parser *p, node_kind kind, node *left) {
    node *made = NEW(p->m, node);
    *made = (node){.kind = kind, .line = p->m->line, .left = left};
    return made;
}

void parser_descend(parser *p) {
    if (++p->depth > DEEPEST_SYNTAX) {
        REFUSE(p->m, "blocks and brackets are nested more than %d deep", DEEPEST_SYNTAX);
    }
}

static node *named_node(parser *p, node_kind kind, node *left, value constant) {
    node *made = parser_node(p, kind, left);
    made->constant = constant;
    return made;
}

// Whether another member follows in a list that ends with `closer`, perhaps after a last comma.
static bool continues(parser *p, bool first, const char *closer) {
    if (!first && !parser_takes(p, ",")) {
        parser_expect(p, closer);
        return false;
    }
    return !parser_takes(p, closer);
}

static node *read_collection(parser *p, node_kind kind, const char *closer) {
    node *made = parser_node(p, kind, NULL);
    for (node **tail = &made->list; continues(p, !made->list, closer); tail = &(*tail)->next) {
        *tail = parser_expression(p);
        if (kind == NODE_DICT) {
            parser_expect(p, ":");
            tail = &(*tail)->next;
            *tail = parser_expression(p);
        }
    }
    return made;
}

static node *read_name(parser *p) {
    const value name = advance(p);
    const bool truth = string_is(name, "true") || string_is(name, "True");
    if (truth || string_is(name, "false") || string_is(name, "False")) {
        return named_node(p, NODE_CONSTANT, NULL, python_boolean(truth));
    }
    if (string_is(name, "none") || string_is(name, "None")) {
        return named_node(p, NODE_CONSTANT, NULL, python_none());
    }
    p->uses |= (string_is(name, "caller") ? USES_CALLER : 0) |
               (string_is(name, "varargs") ? USES_VARARGS : 0) |
               (string_is(name, "kwargs") ? USES_KWARGS : 0);
    return named_node(p, NODE_NAME, NULL, name);
}

node *parser_primary(parser *p) {
    if (p->next->kind == LEXEME_WORD) {
        return read_name(p);
    }
    if (p->next->kind == LEXEME_NUMBER) {
        return named_node(p, NODE_CONSTANT, NULL, advance(p));
    }
    if (p->next->kind == LEXEME_STRING) {
        value text = string_of("");
        while (p->next->kind == LEXEME_STRING) {
            string_append(p->m, &text, advance(p));
        }
        text.store = NULL;  // so that no rendering grows it in place
        return named_node(p, NODE_CONSTANT, NULL, text);
    }
    if (parser_takes(p, "(")) {
        node *inner = parser_sees(p, ")") ? parser_node(p, NODE_TUPLE, NULL)
                                          : parser_tuple(p, parser_expression);
        parser_expect(p, ")");
        return inner;
    }
    if (parser_takes(p, "[")) {
        return read_collection(p, NODE_LIST, "]");
    }
    if (parser_takes(p, "{")) {
        return read_collection(p, NODE_DICT, "}");
    }
    parser_unexpected(p, "an expression");
}

// After the opening bracket.
static node *read_arguments(parser *p) {
    node *first = NULL;
    bool named = false;
    for (node **tail = &first; continues(p, tail == &first, ")"); tail = &(*tail)->next) {
        if (parser_takes(p, "*")) {
            *tail = parser_node(p, NODE_SPREAD, parser_expression(p));
        } else if (parser_takes(p, "**")) {
            *tail = parser_node(p, NODE_SPREAD_NAMED, parser_expression(p));
            named = true;
        } else if (p->next->kind == LEXEME_WORD && spells(p->next->next, "=")) {
            const value name = advance(p);
            advance(p);
            *tail = named_node(p, NODE_KEYWORD, parser_expression(p), name);
            named = true;
        } else if (named) {
            parser_unexpected(p, "a named argument");
        } else {
            *tail = parser_expression(p);
        }
    }
    return first;
}

static node *read_call(parser *p, node *callee) {
    node *made = parser_node(p, NODE_CALL, callee);
    made->list = read_arguments(p);
    return made;
}

static node *read_bound(parser *p) {
    return parser_sees(p, ":") || parser_sees(p, "]")
               ? named_node(p, NODE_CONSTANT, NULL, python_none())
               : parser_expression(p);
}

static node *read_subscript(parser *p, node *subject) {
    node *made = parser_node(p, NODE_ITEM, subject);
    node *first = parser_sees(p, ":") ? read_bound(p) : parser_tuple(p, parser_expression);
    if (parser_takes(p, ":")) {
        made->kind = NODE_SLICE;
        made->list = first;
        first->next = read_bound(p);
        first->next->next = parser_takes(p, ":")
                                ? read_bound(p)
                                : named_node(p, NODE_CONSTANT, NULL, python_none());
    } else {
        made->right = first;
    }
    parser_expect(p, "]");
    return made;
}

static node *read_postfixes(parser *p, node *subject) {
    for (;;) {
        if (parser_takes(p, "[")) {
            subject = read_subscript(p, subject);
        } else if (parser_takes(p, "(")) {
            subject = read_call(p, subject);
        } else if (!parser_takes(p, ".")) {
            return subject;
        } else if (p->next->kind == LEXEME_NUMBER) {
            subject = parser_node(p, NODE_ITEM, subject);
            subject->right = parser_primary(p);
        } else {
            subject = named_node(p, NODE_ATTRIBUTE, subject, parser_word(p));
        }
    }
}

static node *read_builtin(parser *p, node_kind kind, node *subject) {
    node *made = named_node(p, kind, subject, parser_word(p));
    made->builtin = (kind == NODE_FILTER ? builtin_filter : builtin_test)(made->constant);
    if (!made->builtin && !p->unknown) {
        p->unknown = made;
    }
    return made;
}

node *parser_filter(parser *p, node *subject) {
    node *made = read_builtin(p, NODE_FILTER, subject);
    made->list = parser_takes(p, "(") ? read_arguments(p) : NULL;
    return made;
}

static node *read_test(parser *p, node *subject) {
    const bool negated = parser_takes(p, "not");
    node *made = read_builtin(p, NODE_TEST, subject);
    const bool operand =
        p->next->kind != LEXEME_SYMBOL || parser_sees(p, "[") || parser_sees(p, "{");
    if (parser_takes(p, "(")) {
        made->list = read_arguments(p);
    } else if (operand && !parser_sees(p, "else") && !parser_sees(p, "or") &&
               !parser_sees(p, "and")) {
        made->list = read_postfixes(p, parser_primary(p));
    }
    return negated ? parser_node(p, NODE_NOT, made) : made;
}

static node *read_signed(parser *p) {
    const bool negative = parser_takes(p, "-");
    if (!negative && !parser_takes(p, "+")) {
        return read_postfixes(p, parser_primary(p));
    }
    parser_descend(p);
    node *made = parser_node(p, NODE_SIGN, read_signed(p));
    made->operation = negative ? OPERATOR_SUBTRACT : OPERATOR_ADD;
    p->depth--;
    return made;
}

static node *read_filtered(parser *p) {
    for (node *subject = read_signed(p);;) {
        if (parser_takes(p, "|")) {
            subject = parser_filter(p, subject);
        } else if (parser_takes(p, "is")) {
            subject = read_test(p, subject);
        } else if (parser_takes(p, "(")) {
            subject = read_call(p, subject);
        } else {
            return subject;
        }
    }
}

static bool takes_operator(parser *p, operation first, operation last, operation *out) {
    for (*out = first; *out <= last; ++*out) {
        if (parser_takes(p, python_symbol(*out))) {
            return true;
        }
    }
    return false;
}

static node *read_arithmetic(parser *p, size_t level) {
    static const operation LEVELS[][2] = {
        {OPERATOR_ADD, OPERATOR_SUBTRACT},
        {OPERATOR_CONCATENATE, OPERATOR_CONCATENATE},
        {OPERATOR_MULTIPLY, OPERATOR_MODULO},
        {OPERATOR_POWER, OPERATOR_POWER},
    };
    if (level == COUNT_OF(LEVELS)) {
        return read_filtered(p);
    }
    node *left = read_arithmetic(p, level + 1);
    for (operation which; takes_operator(p, LEVELS[level][0], LEVELS[level][1], &which);) {
        left = parser_node(p, NODE_CALCULATE, left);
        left->operation = which;
        left->right = read_arithmetic(p, level + 1);
    }
    return left;
}

static node *read_comparison(parser *p) {
    node *left = read_arithmetic(p, 0);
    node *links = NULL;
    for (node **tail = &links;; tail = &(*tail)->next) {
        operation which = OPERATOR_NOT_IN;
        if (parser_sees(p, "not") && spells(p->next->next, "in")) {
            advance(p);
            advance(p);
        } else if (!takes_operator(p, OPERATOR_EQUAL, OPERATOR_IN, &which)) {
            break;
        }
        *tail = parser_node(p, NODE_COMPARE, NULL);
        (*tail)->operation = which;
        (*tail)->right = read_arithmetic(p, 0);
    }
    if (links) {
        left = parser_node(p, NODE_COMPARE, left);
        left->list = links;
    }
    return left;
}

static node *read_negation(parser *p) {
    parser_descend(p);
    node *made =
        parser_takes(p, "not") ? parser_node(p, NODE_NOT, read_negation(p)) : read_comparison(p);
    p->depth--;
    return made;
}

static node *read_chain(parser *p, node_kind kind, const char *word, node *(*operand)(parser *p)) {
    node *left = operand(p);
    while (parser_takes(p, word)) {
        left = parser_node(p, kind, left);
        left->right = operand(p);
    }
    return left;
}

static node *read_conjunction(parser *p) {
    return read_chain(p, NODE_AND, "and", read_negation);
}

node *parser_disjunction(parser *p) {
    return read_chain(p, NODE_OR, "or", read_conjunction);
}

node *parser_expression(parser *p) {
    const node *unknown = p->unknown;
    node *left = parser_disjunction(p);
    while (parser_takes(p, "if")) {
        left = parser_node(p, NODE_CHOICE, left);
        left->condition = parser_disjunction(p);
        parser_descend(p);
        left->right = parser_takes(p, "else") ? parser_expression(p) : NULL;
        p->depth--;
        p->unknown = unknown;
    }
    return left;
}

node *parser_tuple(parser *p, node *(*member)(parser *p)) {
    node *last = member(p);
    if (!parser_sees(p, ",")) {
        return last;
    }
    node *made = parser_node(p, NODE_TUPLE, NULL);
    made->list = last;
    while (parser_takes(p, ",") && !parser_sees(p, ")") && !parser_sees(p, "}}") &&
           !parser_sees(p, "%}")) {
        last->next = member(p);
        last = last->next;
    }
    return made;
}
