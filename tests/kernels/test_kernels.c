// Every instruction set gives the bits of the scalar reference, and that agrees with plain
// arithmetic in double precision.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/half.h"
#include "base/sizes.h"
#include "kernels/kernels.h"
#include "kernels/noise.h"

enum { COLUMNS = 512, MOST_ROWS = 29 };

static const kernels *tables[4];  // those that this CPU runs; the first is the reference
static size_t table_count;
static const kernels *fastest;

extern const kernels KERNELS_EMULATED;

static void assert_near(double got, double expected, double tolerance) {
    if (!(fabs(got - expected) <= tolerance)) {
        fail_msg("%.9g is not within %g of %.9g", got, tolerance, expected);
    }
}

// A one-panel matrix, and in `values` what the format's own decoder makes of it.
static matrix random_matrix(block_type type, int columns, int fill, float **values) {
    const size_t count = (size_t)PANEL_ROWS * columns;
    const uint8_t *source = random_weights(type, count, fill);
    matrix result = {type, PANEL_ROWS, columns, NULL};
    result.data = allocate(matrix_bytes(&result));
    const uint8_t *rows[PANEL_ROWS];
    for (size_t i = 0; i < PANEL_ROWS; i++) {
        rows[i] = source + block_bytes(type, i * columns);
    }
    matrix_pack_panel(&result, 0, rows);
    *values = allocate(count * sizeof **values);
    BLOCK_TRAITS[type].decode(source, *values, count);
    return result;
}

static input_block *quantized(const kernels *table, const float *x, size_t count) {
    input_block *blocks = allocate(count / SLICE_COLUMNS * sizeof *blocks);
    table->quantize(x, (int)(count / SLICE_COLUMNS), blocks, 1);
    return blocks;
}

TEST(a_packed_row_reads_back_as_the_format_decodes_it) {
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        float *values = NULL;
        const matrix packed = random_matrix(type, COLUMNS, -1, &values);
        for (size_t r = 0; r < PANEL_ROWS; r++) {
            float read[COLUMNS];
            matrix_read_row(&packed, (int)r, read);
            assert_memory_equal(read, values + r * COLUMNS, sizeof read);
        }
    }
}

static double input_value(const product *job, size_t index) {
    if (!is_quantized(job->type)) {
        return ((const float *)job->inputs)[index];
    }
    const input_block *block = (const input_block *)job->inputs + index / SLICE_COLUMNS;
    return (double)block->scale * block->codes[index % SLICE_COLUMNS];
}

static void check_product(const matrix *packed, const float *weights, const float *x, int rows) {
    enum { STRIDE = PANEL_ROWS + 3 };
    const size_t columns = (size_t)packed->columns;
    const size_t bytes = (size_t)rows * STRIDE * sizeof(float);
    const float *before = random_floats(bytes / sizeof(float), 1);
    product job = {packed->type, packed->data, packed->columns, rows, x, .out_stride = STRIDE};
    if (is_quantized(job.type)) {
        job.inputs = quantized(tables[0], x, rows * columns);
    }
    job.bias = rows % 2 ? random_floats(PANEL_ROWS, 1) : NULL;
    job.add = rows % 3 == 0;
    job.out = memcpy(allocate(bytes), before, bytes);
    tables[0]->multiply(&job);
    const float *reference = job.out;
    for (size_t t = 1; t < table_count; t++) {
        job.out = memcpy(allocate(bytes), before, bytes);
        tables[t]->multiply(&job);
        assert_memory_equal(job.out, reference, bytes);
    }
    for (size_t i = 0; i < (size_t)rows * PANEL_ROWS; i++) {
        const size_t at = i / PANEL_ROWS * STRIDE + i % PANEL_ROWS;
        double sum = (job.bias ? job.bias[i % PANEL_ROWS] : 0.0) + (job.add ? before[at] : 0.0);
        double magnitude = 1;  // rounding follows the terms, which may cancel
        for (size_t c = 0; c < columns; c++) {
            const double term = weights[i % PANEL_ROWS * columns + c] *
                                input_value(&job, i / PANEL_ROWS * columns + c);
            sum += term;
            magnitude += fabs(term);
        }
        assert_near(job.out[at], sum, 1e-6 * magnitude);
    }
}

TEST(products_have_the_same_bits_at_every_row_count) {
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        const int columns = is_quantized(type) ? COLUMNS : 77;
        float *weights = NULL;
        const matrix packed = random_matrix(type, columns, -1, &weights);
        for (int rows = 1; rows <= MOST_ROWS; rows++) {
            check_product(&packed, weights, random_floats((size_t)rows * columns, 1), rows);
        }
    }
}

