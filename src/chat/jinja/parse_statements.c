// Jinja's statements, with transformers' extensions: break, continue and generation.
#include "chat/jinja/builtins.h"
#include "chat/jinja/parser.h"

static node *read_statements(parser *p);

static void check_names(parser *p) {
    if (p->unknown && !p->lenient) {
        p->m->line = p->unknown->line;
        builtin_refuse(p->m, p->unknown->kind == NODE_TEST, p->unknown->constant);
    }
    p->unknown = NULL;
}

// From the end of the opening tag to the word of the tag that ends the body.
static node *read_body(parser *p, bool lenient, bool in_loop) {
    const parser outer = *p;
    parser_takes(p, ":");
    parser_expect(p, "%}");
    p->lenient |= lenient;
    check_names(p);
    p->lenient = lenient;
    p->in_loop = in_loop;
    parser_descend(p);
    node *body = read_statements(p);
    p->depth--;
    p->lenient = outer.lenient;
    p->in_loop = outer.in_loop;
    parser_takes(p, "{%");
    return body;
}

static void check_target(parser *p, const node *target) {
    if (target->kind == NODE_TUPLE) {
        for (const node *member = target->list; member; member = member->next) {
            check_target(p, member);
        }
    } else if (target->kind != NODE_NAME) {
        BAD_SYNTAX(p->m, "only a name can be assigned to");
    }
}

static node *read_target(parser *p) {
    node *target = parser_primary(p);
    check_target(p, target);
    return target;
}

static node *read_set_target(parser *p) {
    node *target = read_target(p);
    if (target->kind == NODE_NAME && parser_takes(p, ".")) {
        target = parser_node(p, NODE_ATTRIBUTE, target);
        target->constant = parser_word(p);
    }
    return target;
}

static void read_if(parser *p, node *self) {
    for (;; self = self->right) {
        self->condition = parser_tuple(p, parser_disjunction);
        self->body = read_body(p, true, p->in_loop);
        if (!parser_takes(p, "elif")) {
            break;
        }
        self->right = parser_node(p, NODE_IF, NULL);
    }
    self->otherwise = parser_takes(p, "else") ? read_body(p, true, p->in_loop) : NULL;
    parser_expect(p, "endif");
}

static void read_for(parser *p, node *self) {
    self->left = parser_tuple(p, read_target);
    parser_expect(p, "in");
    self->right = parser_tuple(p, parser_disjunction);
    self->condition = parser_takes(p, "if") ? parser_expression(p) : NULL;
    self->recursive = parser_takes(p, "recursive");
    self->body = read_body(p, false, true);
    if (parser_takes(p, "else")) {
        self->otherwise = read_body(p, false, p->in_loop && !self->recursive);
    }
    parser_expect(p, "endfor");
}

static void read_filtered_body(parser *p, node *self, const char *closer) {
    self->kind = NODE_CAPTURE;
    while (parser_takes(p, "|")) {
        self->right = parser_filter(p, self->right);
    }
    self->body = read_body(p, false, p->in_loop);
    parser_expect(p, closer);
}

static void read_set(parser *p, node *self) {
    self->left = parser_tuple(p, read_set_target);
    if (parser_takes(p, "=")) {
        self->right = parser_tuple(p, parser_expression);
    } else {
        read_filtered_body(p, self, "endset");
    }
}

static void read_filter_block(parser *p, node *self) {
    self->right = parser_filter(p, NULL);
    read_filtered_body(p, self, "endfilter");
}

static void read_with(parser *p, node *self) {
    for (node **tail = &self->list; !parser_sees(p, "%}"); tail = &(*tail)->next) {
        if (self->list) {
            parser_expect(p, ",");
        }
        *tail = parser_node(p, NODE_SET, parser_tuple(p, read_target));
        parser_expect(p, "=");
        (*tail)->right = parser_expression(p);
    }
    self->body = read_body(p, false, p->in_loop);
    parser_expect(p, "endwith");
}

static void read_generation(parser *p, node *self) {
    self->body = read_body(p, false, false);
    parser_expect(p, "endgeneration");
}

