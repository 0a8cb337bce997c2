// The patterns that files name without spelling them out, in the syntax of `tokenizers`.
#ifndef TOKENIZER_KNOWN_PATTERNS_H
#define TOKENIZER_KNOWN_PATTERNS_H

#define GPT2_PATTERN \
    "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

#define CASELESS_CONTRACTIONS "(?i:'s|'t|'re|'ve|'m|'ll|'d)"

// As GGUF files mean it, for llama.cpp folds no case.
#define SPELT_CONTRACTIONS "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])"

// The shape of the patterns of Llama 3 and Qwen.
#define WORDS_PATTERN(contractions, digits)               \
    contractions "|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|" digits \
                 "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

#define QWEN2_PATTERN WORDS_PATTERN(CASELESS_CONTRACTIONS, "\\p{N}")

#define CL100K_PATTERN                                                      \
    "'(?i:[sdmt]|ll|ve|re)|[^\\r\\n\\p{L}\\p{N}]?+\\p{L}++|(?>\\p{N}{1,3})" \
    "| ?[^\\s\\p{L}\\p{N}]++[\\r\\n]*+|\\s++\\z|\\s*[\\r\\n]|\\s+(?!\\S)|\\s"

#define CASED_WORD(capitals, small_letters)                               \
    "[^\\r\\n\\p{L}\\p{N}]?[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]" capitals \
    "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]" small_letters

// The shape of the patterns of o200k and Mistral's Tekken, whose words end before a capital.
#define CASED_WORDS_PATTERN(ending, digits) \
    CASED_WORD("*", "+")                    \
    ending "|" CASED_WORD("+", "*") ending  \
        "|" digits "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

#define O200K_PATTERN CASED_WORDS_PATTERN(CASELESS_CONTRACTIONS "?", "\\p{N}{1,3}")

// BLOOM's files put the stops in a class within the class, which adds them to it.
#define BLOOM_STOPS ".,!?\u2026\u3002\uFF0C\u3001\u0964\u06D4\u060C"
#define BLOOM_PATTERN " ?[^(\\s|" BLOOM_STOPS ")]+"
#define NESTED_BLOOM_PATTERN " ?[^(\\s|[" BLOOM_STOPS "])]+"

#endif