// Many rows share unpacked weights, some slices and some rows at a time.
TEST(long_products_have_the_same_bits_past_every_strip) {
    const int row_counts[] = {41, 96, 99, 139};
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        const int columns = BLOCK_TRAITS[type].values == LONG_BLOCK ? 768 : 352;
        float *weights = NULL;
        const matrix packed = random_matrix(type, columns, -1, &weights);
        for (size_t i = 0; i < COUNT_OF(row_counts); i++) {
            const int rows = row_counts[i];
            check_product(&packed, weights, random_floats((size_t)rows * columns, 1), rows);
        }
    }
}

TEST(a_packed_matrix_is_at_most_four_percent_larger_than_in_its_file) {
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        const size_t bytes = matrix_bytes(&(matrix){type, PANEL_ROWS, LONG_BLOCK, NULL});
        const size_t stored = PANEL_ROWS * block_bytes(type, LONG_BLOCK);
        assert_in_range(bytes, stored, stored * 104 / 100);
        assert_int_equal(bytes % 64, 0);
    }
}

TEST(the_largest_codes_overflow_no_narrow_sum) {
    float x[2 * COLUMNS];
    for (size_t i = 0; i < COUNT_OF(x); i++) {
        x[i] = i < COLUMNS ? 1 : -1;
    }
    const int fills[] = {0x00, 0x7F, 0x80, 0xFF};
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        for (size_t i = 0; is_quantized(type) && i < COUNT_OF(fills); i++) {
            float *weights = NULL;
            const matrix packed = random_matrix(type, COLUMNS, fills[i], &weights);
            check_product(&packed, weights, x, 2);
        }
    }
}

TEST(quantised_inputs_are_within_half_a_step) {
    const float spreads[] = {0, 1e-42F, 1e-20F, 1, 3e38F};
    for (size_t s = 0; s < COUNT_OF(spreads); s++) {
        float *x = random_floats(COLUMNS, spreads[s]);
        for (int i = 0; i < SLICE_COLUMNS; i++) {
            x[i] = i == 0 ? 127 : (float)i - 15.5F;  // ties
        }
        const input_block *blocks = quantized(tables[0], x, COLUMNS);
        for (size_t t = 1; t < table_count; t++) {
            assert_memory_equal(quantized(tables[t], x, COLUMNS), blocks,
                                COLUMNS / SLICE_COLUMNS * sizeof *blocks);
        }
        for (size_t i = 0; i < COLUMNS; i++) {
            const input_block *block = &blocks[i / SLICE_COLUMNS];
            assert_near((double)block->scale * block->codes[i % SLICE_COLUMNS], x[i],
                        0.5001 * block->scale + 1e-30);
        }
    }
}

TEST(a_nan_input_reaches_its_blocks_scale) {
    float *x = random_floats(SLICE_COLUMNS, 1);
    x[5] = NAN;
    for (size_t t = 0; t < table_count; t++) {
        assert_true(isnan(quantized(tables[t], x, SLICE_COLUMNS)->scale));
    }
}

// Runs `call`, which writes `count` floats to `out` with `table`, on every table. `out` ends up
// with the result, which must be the same each time.
#define ON_EVERY_TABLE(call, out, count)                         \
    do {                                                         \
        const size_t bytes_ = (size_t)(count) * sizeof *(out);   \
        void *first_ = allocate(bytes_);                         \
        for (size_t t_ = 0; t_ == 0 || t_ < table_count; t_++) { \
            const kernels *table = tables[t_];                   \
            memset((out), 0, bytes_);                            \
            call;                                                \
            memcpy(first_, (out), t_ == 0 ? bytes_ : 0);         \
            assert_memory_equal((out), first_, bytes_);          \
        }                                                        \
    } while (0)

TEST(norms_follow_their_formula_at_any_width) {
    for (int count = 2; count < 100; count++) {
        const bool centred = count % 2;
        const float *x = random_floats((size_t)count, 3);
        const norm how = {centred ? NORM_LAYER : NORM_RMS, 0.01F, random_floats((size_t)count, 1),
                          count % 3 ? random_floats((size_t)count, 1) : NULL};
        float out[100] = {0};
        ON_EVERY_TABLE(table->normalize(&how, x, count, out), out, count);
        double mean = 0;
        double square = 0;
        for (int i = 0; i < count; i++) {
            mean += centred ? (double)x[i] / count : 0;
            square += (double)x[i] * x[i] / count;
        }
        for (int i = 0; i < count; i++) {
            const double unit = (x[i] - mean) / sqrt(square - mean * mean + how.epsilon);
            assert_near(out[i], unit * how.gain[i] + (how.bias ? how.bias[i] : 0), 1e-5);
        }
    }
}