// After the opening bracket.
static node *read_parameters(parser *p) {
    node *first = NULL;
    bool defaults = false;
    for (node **tail = &first; !parser_takes(p, ")"); tail = &(*tail)->next) {
        if (first) {
            parser_expect(p, ",");
        }
        *tail = parser_node(p, NODE_KEYWORD, NULL);
        (*tail)->constant = parser_word(p);
        if (parser_takes(p, "=")) {
            (*tail)->left = parser_expression(p);
            defaults = true;
        } else if (defaults) {
            BAD_SYNTAX(p->m, "a parameter without a default follows one that has it");
        }
    }
    return first;
}

static void read_macro_body(parser *p, node *self, const char *closer) {
    const int outer = p->uses;
    p->uses = 0;
    self->body = read_body(p, false, false);
    self->uses = p->uses;
    p->uses |= outer;
    parser_expect(p, closer);
}

static void read_macro(parser *p, node *self) {
    self->constant = parser_word(p);
    parser_expect(p, "(");
    self->list = read_parameters(p);
    read_macro_body(p, self, "endmacro");
}

static void read_call_block(parser *p, node *self) {
    self->right = parser_node(p, NODE_MACRO, NULL);
    self->right->constant = string_of("caller");
    self->right->list = parser_takes(p, "(") ? read_parameters(p) : NULL;
    self->left = parser_expression(p);
    if (self->left->kind != NODE_CALL) {
        BAD_SYNTAX(p->m, "'call' needs a call of a macro");
    }
    read_macro_body(p, self->right, "endcall");
}

static void read_print(parser *p, node *self) {
    self->left = parser_expression(p);
}

static void read_jump(parser *p, node *self) {
    if (!p->in_loop) {
        BAD_SYNTAX(p->m, "'%s' is outside a loop", self->kind == NODE_BREAK ? "break" : "continue");
    }
}

static const struct {
    const char *word;
    node_kind kind;
    void (*read)(parser *p, node *self);
} STATEMENTS[] = {
    {"if", NODE_IF, read_if},
    {"for", NODE_FOR, read_for},
    {"set", NODE_SET, read_set},
    {"filter", NODE_CAPTURE, read_filter_block},
    {"with", NODE_WITH, read_with},
    {"generation", NODE_WITH, read_generation},
    {"macro", NODE_MACRO, read_macro},
    {"call", NODE_CALL_BLOCK, read_call_block},
    {"print", NODE_PRINT, read_print},
    {"break", NODE_BREAK, read_jump},
    {"continue", NODE_CONTINUE, read_jump},
};

static node *read_tag(parser *p) {
    const value word = parser_word(p);
    for (size_t i = 0; i < COUNT_OF(STATEMENTS); i++) {
        if (string_is(word, STATEMENTS[i].word)) {
            node *made = parser_node(p, STATEMENTS[i].kind, NULL);
            STATEMENTS[i].read(p, made);
            parser_expect(p, "%}");
            return made;
        }
    }
    REFUSE(p->m, "the statement '%.*s' is not supported", SHOWN(word));
}

static bool sees_end_of_body(const parser *p) {
    const lexeme *word = p->next->next;
    if (!parser_sees(p, "{%") || word->kind != LEXEME_WORD) {
        return p->next->kind == LEXEME_END;
    }
    return string_is(word->content, "else") || string_is(word->content, "elif") ||
           (word->content.size >= 3 && memcmp(word->content.bytes, "end", 3) == 0);
}

static node *read_statements(parser *p) {
    node *first = NULL;
    for (node **tail = &first; !sees_end_of_body(p); tail = &(*tail)->next) {
        if (parser_takes(p, "{%")) {
            *tail = read_tag(p);
        } else if (parser_takes(p, "{{")) {
            *tail = parser_node(p, NODE_PRINT, NULL);
            (*tail)->left = parser_tuple(p, parser_expression);
            parser_expect(p, "}}");
        } else {
            p->m->line = p->next->line;
            *tail = parser_node(p, NODE_PRINT, parser_node(p, NODE_CONSTANT, NULL));
            (*tail)->left->constant = p->next->content;
            p->next = p->next->next;
        }
        check_names(p);
    }
    return first;
}

node *syntax_parse(machine *m, const char *source, size_t size) {
    parser p = {.m = m, .next = lexer_split(m, source, size)};
    node *body = read_statements(&p);
    if (parser_takes(&p, "{%")) {
        const value word = parser_word(&p);
        BAD_SYNTAX(m, "'%.*s' belongs to no open block", SHOWN(word));
    }
    return body;
}
