// Derivatives (Brzozowski 1964), remembered as the transitions of an automaton.
#include "base/sizes.h"
#include "guide/term/nodes.h"

enum { LEAD_STEPS = 200 };

// The text before the byte, for bindings; NULL takes their guesses.
typedef struct history {
    const char *text;
    size_t size;
} history;

static term derive_by_form(terms *self, term t, uint8_t byte, const history *before);

static term derive_part(terms *self, term t, uint8_t byte, const history *before) {
    const bool binds = before && self->nodes[t].flags & NODE_BINDS;
    return binds ? derive_by_form(self, t, byte, before) : derive(self, t, byte);
}

// The body of a rule, or what a binding means after `before`.
static term ask_owner(terms *self, node it, const history *before) {
    const term_owner *owner = &self->owners[it.c];
    const uint32_t earlier = self->acting;
    self->acting = it.c;
    const term answer = before ? owner->bind(owner->context, it.a, before->text, before->size)
                               : owner->expand(owner->context, it.a);
    self->acting = earlier;
    return answer;
}

term rule_body(terms *self, term t) {
    if (self->nodes[t].body == TERM_NOTHING) {
        const term body = ask_owner(self, self->nodes[t], NULL);
        self->nodes[t].body = body;
    }
    return self->nodes[t].body;
}

static term derive_concat(terms *self, term t, uint8_t byte, const history *before) {
    const size_t start = self->stack_size;
    for (bool reached = true; reached;) {
        const bool last = self->nodes[t].kind != NODE_CONCAT;
        const term head = last ? t : self->nodes[t].a;
        const term rest = last ? TERM_EMPTY : self->nodes[t].b;
        const term next = term_concat(self, derive_part(self, head, byte, before), rest);
        if (next != TERM_NOTHING) {
            terms_push(self, next);
        }
        reached = term_accepts(self, head) && byte_bits_has(term_first(self, rest), byte);
        t = rest;
    }
    return union_of_stack(self, start);
}

static term derive_union(terms *self, term t, uint8_t byte, const history *before) {
    const size_t start = self->stack_size;
    const size_t count = self->nodes[t].b;
    for (size_t i = 0; i < count; i++) {
        const term next = derive_part(self, union_member(self, t, i), byte, before);
        if (next != TERM_NOTHING) {
            terms_push(self, next);
        }
    }
    return union_of_stack(self, start);
}

static term derive_node(terms *self, term t, uint8_t byte, const history *before) {
    const node it = self->nodes[t];
    switch ((node_kind)it.kind) {
        case NODE_CONCAT:
            return derive_concat(self, t, byte, before);
        case NODE_UNION:
            return derive_union(self, t, byte, before);
        case NODE_REPEAT: {
            const term first = derive_part(self, it.a, byte, before);
            const uint32_t most = it.c == TERM_UNBOUNDED ? it.c : it.c - 1;
            return term_concat(self, first, term_repeat(self, it.a, it.b - (it.b > 0), most));
        }
        case NODE_AND:
        case NODE_MINUS: {
            const term a = derive(self, it.a, byte);
            return a ? filter_solved(self, it.kind, a, derive(self, it.b, byte)) : TERM_NOTHING;
        }
        case NODE_LEXEME:
            return term_lexeme(self, derive(self, it.a, byte));
        case NODE_MULTIPLE:
            return multiple_derive(self, t, byte);
        case NODE_RULE:
            return derive(self, rule_body(self, t), byte);
        case NODE_BINDING:
            return derive(self, before ? ask_owner(self, it, before) : it.b, byte);
        default:
            return TERM_NOTHING;
    }
}

static term derive_by_form(terms *self, term t, uint8_t byte, const history *before) {
    if (!byte_bits_has(term_first(self, t), byte) || !terms_descend(self)) {
        return TERM_NOTHING;
    }
    const term next = derive_node(self, t, byte, before);
    self->depth--;
    return next;
}

static void remember(terms *self, node *it, uint8_t byte, term next) {
    if (!(it->flags & NODE_HAS_ONE)) {
        it->flags |= NODE_HAS_ONE;
        it->one_byte = byte;
        it->one_next = next;
        return;
    }
    if (!it->next) {
        it->next = terms_allocate(self, it->first->count * sizeof(term));
    }
    if (it->next) {
        it->next[it->first->rank[it->one_byte]] = it->one_next + 1;
        it->next[it->first->rank[byte]] = next + 1;
    }
}