TEST(dot_products_follow_their_formula_at_any_shape) {
    for (int columns = 1; columns < 70; columns++) {
        const int rows = 1 + columns % 9;
        const float *weights = random_floats((size_t)rows * columns, 1);
        const float *x = random_floats((size_t)columns, 1);
        float out[9] = {0};
        ON_EVERY_TABLE(table->dots(weights, rows, x, columns, out), out, rows);
        for (int r = 0; r < rows; r++) {
            double sum = 0;
            for (int i = 0; i < columns; i++) {
                sum += (double)weights[r * columns + i] * x[i];
            }
            assert_near(out[r], sum, 1e-5);
        }
    }
}

TEST(activations_follow_their_formula_far_from_zero_too) {
    const float spreads[] = {0.01F, 5, 200, 1e20F};
    for (size_t s = 0; s < COUNT_OF(spreads); s++) {
        const float *x = random_floats(COLUMNS, spreads[s]);
        const float *factor = random_floats(COLUMNS, 1);
        float silu[COLUMNS] = {0};
        float gelu[COLUMNS] = {0};
        ON_EVERY_TABLE(table->activate(ACTIVATION_SILU, x, factor, COLUMNS, silu), silu, COLUMNS);
        ON_EVERY_TABLE(table->activate(ACTIVATION_GELU_TANH, x, NULL, COLUMNS, gelu), gelu,
                       COLUMNS);
        for (size_t i = 0; i < COLUMNS; i++) {
            const double v = x[i];
            const double inner = sqrt(2 / M_PI) * (v + 0.044715 * v * v * v);
            assert_near(silu[i], v / (1 + exp(-v)) * factor[i], 4e-7 * fabs(v));
            assert_near(gelu[i], v / 2 * (1 + tanh(inner)), 4e-7 * fabs(v));
        }
    }
}

TEST(rotation_and_scaling_work_at_any_head_size) {
    for (int half = 1; half < 40; half++) {
        const float *x = random_floats(80, 1);
        const float *turn = random_floats(80, 1);
        float out[80] = {0};
        ON_EVERY_TABLE(table->rotate(x, turn, half, out), out, 2 * half);
        for (int i = 0; i < half; i++) {
            assert_near(out[i], x[i] * turn[i] - x[half + i] * turn[half + i], 1e-6);
            assert_near(out[half + i], x[half + i] * turn[i] + x[i] * turn[half + i], 1e-6);
        }
        ON_EVERY_TABLE(table->scale(x, 3, half, out), out, half);
        assert_near(out[half - 1], 3 * x[half - 1], 0);
    }
}

TEST(narrowing_stops_at_the_largest_f16) {
    float *x = random_floats(COLUMNS, 1e-4F);
    memcpy(x, (float[]){1e9F, -INFINITY, 65520, 1}, 4 * sizeof *x);
    uint16_t out[COLUMNS];
    ON_EVERY_TABLE(table->narrow(x, COLUMNS, out), out, COLUMNS);
    assert_memory_equal(out, ((uint16_t[]){0x7BFF, 0xFBFF, 0x7BFF, 0x3C00}), 4 * sizeof *out);
}

// Element `index` of the strip that holds `column`, which belongs to the entry in `slot`.
static double cached_value(block_type type, const uint8_t *part, int column, int index, int slot) {
    const uint8_t *strip = part + column / 32 * strip_bytes(type);
    if (type != BLOCK_Q8_0) {
        return read_float(type, strip, (size_t)index);
    }
    return (int8_t)strip[index] * (double)read_float(BLOCK_F16, strip + 1024, (size_t)slot);
}

static const uint8_t *random_part(block_type type) {
    if (type != BLOCK_Q8_0) {
        return random_weights(type, (size_t)64 * PAGE_TOKENS, -1);
    }
    uint8_t *part = allocate(2 * strip_bytes(type));
    for (uint8_t *strip = part; strip < part + 2 * strip_bytes(type); strip += strip_bytes(type)) {
        for (int i = 0; i < 1024; i++) {
            strip[i] = (uint8_t)random_bits();
        }
        KERNELS_SCALAR.narrow(random_floats(32, 0.01F), 32, (uint16_t *)(strip + 1024));
    }
    return part;
}

// Softmax attention for one column of one query, straight from the formula.
static double attention_value(const span *job, int query, int column) {
    double weighted = 0;
    double total = 0;
    for (int key = 0; key < job->visible[query]; key++) {
        const int page = key / PAGE_TOKENS;
        const int slot = key % PAGE_TOKENS;
        double score = 0;
        for (int i = 0; i < job->head_size; i++) {
            score += (double)job->queries[query * job->head_size + i] *
                     cached_value(job->type, job->keys[page], i, i % 32 * PAGE_TOKENS + slot, slot);
        }
        const int at = slot * 32 + column % 32;
        weighted += exp(score) * cached_value(job->type, job->values[page], column, at, slot);
        total += exp(score);
    }
    return weighted / total;
}

