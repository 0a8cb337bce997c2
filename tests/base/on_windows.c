// Checks what the command's tests cannot reach on Windows. compare_windows.py builds and runs it.
#include <immintrin.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <tokenloom/tokenloom.h>

#include "base/windows/library.h"

enum { LONGEST_NEEDLE = 7, TEXT_SIZE = 11, SUMS = 2000000 };

static void spell(char *text, unsigned bits, size_t size) {
    for (size_t i = 0; i < size; i++) {
        text[i] = bits >> i & 1 ? 'a' : '\xE9';
    }
    text[size] = '\0';
}

static bool memmem_finds_what_strstr_finds(void) {
    char needle[LONGEST_NEEDLE + 1];
    char text[TEXT_SIZE + 1];
    for (size_t size = 0; size <= LONGEST_NEEDLE; size++) {
        for (unsigned bits = 0; bits < 1U << (size + TEXT_SIZE); bits++) {
            spell(needle, bits >> TEXT_SIZE, size);
            spell(text, bits, TEXT_SIZE);
            if (memmem(text, TEXT_SIZE, needle, size) != strstr(text, needle)) {
                return false;
            }
        }
    }
    return true;
}

__attribute__((target("fma"))) static float fused_by_the_cpu(const float terms[3]) {
    return _mm_cvtss_f32(
        _mm_fmadd_ss(_mm_set_ss(terms[0]), _mm_set_ss(terms[1]), _mm_set_ss(terms[2])));
}

// Factors of 13 bits put many products exactly between two floats, where a tiny addend decides.
static bool fmaf_rounds_as_the_cpu_does(void) {
    tl_random random = tl_random_start(1);
    for (int i = 0; i < SUMS; i++) {
        float terms[3];
        for (size_t term = 0; term < 3; term++) {
            const double value = (tl_random_next(&random) - 0.5) * 16384;
            terms[term] = (float)(i % 2 ? value : floor(value));
        }
        terms[2] = ldexpf(terms[2], 20 - i % 101);
        if (fmaf(terms[0], terms[1], terms[2]) != fused_by_the_cpu(terms)) {
            return false;
        }
    }
    return true;
}

// This program has no manifest, so its code page is not UTF-8.
static bool the_library_takes_utf8_paths(void) {
    tl_tokenizer *tokenizer = NULL;
    const tl_status status = tl_tokenizer_load(&tokenizer, "日本語.json", NULL, NULL);
    tl_tokenizer_free(tokenizer);
    return status == TL_OK;
}

int main(void) {
    printf("memmem %d, fmaf %d, paths %d", memmem_finds_what_strstr_finds(),
           fmaf_rounds_as_the_cpu_does(), the_library_takes_utf8_paths());
    return 0;
}