// `byte` is among the first bytes of `t`.
term derive_uncached(terms *self, term t, uint8_t byte) {
    const node *it = &self->nodes[t];
    if (it->kind == NODE_BYTES) {
        return TERM_EMPTY;
    }
    if (it->kind == NODE_CONCAT && self->nodes[it->a].kind == NODE_BYTES) {
        return it->b;
    }
    if (it->flags & NODE_HAS_ONE && it->one_byte == byte) {
        return it->one_next;
    }
    const term next = self->ambiguous && it->flags & NODE_IRREGULAR
                          ? derive_stacks(self, t, byte)
                          : derive_by_form(self, t, byte, NULL);
    remember(self, &self->nodes[t], byte, next);
    return next;
}

term term_derive(terms *self, term t, uint8_t byte) {
    return derive(self, t, byte);
}

term term_derive_text(terms *self, term t, const void *bytes, size_t size) {
    for (size_t i = 0; i < size && t != TERM_NOTHING; i++) {
        t = derive(self, t, ((const uint8_t *)bytes)[i]);
    }
    return t;
}

bool term_matches(terms *self, term t, const void *bytes, size_t size) {
    return term_accepts(self, term_derive_text(self, t, bytes, size));
}

term term_advance(terms *self, term t, const char *text, size_t start, size_t size) {
    for (size_t i = start; i < size && t != TERM_NOTHING; i++) {
        t = derive_part(self, t, (uint8_t)text[i], &(history){text, i});
    }
    return t;
}

// Adds at least the bytes that start the shortest strings of `t`, which does not accept. Once the
// `steps` are spent it adds all first bytes.
static void add_leads(byte_bits *out, terms *self, term t, int *steps) {
    const node it = self->nodes[t];
    const bool opens = it.flags & NODE_IRREGULAR && --*steps > 0;
    if (opens && it.kind == NODE_CONCAT) {
        add_leads(out, self, term_accepts(self, it.a) ? it.b : it.a, steps);
    } else if (opens && (it.kind == NODE_REPEAT || it.kind == NODE_RULE)) {
        add_leads(out, self, it.kind == NODE_RULE ? rule_body(self, t) : it.a, steps);
    } else if (opens && it.kind == NODE_UNION) {
        for (size_t i = 0; i < it.b; i++) {
            if (term_shortest(self, union_member(self, t, i)) == it.shortest) {
                add_leads(out, self, union_member(self, t, i), steps);
            }
        }
    } else {
        for (size_t i = 0; i < COUNT_OF(out->words); i++) {
            out->words[i] |= it.first->bits.words[i];
        }
    }
}

// The first byte, in the order of its set, that leads most directly to the end. This depends on the
// strings of `t` alone, not on its form or on the numbers of terms.
static uint8_t best_byte(terms *self, term t, const history *before) {
    const bool fixed = !before || !(self->nodes[t].flags & NODE_BINDS);
    if (fixed && self->nodes[t].flags & NODE_HAS_BEST) {
        return self->nodes[t].best;
    }
    const byte_set *first = self->nodes[t].first;
    const distance goal = fixed ? self->nodes[t].shortest : 0;
    // A derivative on stacks is too dear to take for every first byte.
    byte_bits leads = {{0}};
    add_leads(&leads, self, t, &(int){fixed && self->ambiguous ? LEAD_STEPS : 0});
    distance least = DISTANCE_NONE;
    uint8_t best = 0;
    for (uint32_t i = 0; i < first->count && least > goal; i++) {
        const uint8_t byte = first->members[i];
        if (!byte_bits_has(&leads, byte)) {
            continue;
        }
        const distance rest = term_shortest(self, derive_part(self, t, byte, before));
        if (distance_add(rest, byte_distance(self, byte)) < least) {
            least = distance_add(rest, byte_distance(self, byte));
            best = byte;
        }
    }
    if (fixed) {
        self->nodes[t].flags |= NODE_HAS_BEST;
        self->nodes[t].best = best;
    }
    return best;
}

bool term_write_shortest(terms *self, term t, bool bind, size_t most, buffer *out) {
    for (size_t written = 0; !term_accepts(self, t); written++) {
        // A failed pool still knows some transitions, which may lead in a circle.
        if (self->status != TL_OK || t == TERM_NOTHING ||
            written + distance_bytes(term_shortest(self, t)) > most) {
            return false;
        }
        const history *before = bind ? &(history){out->data, out->size} : NULL;
        const uint8_t byte = best_byte(self, t, before);
        t = derive_part(self, t, byte, before);
        if (!buffer_append(out, &byte, 1)) {
            t = terms_fail_memory(self);
        }
    }
    return true;
}
