// What each name means is set by llama.cpp, which writes these files.
#include "tokenizer/gguf_splits.h"

#include "base/sizes.h"
#include "tokenizer/pattern.h"

// Llama 3's pattern, which Qwen's differs from only in how it takes digits.
#define LLAMA3_PATTERN(digits) WORDS_PATTERN(SPELT_CONTRACTIONS, digits)

// The letters that had a case when DeepSeek LLM was trained.
#define CASED_LETTERS                                                                           \
    "A-Za-z\\x{B5}\\x{C0}-\\x{D6}\\x{D8}-\\x{F6}\\x{F8}-\\x{1BA}\\x{1BC}-\\x{1BF}"              \
    "\\x{1C4}-\\x{293}\\x{295}-\\x{2AF}\\x{370}-\\x{373}\\x{376}\\x{377}\\x{37B}-\\x{37D}"      \
    "\\x{37F}\\x{386}\\x{388}-\\x{38A}\\x{38C}\\x{38E}-\\x{3A1}\\x{3A3}-\\x{3F5}"               \
    "\\x{3F7}-\\x{481}\\x{48A}-\\x{52F}\\x{531}-\\x{556}\\x{10A0}-\\x{10C5}\\x{13A0}-\\x{13F5}" \
    "\\x{13F8}-\\x{13FD}\\x{1C90}-\\x{1CBA}\\x{1CBD}-\\x{1CBF}\\x{1D00}-\\x{1D2B}"              \
    "\\x{1D6B}-\\x{1D77}\\x{1D79}-\\x{1D9A}\\x{1E00}-\\x{1F15}\\x{1F18}-\\x{1F1D}"              \
    "\\x{1F20}-\\x{1F45}\\x{1F48}-\\x{1F4D}\\x{1F50}-\\x{1F57}\\x{1F59}\\x{1F5B}\\x{1F5D}"      \
    "\\x{1F5F}-\\x{1F7D}\\x{1F80}-\\x{1FB4}\\x{1FB6}-\\x{1FBC}\\x{1FBE}\\x{1FC2}-\\x{1FC4}"     \
    "\\x{1FC6}-\\x{1FCC}\\x{1FD0}-\\x{1FD3}\\x{1FD6}-\\x{1FDB}\\x{1FE0}-\\x{1FEC}"              \
    "\\x{1FF2}-\\x{1FF4}\\x{1FF6}-\\x{1FFC}\\x{2102}\\x{2107}\\x{210A}-\\x{2113}\\x{2115}"      \
    "\\x{2119}-\\x{211D}\\x{2124}\\x{2126}\\x{2128}\\x{212A}-\\x{212D}\\x{212F}-\\x{2134}"      \
    "\\x{2139}\\x{213C}-\\x{213F}\\x{2145}-\\x{2149}\\x{214E}\\x{2183}\\x{2184}"                \
    "\\x{2C00}-\\x{2C7B}\\x{2C7E}-\\x{2CE4}\\x{2CEB}-\\x{2CEE}\\x{2CF2}\\x{2CF3}"               \
    "\\x{A640}-\\x{A66D}\\x{A680}-\\x{A69B}\\x{A722}-\\x{A76F}\\x{A771}-\\x{A787}"              \
    "\\x{A78B}-\\x{A78E}\\x{AB70}-\\x{ABBF}\\x{FB00}-\\x{FB06}\\x{FB13}-\\x{FB17}"              \
    "\\x{FF21}-\\x{FF3A}\\x{FF41}-\\x{FF5A}\\x{10400}-\\x{1044F}\\x{104B0}-\\x{104D3}"          \
    "\\x{104D8}-\\x{104FB}\\x{10C80}-\\x{10CB2}\\x{10CC0}-\\x{10CF2}\\x{118A0}-\\x{118DF}"      \
    "\\x{1E900}-\\x{1E943}"

#define DEEPSEEK_SCRIPTS "[\\x{800}-\\x{9FA5}\\x{AC00}-\\x{D7FF}]+"

#define DEEPSEEK_V3_PATTERN                                                 \
    "[!-/:-@\\[-`{-~][A-Za-z]+|[^\\r\\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+" \
    "| ?[\\p{P}\\p{S}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

#define QWEN35_PATTERN                              \
    CASELESS_CONTRACTIONS                           \
    "|[^\\r\\n\\p{L}\\p{N}]?[\\p{L}\\p{M}]+|\\p{N}" \
    "| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

