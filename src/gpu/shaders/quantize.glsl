// Quantises activations, in workgroups of QUANTIZING threads.
//
// A block is 32 codes and then four words: the scale, the sum of the codes, the sum of their first
// half, and the scale times their sum.

shared uint block_largest[QUANTIZING];
shared uint block_words[QUANTIZING];

// Every thread of the workgroup calls this. Eight neighbours hold the values of one block, and have
// its address, or 0 if it is not wanted.
void quantize(vec4 four, uint64_t block) {
    const int first = THREAD & ~7;
    block_largest[THREAD] = max(max(magnitude_bits(four.x), magnitude_bits(four.y)),
                                max(magnitude_bits(four.z), magnitude_bits(four.w)));
    barrier();
    uint largest = 0;
    UNROLLED(i, 8) {
        largest = max(largest, block_largest[first + i]);
    }
    const vec4 scaled = four * coding_factor(uintBitsToFloat(largest));
    const uvec4 codes = (uvec4(ivec4(roundEven(scaled))) & 255) << uvec4(0, 8, 16, 24);
    const uint word = codes.x | codes.y | codes.z | codes.w;
    block_words[THREAD] = word;
    barrier();
    if (block == 0) {
        return;
    }
    out_uint(block).at[THREAD & 7] = word;
    if (THREAD == first) {
        ivec2 sums = ivec2(0);
        UNROLLED(i, 8) {
            sums[i / 4] += dot_bytes(block_words[first + i], 0x01010101u);
        }
        const float scale = uintBitsToFloat(largest) / 127;
        const float total = scale * float(sums.x + sums.y);
        out_uvec4(block).at[2] =
            uvec4(floatBitsToUint(scale), sums.x + sums.y, sums.x, floatBitsToUint(total));
    }
}

// The block of a row's element, or 0 past the row's end or without `blocks`.
uint64_t block_at(uint64_t blocks, int row, int element, int width) {
    const uint64_t start = element_at(blocks, row, width / 32 * GPU_BLOCK_BYTES);
    return blocks != 0 && element < width ? element_at(start, element >> 5, GPU_BLOCK_BYTES) : 0;
}
