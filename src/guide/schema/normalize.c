// Reads a schema as a formula, then builds each set that the root reaches from its cases.
#include "guide/schema/normalize.h"

#include <string.h>

#include "base/sizes.h"
#include "guide/schema/cases.h"
#include "guide/schema/keywords.h"

enum { MAX_SETS = 200000 };

// The tries at a set that has too many cases. The second is sparing, and the rest leave keywords
// out.
static const uint32_t MOST_CHOICES[] = {UINT32_MAX, UINT32_MAX, 4, 1, 0};

set_id normalizer_set(normalizer *self, literal values, bool one_spelling) {
    logic *rules = &self->solver.logic;
    uint32_t *known = &memo_of(rules, values)->sets[one_spelling];
    shape_graph *graph = self->graph;
    if (*known == 0 && graph->count == MAX_SETS) {
        source_fail(&rules->source, TL_ERR_LIMIT, rules->current,
                    "takes the schema past 200,000 combinations of subschemas; simplify it");
    } else if (*known == 0 &&
               source_allocated(
                   &rules->source,
                   RESERVE(graph->sets, self->set_capacity, graph->count + 1) &&
                       RESERVE(self->wanted, self->wanted_capacity, graph->count + 1))) {
        self->wanted[graph->count++] = (wanted_set){values, one_spelling};
        *known = (uint32_t)graph->count;
    }
    return *known == 0 ? 0 : *known - 1;
}

void *normalizer_keep(normalizer *self, const void *items, size_t count, size_t item_size) {
    void *copy = count > 0 ? arena_allocate(&self->graph->memory, count, item_size) : NULL;
    source_allocated(&self->solver.logic.source, copy || count == 0);
    return copy ? memcpy(copy, items, count * item_size) : NULL;
}

static void push_scalars(search *facts, bool one_spelling) {
    const term found = case_scalars(facts, one_spelling);
    if (found != TERM_NOTHING && search_count(facts)) {
        logic_push(&facts->solver->logic, found);
    }
}

static void visit_scalar_case(search *facts) {
    push_scalars(facts, false);
}

static void visit_case_in_one_spelling(search *facts) {
    push_scalars(facts, true);
}

// Gives the cases of one type to `visit`, which adds to the stack, the arrays or the objects.
static void find_cases(normalizer *self, literal values, value_type type, void (*visit)(search *)) {
    logic *rules = &self->solver.logic;
    const size_t sets = self->graph->count;
    const size_t stacked = rules->stack_size;
    origin blamed = {0};
    for (size_t i = 0; i < COUNT_OF(MOST_CHOICES) && allows_type(rules, values, type); i++) {
        search facts = {&self->solver,
                        type,
                        .visit = visit,
                        .context = self,
                        .most_choices = MOST_CHOICES[i],
                        .sparing = i == 1 && type == TYPE_OBJECT};
        search_run(&facts, values);
        if (!facts.stopped && facts.sparing) {
            source_note(&rules->source, "sparing", blamed,
                        "has many branches that overlap, so an object is written without extra "
                        "properties that would help it match another");
        }
        if (!facts.stopped || !logic_ok(rules)) {
            return;
        }
        blamed = facts.blamed;
        if (i > 0) {
            source_refuse(&rules->source, TL_ERR_LIMIT, blamed,
                          "as it makes more than 1,000 cases for one value");
        }
        while (self->graph->count > sets) {
            const wanted_set dropped = self->wanted[--self->graph->count];
            memo_of(rules, dropped.values)->sets[dropped.one_spelling] = 0;
        }
        rules->stack_size = stacked;
        self->array_count = type == TYPE_ARRAY ? 0 : self->array_count;
        self->object_count = type == TYPE_OBJECT ? 0 : self->object_count;
    }
}

static term find_scalars(normalizer *self, wanted_set wanted, value_type first, value_type last) {
    logic *rules = &self->solver.logic;
    const size_t start = rules->stack_size;
    for (value_type type = first; type <= last; type++) {
        find_cases(self, wanted.values, type,
                   wanted.one_spelling ? visit_case_in_one_spelling : visit_scalar_case);
    }
    return logic_pop_union(rules, start);
}

term normalizer_names(normalizer *self, literal names) {
    literal_memo *memo = memo_of(&self->solver.logic, names);
    if (memo->names == 0) {
        memo->names = 1 + find_scalars(self, (wanted_set){names, true}, TYPE_STRING, TYPE_STRING);
    }
    return memo->names - 1;
}

