// Every 16-bit float, against the compiler's own conversions.
#include <math.h>

#include "base/half.h"
#include "support/testing.h"

#if defined(__FLT16_MAX__)
__extension__ typedef _Float16 native_half;
#elif defined(__clang__)
typedef __fp16 native_half;
#else
#define NO_NATIVE_HALF  // GCC before 12
typedef uint16_t native_half;
#endif

enum { INFINITE_BITS = 0x7C00 };

static void need_native_half(void) {
#ifdef NO_NATIVE_HALF
    skip();
#endif
}

static void assert_narrows_natively(float value) {
    const native_half expected = (native_half)value;
    uint16_t bits = 0;
    memcpy(&bits, &expected, sizeof bits);
    assert_int_equal(float_to_f16(value), bits);
}

TEST(every_f16_widens_exactly_and_comes_back) {
    need_native_half();
    for (uint32_t i = 0; i <= UINT16_MAX; i++) {
        const uint16_t bits = (uint16_t)i;
        native_half expected;
        memcpy(&expected, &bits, sizeof bits);
        const float value = float_from_f16(bits);
        if (isnan((float)expected)) {
            assert_true(isnan(value));
            assert_true((float_to_f16(value) & 0x7FFF) > INFINITE_BITS);
        } else {
            assert_int_equal(float_to_bits(value), float_to_bits((float)expected));
            assert_int_equal(float_to_f16(value), bits);
        }
    }
}

TEST(every_tie_and_its_neighbours_round_to_nearest_even) {
    need_native_half();
    for (int bits = 0; bits < INFINITE_BITS; bits++) {
        const float above = bits + 1 < INFINITE_BITS ? float_from_f16(bits + 1) : 65536.0F;
        const uint32_t tie = float_to_bits((float_from_f16(bits) + above) / 2);
        for (uint32_t near = tie - 1; near <= tie + 1; near++) {
            assert_narrows_natively(float_from_bits(near));
            assert_narrows_natively(-float_from_bits(near));
        }
    }
}

TEST(floats_of_every_size_narrow_as_the_compiler_does) {
    need_native_half();
    for (uint32_t bits = 0; bits < float_to_bits(INFINITY); bits += 9973) {
        assert_narrows_natively(float_from_bits(bits));
    }
}

TEST(bf16_is_the_top_half_of_a_float) {
    assert_true(float_from_bf16(0x3F80) == 1.0F);
    assert_true(float_from_bf16(0xC049) == -3.140625F);
    assert_true(float_from_bf16(0x0001) == 0x1p-133F);
    assert_true(float_from_bf16(0x7F80) == INFINITY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_f16_widens_exactly_and_comes_back),
        cmocka_unit_test(every_tie_and_its_neighbours_round_to_nearest_even),
        cmocka_unit_test(floats_of_every_size_narrow_as_the_compiler_does),
        cmocka_unit_test(bf16_is_the_top_half_of_a_float),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
