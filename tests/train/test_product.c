// Products with every arrangement of their sides, against sums in double.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "support/testing.h"
#include "train/product.h"

static view random_view(int rows, int columns, bool flipped, uint64_t seed) {
    float *values = malloc((size_t)rows * columns * sizeof *values);
    assert_non_null(values);
    uint64_t state = random_start(seed);
    for (int i = 0; i < rows * columns; i++) {
        values[i] = (float)(2 * random_uniform(&state) - 1);
    }
    return flipped ? transposed(view_of(values, columns, rows)) : view_of(values, rows, columns);
}

static double element(view of, int row, int column) {
    return view_row(of, (size_t)row)[column * of.column_stride];
}

// Packs floats that lie row by row.
static matrix pack(view from) {
    matrix packed = {BLOCK_F32, from.rows, from.columns, NULL};
    packed.data = aligned_alloc(64, matrix_bytes(&packed));
    assert_non_null(packed.data);
    for (int panel = 0; panel < matrix_panel_count(&packed); panel++) {
        const uint8_t *rows[PANEL_ROWS];
        for (int i = 0; i < PANEL_ROWS; i++) {
            rows[i] = (uint8_t *)view_row(from, (size_t)MIN(panel * PANEL_ROWS + i, from.rows - 1));
        }
        matrix_pack_panel(&packed, panel, rows);
    }
    return packed;
}

enum { FLIP_LEFT = 1, FLIP_RIGHT = 2, ADD = 4, FLIP_OUT = 8, PACKED = 16 };

static void check_product(const workers teams[2], const int size[3], int how) {
    const view left = random_view(size[0], size[2], how & FLIP_LEFT, 1);
    const view right = random_view(size[2], size[1], how & FLIP_RIGHT, 2);
    const view before = random_view(size[0], size[1], how & FLIP_OUT, 3);
    const matrix packed = pack(how & FLIP_RIGHT ? transposed(right) : right);
    const view weights = view_of_weights(&packed);
    const view used = !(how & PACKED) ? right : how & FLIP_RIGHT ? transposed(weights) : weights;
    view outs[2];
    for (size_t i = 0; i < 2; i++) {
        outs[i] = random_view(size[0], size[1], how & FLIP_OUT, 3);
        (how & ADD ? product_add : product_set)(&teams[i], outs[i], left, used);
    }
    assert_memory_equal(outs[0].values, outs[1].values, (size_t)size[0] * size[1] * sizeof(float));
    for (int row = 0; row < size[0]; row++) {
        for (int column = 0; column < size[1]; column++) {
            double sum = how & ADD ? element(before, row, column) : 0;
            for (int i = 0; i < size[2]; i++) {
                sum += element(left, row, i) * element(right, i, column);
            }
            assert_true(fabs(element(outs[0], row, column) - sum) < 1e-4);
        }
    }
    void *const arrays[] = {left.values, right.values,   before.values,
                            packed.data, outs[0].values, outs[1].values};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        free(arrays[i]);
    }
}

TEST(every_arrangement_gives_the_product_on_any_threads) {
    static const int SIZES[][3] = {{1, 1, 1},    {5, 1, 9},    {1, 7, 1},   {7, 161, 35},
                                   {101, 5, 67}, {9, 64, 531}, {70, 32, 33}};
    workers teams[2];
    ASSERT_OK(workers_start(&teams[0], 1, NULL, &error));
    ASSERT_OK(workers_start(&teams[1], 3, NULL, &error));
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        for (int how = 0; how < PACKED + FLIP_OUT; how++) {
            check_product(teams, SIZES[i], how);
        }
    }
    workers_stop(&teams[0]);
    workers_stop(&teams[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_arrangement_gives_the_product_on_any_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