static value_set build_set(normalizer *self, wanted_set wanted) {
    logic *rules = &self->solver.logic;
    value_set set = {.anything = types_allowed(rules, negated(wanted.values)) == 0};
    if (set.anything) {
        return set;
    }
    const origin from = formula_of(rules, wanted.values)->from;
    rules->current = from.keyword ? from : rules->current;
    set.scalars = find_scalars(self, wanted, TYPE_NULL, TYPE_NUMBER);
    set.strings = find_scalars(self, wanted, TYPE_STRING, TYPE_STRING);
    if (!wanted.one_spelling) {
        self->array_count = 0;
        self->object_count = 0;
        find_cases(self, wanted.values, TYPE_ARRAY, visit_array_case);
        find_cases(self, wanted.values, TYPE_OBJECT, visit_object_case);
        set.array_count = self->array_count;
        set.arrays = normalizer_keep(self, self->arrays, set.array_count, sizeof *set.arrays);
        set.object_count = self->object_count;
        set.objects = normalizer_keep(self, self->objects, set.object_count, sizeof *set.objects);
    }
    logic_check_pool(rules, rules->current);
    return set;
}

static void build_graph(normalizer *self, const place *root) {
    logic *rules = &self->solver.logic;
    self->graph->root = normalizer_set(self, schema_read(rules, root), false);
    rules->current = (origin){root, NULL};
    for (size_t i = 0; i < self->graph->count && logic_ok(rules); i++) {
        const value_set set = build_set(self, self->wanted[i]);
        self->graph->sets[i] = set;
    }
    if (rules->negated_format.at) {
        source_note(&rules->source, "negated format", rules->negated_format,
                    "must fail here, which validators that skip formats never see; values that "
                    "rely on that are not written");
    }
    source_note_ignored(&rules->source);
}

static bool is_empty(normalizer *self, node_id id) {
    return id != NO_NODE &&
           !search_may_hold(&self->solver, node_meaning(&self->solver.logic, id), ALL_TYPES);
}

// A subschema that the node cannot do without and that nothing satisfies, or NO_NODE.
static node_id empty_part(normalizer *self, node_id id) {
    logic *rules = &self->solver.logic;
    schema_source *source = &rules->source;
    const place *at = rules->nodes[id]->at;
    const json_t *required = keyword_value(at, "required");
    const size_t names = json_array_size(required);
    const size_t count = names + json_array_size(keyword_value(at, "allOf"));
    node_id part = node_referred(rules, id, "$ref");
    for (size_t i = 0; i < count && !is_empty(self, part); i++) {
        const char *name = json_string_value(json_array_get(required, i));
        const place *holder = place_member(source, at, name ? "properties" : "allOf");
        part = node_reached(
            rules, id,
            name ? place_member(source, holder, name) : place_item(source, holder, i - names));
    }
    return is_empty(self, part) ? part : NO_NODE;
}

static void blame_empty_part(normalizer *self, const place *root) {
    logic *rules = &self->solver.logic;
    build_graph(self, root);
    const place *blamed = NULL;
    node_id id = node_reached(rules, NO_NODE, root);
    if (rules->negated_format.at && !is_empty(self, id)) {
        source_fail(&rules->source, TL_ERR_UNSUPPORTED, rules->negated_format,
                    "must fail for every document, and validators that skip formats never see "
                    "that; remove it");
    }
    for (int depth = 0; depth < MAX_SCHEMA_NESTING && id != NO_NODE; depth++) {
        blamed = rules->nodes[id]->at;
        id = empty_part(self, id);
    }
    source_fail(&rules->source, TL_ERR_ARGUMENT, (origin){blamed, NULL},
                "no output can satisfy it");
}

static tl_status work_on(void (*job)(normalizer *, const place *), shape_graph *out,
                         schema_source source, terms *pool, const char *text, size_t size) {
    exact_json json;
    TRY(exact_json_parse(&json, text, size, source.name, source.error));
    normalizer self = {.graph = out};
    logic *rules = &self.solver.logic;
    *rules = (logic){.source = source, .pool = pool};
    const place *root = source_scan(&rules->source, json.root);
    if (root && logic_open(rules)) {
        job(&self, root);
    }
    const tl_status status = rules->source.status;
    logic_free(rules);
    free(self.solver.trail);
    free(self.wanted);
    free(self.arrays);
    free(self.objects);
    exact_json_free(&json);
    return status;
}

tl_status schema_normalize(shape_graph *out, interner *notes, terms *pool, const char *text,
                           size_t size, const char *name, bool relax, tl_error *error) {
    *out = (shape_graph){0};
    const schema_source source = {name, relax, .notes = notes, .error = error};
    return work_on(build_graph, out, source, pool, text, size);
}

tl_status schema_fail_as_empty(terms *pool, const char *text, size_t size, const char *name,
                               tl_error *error) {
    interner unused = {0};
    const schema_source source = {name, true, .notes = &unused, .error = error};
    shape_graph graph = {0};
    const tl_status status = work_on(blame_empty_part, &graph, source, pool, text, size);
    shape_graph_free(&graph);
    interner_free(&unused);
    return status;
}
