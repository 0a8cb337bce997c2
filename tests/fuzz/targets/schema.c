// JSON Schema. The input is a schema, then documents for the validator. What the guide writes must
// pass the validator, which shares no logic with it.
#include <stdlib.h>

#include "fuzz/target.h"

static bool write_document(buffer *text, const char *schema, size_t size, uint64_t seed) {
    const tl_guide_options options = {.size = sizeof options,
                                      .whitespace = (tl_whitespace)(seed % 3),
                                      .any_property_order = seed >> 8 & 1,
                                      .allow_unenforced = seed >> 9 & 1};
    tl_error error;
    tl_guide *guide = NULL;
    if (!SUCCEEDS(
            tl_guide_from_schema(&guide, guide_tokenizer(), schema, size, &options, &error))) {
        return false;
    }
    const bool enforced = walk_guide(text, guide, seed) && !tl_guide_note(guide, 0);
    tl_guide_free(guide);
    return enforced;
}

static bool run(bytes input) {
    const uint64_t seed = seed_of(input);
    const bytes first = next_part(&input);
    char *schema = exact_copy(first);
    tl_error error;
    tl_validator *validator = NULL;
    const bool accepted = SUCCEEDS(tl_validator_new(&validator, schema, first.size, NULL, &error));
    buffer text = {0};
    if (write_document(&text, schema, first.size, seed) && accepted &&
        !SUCCEEDS(tl_validator_check(validator, text.data, text.size, NULL, &error)) &&
        error.status != TL_ERR_LIMIT) {
        broken(error.message, text.data, __FILE__, __LINE__);
    }
    buffer_free(&text);
    free(schema);
    while (accepted && input.size > 0) {
        const bytes part = next_part(&input);
        char *document = exact_copy(part);
        SUCCEEDS(tl_validator_check(validator, document, part.size, NULL, &error));
        free(document);
    }
    tl_validator_free(validator);
    return accepted;
}

static void emit_groups(const char *path, seed_sink *sink) {
    json_t *groups = json_load_file(path, 0, NULL);
    REQUIRE(json_array_size(groups) > 0);
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *documents = json_object_get(json_array_get(groups, i), "documents");
        const json_t *schemas = json_object_get(json_array_get(groups, i), "schemas");
        for (size_t j = 0; j < json_array_size(schemas); j++) {
            const json_t *schema = json_object_get(json_array_get(schemas, j), "schema");
            buffer seed = {0};
            append_part(&seed, text_bytes(json_string_value(schema)));
            for (size_t k = j % 8; k < json_array_size(documents); k += 8) {
                append_part(&seed, text_bytes(json_string_value(json_array_get(documents, k))));
            }
            emit(sink, &seed);
        }
    }
    json_decref(groups);
}

static void seeds(seed_sink *sink) {
    emit_groups(FIXTURES "/schemas.json", sink);
    emit_groups(FIXTURES "/validation.json", sink);
    emit_lines("schema.txt", sink);
}

const fuzz_target SCHEMA_TARGET = {"schema", run, seeds};
