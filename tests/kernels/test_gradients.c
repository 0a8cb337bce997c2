// Every table of training kernels that this CPU can run gives the reference's bits.
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "kernels/gradients.h"
#include "support/testing.h"

enum { ROOM = 1 << 14, COLUMNS = 512 };

#if defined(__x86_64__)
extern const gradient_kernels GRADIENTS_EMULATED;
#endif

static size_t list_tables(const gradient_kernels **tables) {
    static const char *const NAMES[] = {"avx2", "avx512", "neon"};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const kernels *table = NULL;
        if (kernels_choose(&table, NAMES[i], NULL) == TL_OK) {
            tables[count++] = gradient_kernels_beside(table);
        }
    }
#if defined(__x86_64__)
    if (count > 0) {
        tables[count++] = &GRADIENTS_EMULATED;
    }
#endif
    return count;
}

static void fill(float *values, size_t count, double spread, uint64_t seed) {
    uint64_t state = random_start(seed);
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)((2 * random_uniform(&state) - 1) * spread);
    }
}

// Runs `work` on the same ROOM floats with each table, and compares all that it leaves there.
static void compare_tables(void work(const gradient_kernels *, float *, int), int variant) {
    static float expected[ROOM];
    static float got[ROOM];
    const gradient_kernels *tables[4];
    fill(expected, ROOM, 25, (uint64_t)variant);
    work(&GRADIENTS_SCALAR, expected, variant);
    for (size_t i = list_tables(tables); i-- > 0;) {
        fill(got, ROOM, 25, (uint64_t)variant);
        work(tables[i], got, variant);
        assert_memory_equal(got, expected, sizeof got);
    }
}

static void multiply(const gradient_kernels *table, float *room, int variant) {
    const bool transposed = variant % 2;
    dense_product job = {
        .rows = 1 + variant % 27,
        .columns = 1 + variant,
        .depth = 1 + variant % 37,
        .left = room,
        .row_stride = transposed ? 1 : 40,
        .depth_stride = transposed ? 40 : 1,
        .right = room + 2000,
        .right_stride = 33,
        .panel_stride = 1300,
        .out_stride = 101,
        .add = variant % 3 == 0,
    };
    job.out = room + 8000;
    table->multiply(&job);
}

TEST(products_of_every_shape_are_the_same) {
    for (int variant = 0; variant < 100; variant++) {
        compare_tables(multiply, variant);
    }
}

static void run_along_rows(const gradient_kernels *table, float *room, int variant) {
    const softmax_terms terms = table->softmax(room, 1 + variant, 0.3F);
    room[500] = terms.highest;
    room[501] = terms.sum;
    table->softmax_backward(room, room + 1000, 1 + variant);
    table->activate_backward(variant % 2 ? ACTIVATION_SILU : ACTIVATION_GELU_TANH, room + 2000,
                             variant % 3 ? room + 3000 : NULL, room + 4000, 96);
}

TEST(softmaxes_and_activations_of_every_length_are_the_same) {
    for (int variant = 0; variant < 70; variant++) {
        compare_tables(run_along_rows, variant);
    }
}

// With bit 6 of every odd byte clear, no scale or float is infinite or NaN. The factor of a minimum
// is never above 63.
static void fill_panel(block_type type, uint8_t *panel, size_t size) {
    uint64_t state = random_start(size);
    for (size_t i = 0; i < size; i++) {
        panel[i] = (uint8_t)(random_next(&state) & (i % 2 ? 0xBF : 0xFF));
    }
    const bool has_own_bytes = has_minima(type) && has_factors(type) && !shares_factor_bytes(type);
    for (size_t slice = 0; has_own_bytes && slice < COLUMNS / SLICE_COLUMNS; slice++) {
        const slice_place place = locate_slice(type, slice);
        for (size_t i = place.minimum_factors; i < place.planes; i++) {
            panel[i] &= 63;
        }
    }
}

TEST(every_type_widens_to_what_its_rows_decode_to) {
    enum { FIRST = 224, COUNT = 96 };
    const gradient_kernels *tables[5] = {&GRADIENTS_SCALAR};
    const size_t count = 1 + list_tables(tables + 1);
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        matrix weights = {type, PANEL_ROWS, COLUMNS, NULL};
        weights.data = aligned_alloc(64, matrix_bytes(&weights));
        assert_non_null(weights.data);
        fill_panel(type, weights.data, matrix_bytes(&weights));
        for (size_t i = 0; i < count; i++) {
            float wide[COUNT][PANEL_ROWS];
            tables[i]->widen(type, weights.data, FIRST, COUNT, &wide[0][0]);
            for (int row = 0; row < PANEL_ROWS; row++) {
                float values[COLUMNS];
                matrix_read_row(&weights, row, values);
                for (int column = 0; column < COUNT; column++) {
                    assert_memory_equal(&wide[column][row], &values[FIRST + column], sizeof(float));
                }
            }
        }
        free(weights.data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_of_every_shape_are_the_same),
        cmocka_unit_test(softmaxes_and_activations_of_every_length_are_the_same),
        cmocka_unit_test(every_type_widens_to_what_its_rows_decode_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
