// Reads subschemas as formulas.
#ifndef GUIDE_SCHEMA_KEYWORDS_H
#define GUIDE_SCHEMA_KEYWORDS_H

#include "guide/schema/formula.h"

// An index into logic.nodes, or NO_NODE, which means ALWAYS.
typedef uint32_t node_id;

#define NO_NODE MAP_NONE

// One keyword where it stands.
typedef struct keyword_use {
    logic *logic;
    node_id node;
    const place *at;  // the schema that has it
    const char *name;
    json_t *value;
    value_type type;  // that it speaks of
    bool variant;     // tells apart the keywords that share a reader
} keyword_use;

typedef literal keyword_reader(const keyword_use *use);

// subschemas.c

// Reads the root and all that it reaches.
literal schema_read(logic *self, const place *root);

// `at` as reached from `from`; NO_NODE if `at` is NULL.
node_id node_reached(logic *self, node_id from, const place *at);

// NO_NODE if the node lacks the keyword.
node_id node_under(logic *self, node_id from, const char *keyword);

// What $ref, $dynamicRef or $recursiveRef leads to; NO_NODE if that is outside the document.
node_id node_referred(logic *self, node_id from, const char *keyword);

// For a subschema about the same value.
literal node_meaning(logic *self, node_id id);

// For one about a part of the value, which may lead back to where it stands.
literal node_as_child(logic *self, node_id id);

// keywords.c

literal keywords_meaning(logic *self, node_id id);

// NULL unless the schema has the keyword, and it has an effect in its draft.
json_t *keyword_value(const place *at, const char *name);

// Fails with `"KEYWORD" must be EXPECTED`, and gives NEVER.
literal keyword_malformed(const keyword_use *use, const char *expected);

// scalar_keywords.c

keyword_reader read_type, read_equal, read_bound, read_exclusive_bound, read_multiple, read_size,
    read_pattern, read_format;

// Fails unless the value is a count. One too large for any document becomes TERM_UNBOUNDED.
uint64_t keyword_count(const keyword_use *use);

// A formula about strings, which is UNENFORCED if the pattern is beyond terms.
literal pattern_meaning(const keyword_use *use, const char *pattern, size_t size);

// member_keywords.c

keyword_reader read_properties, read_pattern_properties, read_additional_properties,
    read_property_names, read_required, read_dependencies, read_items, read_additional_items,
    read_contains, read_unique;

// The names that `properties` and `patternProperties` of the same schema select.
literal names_covered(const keyword_use *use);

// unevaluated.c

keyword_reader read_unevaluated;

#endif
