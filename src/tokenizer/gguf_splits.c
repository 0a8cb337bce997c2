// What each name means is set by llama.cpp, which writes these files.
#include "tokenizer/gguf_splits.h"

#include "base/sizes.h"
#include "tokenizer/pattern.h"

// Llama 3's pattern, which Qwen's differs from only in how it takes digits.
#define LLAMA3_PATTERN(digits)                                                  \
    "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|" digits \
    "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

static const gguf_split splits[] = {
    {.names = {"default", ""},
     .patterns = {"[\\p{P}$+<=>^~|]+", GPT2_PATTERN, "\\p{N}+", "[0-9]{3}"}},
    {.names = {"gpt-2", "phi-2", "mpt", "olmo"}, .patterns = {GPT2_PATTERN}},
    {.names = {"smollm", "starcoder", "refact", "command-r"}, .patterns = {"\\p{N}", GPT2_PATTERN}},
    {.names = {"llama3", "llama-v3", "llama-bpe", "falcon3"},
     .patterns = {LLAMA3_PATTERN("\\p{N}{1,3}")},
     .ignore_merges = true,
     .add_bos = true},
    {.names = {"dbrx", "smaug-bpe"}, .patterns = {LLAMA3_PATTERN("\\p{N}{1,3}")}},
    {.names = {"qwen2", "deepseek-r1-qwen", "stablelm2"}, .patterns = {LLAMA3_PATTERN("\\p{N}")}},
    {.names = {"falcon"}, .patterns = {"[\\p{P}$+<=>^~|`]+", GPT2_PATTERN, "[0-9]{3}"}},
    {.names = {"deepseek-coder"},
     .patterns = {"[\\r\\n]", "\\s?\\p{L}+", "\\s?\\p{P}+",
                  "[\\x{800}-\\x{9FA5}\\x{AC00}-\\x{D7FF}]+", "\\p{N}"}},
};

const gguf_split *gguf_split_find(gguf_string name) {
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        for (const char *const *known = splits[i].names; *known; known++) {
            if (gguf_string_equals(name, *known)) {
                return &splits[i];
            }
        }
    }
    return NULL;
}