TEST(attention_has_the_same_bits_for_any_group_of_queries) {
    const block_type types[] = {BLOCK_F32, BLOCK_F16, BLOCK_Q8_0};
    for (int trial = 0; trial < 3 * MOST_ROWS; trial++) {
        const int count = 1 + trial / 3;
        const int head_size = count % 3 ? 64 : 42;
        const size_t stride = partial_size(head_size);
        int visible[MOST_ROWS];
        span job = {types[trial % 3], head_size, .query_count = count};
        job.queries = random_floats((size_t)count * head_size, count % 4 ? 1 : 20);
        job.visible = visible;
        job.partials = allocate(count * stride * sizeof(float));
        for (int page = 0; page < SPAN_PAGES; page++) {
            job.keys[page] = random_part(job.type);
            job.values[page] = random_part(job.type);
        }
        for (int q = 0; q < count; q++) {
            visible[q] = MIN(SPAN_TOKENS, (count - 1) * 9 + q / 2 + 1);
        }
        ON_EVERY_TABLE(table->attend(&job), job.partials, count * stride);
        for (int q = 0; q < count; q++) {
            const float *partial = job.partials + q * stride;
            const int column = (int)(random_bits() % (uint32_t)head_size);
            assert_near(partial[column] / partial[64 + 1], attention_value(&job, q, column), 1e-4);
        }
        job.weights = allocate((size_t)count * SPAN_TOKENS * sizeof(float));
        ON_EVERY_TABLE(table->attend(&job), job.weights, count * SPAN_TOKENS);
    }
}

TEST(merging_weighs_each_partial_by_its_highest_score) {
    enum { SIZE = 64 };
    for (int trial = 0; trial < 20; trial++) {
        const float *first = random_floats(SIZE + 2, 5);
        const float *next = random_floats(SIZE + 2, 5);
        float total[SIZE + 2] = {0};
        ON_EVERY_TABLE(table->merge(memcpy(total, first, sizeof total), next, SIZE), total,
                       SIZE + 2);
        const double highest = fmaxf(first[SIZE], next[SIZE]);
        for (int i = 0; i < SIZE + 2; i++) {
            const double sum =
                first[i] * exp(first[SIZE] - highest) + next[i] * exp(next[SIZE] - highest);
            assert_near(total[i], i == SIZE ? highest : sum, 1e-5);
        }
    }
}

TEST(an_instruction_set_that_cannot_run_is_refused_by_name) {
    const kernels *table = NULL;
    ASSERT_FAILS(kernels_choose(&table, "mmx", &error), TL_ERR_UNSUPPORTED, "isa mmx");
    ASSERT_OK(kernels_choose(&table, "auto", &error));
    assert_ptr_equal(table, fastest);
}

int main(void) {
    const char *const names[] = {"scalar", "avx2", "avx512", "neon", "i8mm"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        tl_error error;
        if (kernels_choose(&tables[table_count], names[i], &error) == TL_OK) {
            table_count++;
        } else {
            print_message("not compared: %s\n", error.message);
        }
    }
    fastest = tables[table_count - 1];
#ifdef __x86_64__
    if (fastest != &KERNELS_SCALAR) {
        tables[table_count++] = &KERNELS_EMULATED;
    }
#endif
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packed_row_reads_back_as_the_format_decodes_it),
        cmocka_unit_test(products_have_the_same_bits_at_every_row_count),
        cmocka_unit_test(long_products_have_the_same_bits_past_every_strip),
        cmocka_unit_test(a_packed_matrix_is_at_most_four_percent_larger_than_in_its_file),
        cmocka_unit_test(the_largest_codes_overflow_no_narrow_sum),
        cmocka_unit_test(quantised_inputs_are_within_half_a_step),
        cmocka_unit_test(a_nan_input_reaches_its_blocks_scale),
        cmocka_unit_test(norms_follow_their_formula_at_any_width),
        cmocka_unit_test(dot_products_follow_their_formula_at_any_shape),
        cmocka_unit_test(activations_follow_their_formula_far_from_zero_too),
        cmocka_unit_test(rotation_and_scaling_work_at_any_head_size),
        cmocka_unit_test(narrowing_stops_at_the_largest_f16),
        cmocka_unit_test(attention_has_the_same_bits_for_any_group_of_queries),
        cmocka_unit_test(merging_weighs_each_partial_by_its_highest_score),
        cmocka_unit_test(an_instruction_set_that_cannot_run_is_refused_by_name),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failed;
}
