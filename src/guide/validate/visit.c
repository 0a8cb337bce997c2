// Runs a subschema's rules on a value, and follows references.
#include "guide/validate/visit.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guide/validate/names.h"

enum {
    MOST_DEPTH = 5000,
    MOST_SCOPES = 10000,
    STEPS_WORTH_KEEPING = 32,
};

typedef struct scope_link {
    const schema_resource *resource;
    uintptr_t outer;
} scope_link;

// Without kept verdicts, branches that refer to one schema would take exponential time.
typedef struct verdict_key {
    const subschema *node;
    const json_t *value;
    size_t name_serial;
    uint32_t scope;
    uint32_t with_marks;
} verdict_key;

typedef struct verdict {
    bool valid;
    int progress;  // counted from the value
    bool evaluated[];
} verdict;

// Progress picks the branch of an "anyOf" that the writer most likely meant. It grows with depth.
// A wrong type says less than other faults, and a wrong "const" is taken as the tag of another
// branch, and so as a fault of the level above.
bool visit_refuse(const value_visit *at, const char *keyword, const char *format, ...) {
    validation *run = at->run;
    const int bonus = strcmp(keyword, "type") == 0 ? 0 : strcmp(keyword, "const") == 0 ? -3 : 2;
    run->progress = at->place->depth * PROGRESS_PER_LEVEL + bonus;
    if (run->trials == 0 && run->halted == TL_OK && run->error) {
        va_list values;
        va_start(values, format);
        vsnprintf(run->error->message, sizeof run->error->message, format, values);
        va_end(values);
        run->error->status = TL_ERR_INVALID;
        if (*keyword) {
            error_prefix(run->error, "\"%s\"", keyword);
        }
        json_place_prefix(run->error, at->place);
    }
    return false;
}

bool visit_halt(const value_visit *at, tl_status status, const char *cause) {
    if (at->run->halted == TL_OK) {
        at->run->halted = FAIL_AT(at->run->error, status, at->place, "%s", cause);
    }
    return false;
}

bool visit_out_of_memory(const value_visit *at) {
    return visit_halt(at, TL_ERR_MEMORY, "out of memory");
}

static bool halt_at_depth(const value_visit *at) {
    for (const value_visit *a = at; a->outer && a->place == at->place; a = a->outer) {
        for (const value_visit *b = a->outer; b && b->place == at->place; b = b->outer) {
            if (a->node == b->node) {
                return visit_halt(at, TL_ERR_LIMIT,
                                  "the schema's references go round in a loop on this value");
            }
        }
    }
    return visit_halt(at, TL_ERR_LIMIT, "more than 5000 subschemas apply within each other");
}

static scope_link scope_at(const validation *run, uintptr_t scope) {
    scope_link link;
    memcpy(&link, interner_key(&run->scopes, (uint32_t)scope - 1, NULL), sizeof link);
    return link;
}

static bool enter_resource(value_visit *at) {
    validation *run = at->run;
    const scope_link link = {at->node->resource, at->scope};
    for (uintptr_t scope = at->scope; scope; scope = scope_at(run, scope).outer) {
        if (scope_at(run, scope).resource == link.resource) {
            return true;
        }
    }
    const uint32_t number = interner_add(&run->scopes, &link, sizeof link);
    if (number == MAP_NONE) {
        return visit_out_of_memory(at);
    }
    at->scope = number + 1;
    return number < MOST_SCOPES || visit_halt(at, TL_ERR_LIMIT, "more than 10000 dynamic scopes");
}

static size_t part_count(const json_t *value) {
    return json_array_size(value) + json_object_size(value);
}

static void add_marks(bool *marks, const bool *more, const json_t *value) {
    for (size_t i = 0, count = marks && more ? part_count(value) : 0; i < count; i++) {
        marks[i] |= more[i];
    }
}

