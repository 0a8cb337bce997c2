// The list of targets.
#include "fuzz/target.h"

const fuzz_target *const FUZZ_TARGETS[] = {
    &GGUF_TARGET,    &SAFETENSORS_TARGET, &TOKENIZER_TARGET,    &JINJA_TARGET,   &REGEX_TARGET,
    &GRAMMAR_TARGET, &SCHEMA_TARGET,      &PROMPT_CACHE_TARGET, &REQUEST_TARGET, NULL,
};
