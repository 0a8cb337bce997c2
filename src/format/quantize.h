// The `encode` functions of the quantised block types.
#ifndef FORMAT_QUANTIZE_H
#define FORMAT_QUANTIZE_H

#include <stddef.h>

void quantize_q8_0(const float *values, void *blocks, size_t count);
void quantize_q4_0(const float *values, void *blocks, size_t count);
void quantize_q4_1(const float *values, void *blocks, size_t count);
void quantize_q5_0(const float *values, void *blocks, size_t count);
void quantize_q5_1(const float *values, void *blocks, size_t count);
void quantize_q4_k(const float *values, void *blocks, size_t count);
void quantize_q6_k(const float *values, void *blocks, size_t count);

#endif