// `at.evaluated` comes in as the marks to add to, if the value passes.
static bool visit(value_visit *at, const char *keyword) {
    const subschema *node = at->node;
    at->run->steps++;
    if (at->run->halted != TL_OK) {
        return false;
    }
    if (json_is_boolean(node->json)) {
        return json_is_true(node->json) || visit_refuse(at, keyword, "no value is allowed here");
    }
    if (at->depth > MOST_DEPTH) {
        return halt_at_depth(at);
    }
    if (node->resource->has_dynamic_anchor && !enter_resource(at)) {
        return false;
    }
    bool *outer_marks = at->evaluated;
    if (outer_marks || node->has_unevaluated) {
        at->evaluated = calloc(part_count(at->value) + 1, sizeof *at->evaluated);
        if (!at->evaluated) {
            return visit_out_of_memory(at);
        }
    }
    bool valid = true;
    for (size_t i = 0; valid && i < node->rule_count; i++) {
        const keyword_rule *rule = &node->rules[i];
        valid =
            !(rule->keyword->applies_to & type_bit_of(at->value)) || rule->keyword->check(at, rule);
    }
    add_marks(valid ? outer_marks : NULL, at->evaluated, at->value);
    free(at->evaluated);
    return valid;
}

static value_visit within(const value_visit *at, const subschema *node) {
    value_visit inner = *at;
    inner.outer = at;
    inner.node = node;
    inner.depth++;
    return inner;
}

bool visit_in_place(const value_visit *at, const char *keyword, const json_t *schema) {
    value_visit inner = within(at, subschema_of(at->run->validator, schema));
    return visit(&inner, keyword);
}

bool visit_part(const value_visit *at, const char *keyword, const json_t *schema, json_t *part,
                json_place step, size_t position) {
    value_visit inner = within(at, subschema_of(at->run->validator, schema));
    inner.value = part;
    inner.place = &step;
    inner.evaluated = NULL;
    const bool valid = visit(&inner, keyword);
    if (valid && at->evaluated) {
        at->evaluated[position] = true;
    }
    return valid;
}

static const subschema *target_of(const value_visit *at, const keyword_rule *rule) {
    const subschema *target = rule->target;
    for (uintptr_t scope = rule->dynamic_name ? at->scope : 0; scope;) {
        const scope_link link = scope_at(at->run, scope);
        const subschema *found =
            names_dynamic(at->run->validator, link.resource, rule->dynamic_name);
        target = found ? found : target;
        scope = link.outer;
    }
    return target;
}

static bool keep_verdict(const value_visit *at, const verdict_key *key, bool valid,
                         const bool *marks) {
    validation *run = at->run;
    const size_t count = marks ? part_count(at->value) : 0;
    verdict *kept = arena_allocate(&run->memory, 1, sizeof *kept + count);
    if (!kept || !pointer_table_set(&run->verdicts, key, sizeof *key, kept)) {
        return visit_out_of_memory(at);
    }
    kept->valid = valid;
    kept->progress = run->progress - at->place->depth * PROGRESS_PER_LEVEL;
    add_marks(marks ? kept->evaluated : NULL, marks, at->value);
    return true;
}

bool judge_reference(const value_visit *at, const keyword_rule *rule) {
    validation *run = at->run;
    const verdict_key key = {target_of(at, rule), at->value, run->name_serial, at->scope,
                             at->evaluated != NULL};
    const verdict *kept = pointer_table_get(&run->verdicts, &key, sizeof key);
    if (kept && (kept->valid || run->trials > 0)) {
        add_marks(at->evaluated, kept->evaluated, at->value);
        run->progress = kept->progress + at->place->depth * PROGRESS_PER_LEVEL;
        return kept->valid;
    }
    bool *marks = at->evaluated ? calloc(part_count(at->value) + 1, sizeof *marks) : NULL;
    if (at->evaluated && !marks) {
        return visit_out_of_memory(at);
    }
    value_visit inner = within(at, key.node);
    inner.evaluated = marks;
    const size_t steps_before = run->steps;
    const bool valid = visit(&inner, rule->keyword->name);
    add_marks(at->evaluated, marks, at->value);
    const bool done =
        run->steps - steps_before < STEPS_WORTH_KEEPING || keep_verdict(at, &key, valid, marks);
    free(marks);
    return valid && done;
}

tl_status visit_document(const tl_validator *validator, json_t *document, tl_error *error) {
    validation run = {.validator = validator, .error = error};
    const json_place root = {0};
    value_visit at = {.run = &run, .node = validator->root, .value = document, .place = &root};
    const bool valid = visit(&at, "");
    interner_free(&run.scopes);
    pointer_table_free(&run.verdicts);
    arena_free(&run.memory);
    buffer_free(&run.key);
    string_matcher_free(&run.matcher);
    if (run.halted != TL_OK) {
        return run.halted;
    }
    return valid ? TL_OK : TL_ERR_INVALID;
}
