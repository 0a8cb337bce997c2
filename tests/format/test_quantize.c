// The quantisers against the errors that llama.cpp's leave.
#include <math.h>

#include "base/file.h"
#include "base/json.h"
#include "format/blocks.h"
#include "support/testing.h"

enum { RUN = 2048 };

static double squared_error(const block_traits *traits, const float *values) {
    uint8_t blocks[1 + RUN * sizeof(float)];
    float decoded[RUN];
    traits->encode(values, blocks + 1, RUN);
    traits->decode(blocks + 1, decoded, RUN);
    double sum = 0;
    for (size_t i = 0; i < RUN; i++) {
        sum += ((double)decoded[i] - values[i]) * ((double)decoded[i] - values[i]);
    }
    return sum;
}

TEST(every_quantiser_leaves_less_error_than_the_reference) {
    mapped_file values = {0};
    json_t *errors = NULL;
    ASSERT_OK(file_map(&values, FIXTURES "/quantizing/values.f32", &error));
    ASSERT_OK(json_read_object(&errors, FIXTURES "/quantizing/errors.json", &error));
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        const block_traits *traits = &BLOCK_TRAITS[type];
        if (!traits->encode || traits->values == 1) {
            continue;
        }
        for (size_t run = 0; run < values.size / sizeof(float) / RUN; run++) {
            const double ours = squared_error(traits, (const float *)values.data + run * RUN);
            const double theirs =
                json_number_value(json_array_get(json_object_get(errors, traits->name), run));
            if (!(ours < theirs)) {
                fail_msg("%s, run %zu: %g against %g", traits->name, run, ours, theirs);
            }
        }
    }
    json_decref(errors);
    file_unmap(&values);
}

TEST(a_constant_comes_back_within_the_precision_of_a_half) {
    for (block_type type = BLOCK_Q8_0; type < BLOCK_TYPE_COUNT; type++) {
        for (int sign = -1; sign <= 1 && BLOCK_TRAITS[type].encode; sign += 2) {
            float values[RUN];
            for (size_t i = 0; i < RUN; i++) {
                values[i] = 3 * (float)sign;
            }
            assert_true(sqrt(squared_error(&BLOCK_TRAITS[type], values) / RUN) < 3 * 0x1p-10);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_quantiser_leaves_less_error_than_the_reference),
        cmocka_unit_test(a_constant_comes_back_within_the_precision_of_a_half),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
