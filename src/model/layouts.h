// The ways in which the formats store the architectures.
#ifndef MODEL_LAYOUTS_H
#define MODEL_LAYOUTS_H

#include "model/architecture.h"

extern const layout GPT2_FOLDER;
extern const layout LLAMA_FOLDER;
extern const layout GEMMA_FOLDER;
extern const layout PHI3_FOLDER;
extern const layout BLOOM_FOLDER;
extern const layout GGUF_SEPARATE;
extern const layout GGUF_FUSED;      // query, key and value
extern const layout GGUF_ALL_FUSED;  // those, and gate and up

#endif