static const gguf_split splits[] = {
    {.names = {"default", ""},
     .patterns = {"[\\p{P}$+<=>^~|]+", GPT2_PATTERN, "\\p{N}+", "[0-9]{3}"}},
    {.names = {"gpt-2", "phi-2", "mpt", "olmo", "jais", "trillion", "granite-docling", "exaone4",
               "gigachat", "mellum", "roberta-bpe", "modern-bert"},
     .patterns = {GPT2_PATTERN}},
    {.names = {"smollm", "starcoder", "refact", "command-r", "codeshell", "exaone", "minerva-7b",
               "mellum2"},
     .patterns = {"\\p{N}", GPT2_PATTERN}},
    {.names = {"llama-bpe", "llama3", "llama-v3", "falcon3", "falcon-h1", "lfm2"},
     .patterns = {LLAMA3_PATTERN("\\p{N}{1,3}")},
     .ignore_merges = true,
     .add_bos = true},
    {.names = {"dbrx", "smaug-bpe", "chatglm-bpe"}, .patterns = {LLAMA3_PATTERN("\\p{N}{1,3}")}},
    {.names = {"qwen2", "deepseek-r1-qwen", "stablelm2", "megrez", "hunyuan", "grok-2"},
     .patterns = {LLAMA3_PATTERN("\\p{N}")}},
    {.names = {"falcon"}, .patterns = {"[\\p{P}$+<=>^~|`]+", GPT2_PATTERN, "[0-9]{3}"}},
    {.names = {"deepseek-coder"},
     .patterns = {"[\\r\\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", DEEPSEEK_SCRIPTS, "\\p{N}"}},
    {.names = {"deepseek-llm"},
     .patterns =
         {"[\\r\\n]", "\\s?[" CASED_LETTERS "]+",
          "\\s?[!-/"
          ":-~\\x{FF01}-\\x{FF0F}\\x{FF1A}-\\x{FF5E}\\x{2018}-\\x{201F}\\x{3000}-\\x{3002}]+",
          "(?<!\\s)\\s++\\z", DEEPSEEK_SCRIPTS, "\\p{N}+"}},
    {.names = {"deepseek-v3", "hunyuan-dense"},
     .patterns = {"\\p{N}{1,3}", "[\\x{4E00}-\\x{9FA5}\\x{3040}-\\x{30FF}]+", DEEPSEEK_V3_PATTERN}},
    {.names = {"qwen35"}, .patterns = {QWEN35_PATTERN}},
    {.names = {"glm4"}, .patterns = {LLAMA3_PATTERN("\\p{N}{1,3}")}, .ignore_merges = true},
    {.names = {"tekken", "pixtral"},
     .patterns = {CASED_WORDS_PATTERN("", "\\p{N}")},
     .ignore_merges = true,
     .add_bos = true},
    {.names = {"gpt-4o", "llama4", "minimax-m2"}, .patterns = {O200K_PATTERN}},
    {.names = {"bloom", "poro-chat", "gpt3-finnish"}, .patterns = {BLOOM_PATTERN}},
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

// Whether `theirs` is `ours`, or what a tokenizer.json has in its place.
static bool stands_for(gguf_string theirs, const char *ours) {
    static const char *const spellings[][2] = {
        {QWEN2_PATTERN, LLAMA3_PATTERN("\\p{N}")},
        {WORDS_PATTERN(CASELESS_CONTRACTIONS, "\\p{N}{1,3}"), LLAMA3_PATTERN("\\p{N}{1,3}")},
        {"'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+",
         GPT2_PATTERN},
        {NESTED_BLOOM_PATTERN, BLOOM_PATTERN},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (gguf_string_equals(theirs, spellings[i][0])) {
            return strcmp(ours, spellings[i][1]) == 0;
        }
    }
    return gguf_string_equals(theirs, ours);
}

const char *gguf_split_name(const gguf_string *patterns, size_t count, bool ignore_merges) {
    for (const gguf_split *split = splits; split < splits + COUNT_OF(splits); split++) {
        size_t same = 0;
        while (same < count && split->patterns[same] &&
               stands_for(patterns[same], split->patterns[same])) {
            same++;
        }
        if (same == count && !split->patterns[same] && split->ignore_merges == ignore_merges) {
            return split->names[0];
        }
    }
    return NULL;
}
