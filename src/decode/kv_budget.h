// The memory that an engine allows its keys and values, with those of its companions.
#ifndef DECODE_KV_BUDGET_H
#define DECODE_KV_BUDGET_H

#include "decode/options.h"
#include "tokenloom/engine.h"

enum { MEBIBYTE = 1 << 20 };

// In bytes.
typedef struct kv_budget {
    size_t limit;
    size_t prefix_limit;  // of the part that only the prefix cache holds
    bool keeps_last;      // the last sequence to end stays whole, whatever `prefix_limit`
} kv_budget;

// Reads `kv_memory` and `prefix_memory`, once the engine has its runner and its companions.
void budget_start(tl_engine *engine, const tl_options *options);

// What a sequence of `length` tokens takes if it is alone.
size_t budget_bytes_for(const tl_engine *engine, size_t length);

// The longest sequence that fits.
size_t budget_most_tokens(const tl_engine *engine);

// What is in use, apart from what the prefix cache would give up.
size_t budget_live_bytes(const tl_engine *engine);

// Takes from the prefix cache until `bytes` more fit. False if they cannot.
bool budget_make_room(tl_engine *engine, size_t bytes);

// Holds the prefix cache to its limit, after a sequence of `length` tokens has ended.
void budget_trim_prefixes(tl_engine *engine, size_t length);

#endif
