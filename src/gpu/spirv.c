// Decorates the instructions of a SPIR-V module that we compiled ourselves.
#include "gpu/spirv.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_WORDS = 5,
    DECORATION_WORDS = 3,
    OP_EXTENDED = 12,
    OP_DECORATE = 71,
    OP_ADD = 129,
    OP_SUBTRACT = 131,
    OP_MULTIPLY = 133,
    OP_DIVIDE = 136,
    OP_VECTOR_TIMES_SCALAR = 142,
    EXTENDED_FMA = 50,
    NO_CONTRACTION = 42,
};

// An instruction starts with its length and its opcode. These go on with a type and a result.
static bool is_arithmetic(const uint32_t *instruction) {
    const uint32_t opcode = *instruction & 0xFFFF;
    return opcode == OP_ADD || opcode == OP_SUBTRACT || opcode == OP_MULTIPLY ||
           opcode == OP_DIVIDE || opcode == OP_VECTOR_TIMES_SCALAR ||
           (opcode == OP_EXTENDED && instruction[4] == EXTENDED_FMA);
}

uint32_t *spirv_forbid_contraction(const uint32_t *words, size_t *count) {
    uint32_t *copy = malloc(2 * *count * sizeof *copy);  // a decoration is the shorter
    if (!copy) {
        return NULL;
    }
    size_t split = HEADER_WORDS;
    while ((words[split] & 0xFFFF) != OP_DECORATE) {
        split += words[split] >> 16;
    }
    memcpy(copy, words, split * sizeof *copy);
    uint32_t *next = copy + split;
    for (size_t at = split; at < *count; at += words[at] >> 16) {
        if (is_arithmetic(words + at)) {
            *next++ = DECORATION_WORDS << 16 | OP_DECORATE;
            *next++ = words[at + 2];
            *next++ = NO_CONTRACTION;
        }
    }
    memcpy(next, words + split, (*count - split) * sizeof *copy);
    *count += (size_t)(next - copy) - split;
    return copy;
}
