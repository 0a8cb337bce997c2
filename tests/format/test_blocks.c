// Block types against the gguf package.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/half.h"
#include "format/blocks.h"
#include "support/testing.h"

enum { COUNT = 2048 };

static mapped_file fixture(const char *name, const char *extension) {
    char path[1024];
    snprintf(path, sizeof path, FIXTURES "/blocks/%s.%s", name, extension);
    mapped_file file = {0};
    ASSERT_OK(file_map(&file, path, &error));
    return file;
}

TEST(every_type_decodes_to_the_reference_bits_at_any_alignment) {
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        mapped_file blocks = fixture(BLOCK_TRAITS[type].name, "blocks");
        mapped_file expected = fixture(BLOCK_TRAITS[type].name, "f32");
        assert_int_equal(blocks.size, block_bytes(type, COUNT));
        float values[COUNT];
        uint8_t shifted[1 + sizeof values];
        memcpy(shifted + 1, blocks.data, blocks.size);
        // Floats need not come in whole vectors.
        const size_t count = BLOCK_TRAITS[type].values == 1 ? COUNT - 1 : COUNT;
        BLOCK_TRAITS[type].decode(shifted + 1, values, count);
        assert_memory_equal(values, expected.data, count * sizeof(float));
        file_unmap(&blocks);
        file_unmap(&expected);
    }
}

TEST(every_float_type_encodes_to_the_reference_bytes) {
    static const block_type types[] = {BLOCK_F32, BLOCK_F16, BLOCK_BF16};
    mapped_file values = fixture("values", "f32");
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        mapped_file expected = fixture(BLOCK_TRAITS[types[i]].name, "blocks");
        uint8_t blocks[1 + COUNT * sizeof(float)];
        BLOCK_TRAITS[types[i]].encode((const float *)values.data, blocks + 1, COUNT);
        assert_memory_equal(blocks + 1, expected.data, expected.size);
        file_unmap(&expected);
    }
    file_unmap(&values);
}

TEST(every_half_decodes_the_same_among_ordinary_ones_as_alone) {
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        uint16_t halves[32];
        memset(halves, 0x3C, sizeof halves);
        halves[bits % 32] = (uint16_t)bits;
        float values[32];
        BLOCK_TRAITS[BLOCK_F16].decode(halves, values, 32);
        assert_int_equal(float_to_bits(values[bits % 32]),
                         float_to_bits(float_from_f16((uint16_t)bits)));
    }
}

static float round_trip(block_type type, float first) {
    float values[LONG_BLOCK] = {first};
    uint8_t blocks[sizeof values];
    BLOCK_TRAITS[type].encode(values, blocks, LONG_BLOCK);
    BLOCK_TRAITS[type].decode(blocks, values, LONG_BLOCK);
    return values[0];
}

TEST(values_that_are_not_finite_do_not_turn_into_numbers) {
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        if (BLOCK_TRAITS[type].encode) {
            assert_true(isnan(round_trip(type, NAN)));
            assert_false(isfinite(round_trip(type, -INFINITY)));
        }
    }
}

TEST(a_scale_too_small_to_invert_gives_zeros) {
    for (block_type type = BLOCK_Q8_0; type < BLOCK_TYPE_COUNT; type++) {
        if (BLOCK_TRAITS[type].encode) {
            assert_true(round_trip(type, 1e-40F) == 0);
            assert_true(round_trip(type, 0) == 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_decodes_to_the_reference_bits_at_any_alignment),
        cmocka_unit_test(every_float_type_encodes_to_the_reference_bytes),
        cmocka_unit_test(every_half_decodes_the_same_among_ordinary_ones_as_alone),
        cmocka_unit_test(values_that_are_not_finite_do_not_turn_into_numbers),
        cmocka_unit_test(a_scale_too_small_to_invert_gives_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
