// Each operation of the GPU against the same one on the scalar reference.
#include <math.h>

#include "gpu/drivers.h"
#include "gpu/gpu.h"
#include "gpu/operations.h"
#include "kernels/noise.h"

enum { MOST_ROWS = 300, MOST_RESULTS = 1 << 18 };

// Floats that are added in another order.
static const double ROUNDING = 2e-5;
// A value of 8 bits that rounds the other way.
static const double ONE_CODE = 1.01 / 127;

// A test runs on each device with the same random numbers, and keeps what it gets.
typedef struct trial {
    device *on;
    const device_operations *run;
    attention_shape shape;
    float *results;
    size_t count;
} trial;

typedef void scenario(trial *t, const void *setting);

static device *lender;  // keeps the GPU open, and its shaders compiled

static void *room(trial *t, size_t size) {
    uint8_t *made = NULL;
    ASSERT_OK(t->run->allocate(t->on, &made, size, &error));
    return made;
}

static void *sent(trial *t, const void *from, size_t size) {
    void *made = room(t, size);
    t->run->write(t->on, made, from, size);
    return made;
}

static float *sent_floats(trial *t, size_t count, float spread) {
    return sent(t, random_floats(count, spread), count * sizeof(float));
}

// All its bits are set, which is NaN in every type of float.
static void *poisoned(trial *t, size_t size) {
    return sent(t, memset(allocate(size), 0xFF, size), size);
}

static operand poisoned_operand(trial *t, int rows, int width) {
    const size_t count = (size_t)rows * width;
    operand made = {width, .values = poisoned(t, count * sizeof(float))};
    made.blocks = width % 32 == 0 ? poisoned(t, count / 32 * sizeof(input_block)) : NULL;
    return made;
}

static float *next_results(trial *t, size_t count) {
    assert_in_range(t->count + count, 1, MOST_RESULTS);
    t->count += count;
    return t->results + t->count - count;
}

static void keep_result(trial *t, const float *from, size_t count) {
    t->run->read(t->on, next_results(t, count), from, count * sizeof *from);
}

static const float *held_floats(trial *t, size_t count, float spread) {
    const float *values = random_floats(count, spread);
    ASSERT_OK(device_hold_floats(t->on, values, count, &error));
    return values;
}

static matrix packed(block_type type, int rows, int columns, const uint8_t *source) {
    matrix made = {type, rows, columns, NULL};
    made.data = allocate(matrix_bytes(&made));
    for (int panel = 0; panel < matrix_panel_count(&made); panel++) {
        const uint8_t *lines[PANEL_ROWS];
        for (int i = 0; i < PANEL_ROWS; i++) {
            const size_t index = (size_t)MIN(panel * PANEL_ROWS + i, rows - 1);
            lines[i] = source + block_bytes(type, index * columns);
        }
        matrix_pack_panel(&made, panel, lines);
    }
    return made;
}

static linear held_linear(trial *t, block_type type, int rows, int columns, bool biased) {
    const uint8_t *source = random_weights(type, (size_t)rows * columns, -1);
    const linear made = {packed(type, rows, columns, source),
                         .bias = biased ? random_floats((size_t)rows, 0.01F) : NULL};
    ASSERT_OK(device_hold_linear(t->on, &made, &error));
    return made;
}

// Its floats are whole codes, so that no device can round them otherwise.
static operand exact_input(trial *t, int rows, int width) {
    const size_t count = (size_t)rows * width;
    float *values = allocate(count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const int code = i % 32 == 5 ? 127 : (int)(random_bits() % 255) - 127;
        values[i] = (float)code / (float)(256 << i / 32 % 3);
    }
    const operand made = poisoned_operand(t, rows, width);
    t->run->write(t->on, made.values, values, count * sizeof *values);
    t->run->normalize(t->on, NULL, NULL, rows, &made);
    return made;
}

// Each device lays out blocks in its own way, so they are read through a unit matrix.
static void keep_operand(trial *t, const operand *in, int rows) {
    const size_t width = (size_t)in->width;
    if (!in->blocks) {
        keep_result(t, in->values, rows * width);
        return;
    }
    block_q8_0 *unit = allocate(width * width / 32 * sizeof *unit);
    const uint16_t one = float_to_f16(1);
    for (size_t i = 0; i < width; i++) {
        block_q8_0 *block = &unit[(i * width + i) / 32];
        memcpy(block->scale, &one, sizeof one);
        block->codes[i % 32] = 1;
    }
    const linear by = {.weight = packed(BLOCK_Q8_0, in->width, in->width, (uint8_t *)unit)};
    ASSERT_OK(device_hold_linear(t->on, &by, &error));
    const projection through = {&by, next_results(t, rows * width), .to_host = true};
    t->run->project(t->on, in, rows, &through, 1);
}

static trial attempt(bool on_gpu, attention_shape shape, scenario *steps, const void *setting) {
    const device_settings settings = {"vulkan", 1,     on_gpu ? "auto" : "scalar", MOST_ROWS,
                                      4096,     shape, on_gpu ? lender : NULL};
    trial t = {.shape = shape, .results = allocate(MOST_RESULTS * sizeof(float))};
    ASSERT_OK((on_gpu ? gpu_device_new : cpu_device_new)(&t.on, &settings, &error));
    t.run = t.on->operations;
    noise = 1;
    steps(&t, setting);
    ASSERT_OK(t.run->finish(t.on, &error));
    t.run->free(t.on);
    return t;
}

// `tolerance` is a share of the largest result.
static void compare_on(attention_shape shape, scenario *steps, const void *setting,
                       double tolerance) {
    const trial expected = attempt(false, shape, steps, setting);
    const trial got = attempt(true, shape, steps, setting);
    double largest = 0;
    for (size_t i = 0; i < expected.count; i++) {
        largest = fmax(largest, fabs((double)expected.results[i]));
    }
    assert_true(largest > 0 && isfinite(largest));
    for (size_t i = 0; i < expected.count; i++) {
        if (!(fabs((double)got.results[i] - expected.results[i]) <= tolerance * largest)) {
            fail_msg("result %zu of %zu is %g, not %g", i, got.count, got.results[i],
                     expected.results[i]);
        }
    }
    arena_free(&memory);
}

static const attention_shape ANY_SHAPE = {1, 1, 32, 1, .kv_type = BLOCK_F16};

static void compare(scenario *steps, const void *setting, double tolerance) {
    compare_on(ANY_SHAPE, steps, setting, tolerance);
}

typedef struct product_setting {
    block_type type;
    int outputs;
    int columns;
    int rows;
    block_type gate_type;  // for `expand`; BLOCK_TYPE_COUNT is none
    activation kind;
    bool updated;
} product_setting;

static void embed_rows(trial *t, const void *setting) {
    const product_setting *s = setting;
    const linear table = held_linear(t, s->type, s->outputs, s->columns, false);
    const int ids[] = {0, 33, s->outputs - 1, 7, 7};
    const size_t count = COUNT_OF(ids) * s->columns;
    float *x = poisoned(t, count * sizeof *x);
    t->run->embed(t->on, &table.weight, ids, COUNT_OF(ids), 3, false, x);
    t->run->embed(t->on, &table.weight, ids + 1, 2, 1, true, x);
    t->run->keep(t->on, x, s->columns, (const int[]){0, 1, 3}, 3);
    t->run->copy(t->on, x + count - s->columns, x + s->columns, s->columns * sizeof *x);
    keep_result(t, x, count);
}

TEST(every_type_is_embedded_kept_and_copied) {
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        const int columns = is_quantized(type) ? 1280 : 1283;
        compare(embed_rows, &(product_setting){type, 70, .columns = columns}, 1e-6);
    }
}

// Every third row has none, and the others one of two ranks.
static void add_updates(trial *t, linear *by, int rows) {
    low_rank *two = allocate(2 * sizeof *two);
    for (int i = 0; i < 2; i++) {
        const int rank = 3 + 5 * i;
        const int outputs = by->weight.rows;
        two[i].a = held_floats(t, (size_t)rank * by->weight.columns, 0.1F);
        two[i].b = packed(BLOCK_F32, outputs, rank,
                          (uint8_t *)random_floats((size_t)outputs * rank, 0.1F));
        ASSERT_OK(t->run->hold(t->on, two[i].b.data, matrix_bytes(&two[i].b), 1, &error));
    }
    const low_rank **table = allocate(rows * sizeof(low_rank *));
    for (int i = 0; i < rows; i++) {
        table[i] = i % 3 < 2 ? &two[i % 3] : NULL;
    }
    by->updates = table;
}

static void project_rows(trial *t, const void *setting) {
    const product_setting *s = setting;
    const operand in = exact_input(t, s->rows, s->columns);
    linear by[] = {held_linear(t, s->type, s->outputs, s->columns, true),
                   held_linear(t, s->type, s->outputs, s->columns, false)};
    for (int i = 0; s->updated && i < 2; i++) {
        add_updates(t, &by[i], s->rows);
    }
    const size_t count = (size_t)s->rows * s->outputs;
    const projection list[] = {{&by[0], sent_floats(t, count, 0.01F), .add = true},
                               {&by[1], next_results(t, count), .cap = 30, .to_host = true}};
    t->run->project(t->on, &in, s->rows, list, 2);
    keep_result(t, list[0].out, count);
}

// A cap of 30 leaves a small result with the rounding of 30.
static const double CAPPED_ROUNDING = 1e-4;

TEST(every_type_is_multiplied_by_one_row) {
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        compare(project_rows, &(product_setting){type, 70, 4864, .rows = 1}, CAPPED_ROUNDING);
    }
}

TEST(few_and_many_rows_are_multiplied) {
    static const product_setting SETTINGS[] = {
        {BLOCK_Q4_0, 64, 2304, .rows = 2},         {BLOCK_Q4_0, 64, 96, .rows = 11},
        {BLOCK_Q4_K, 40, 512, .rows = 3},          {BLOCK_F16, 35, 77, .rows = 3},
        {BLOCK_Q4_0, 161, 2304, .rows = 77},       {BLOCK_Q8_0, 32, 96, .rows = 77},
        {BLOCK_Q5_0, 32, 96, .rows = 77},          {BLOCK_Q4_K, 64, 512, .rows = 77},
        {BLOCK_Q6_K, 64, 512, .rows = 77},         {BLOCK_F32, 35, 76, .rows = 77},
        {BLOCK_F16, 64, 320, .rows = 77},          {BLOCK_BF16, 64, 64, .rows = 77},
        {BLOCK_Q8_0, 70, 320, 4, .updated = true}, {BLOCK_F32, 70, 64, 77, .updated = true},
    };
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        compare(project_rows, &SETTINGS[i], CAPPED_ROUNDING);
    }
}

static void project_first_rows(trial *t, const void *setting) {
    const product_setting *s = setting;
    const linear by = held_linear(t, s->type, s->outputs, s->columns, true);
    const operand in = exact_input(t, 77, s->columns);
    static const int COUNTS[] = {1, 2, 3, 11, 77};
    float *out = room(t, sizeof(float) * 77 * s->outputs);
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        t->run->project(t->on, &in, COUNTS[i], &(projection){&by, .out = out}, 1);
        keep_result(t, out, (size_t)s->outputs);
    }
}

TEST(a_row_has_the_same_bits_in_each_shader_that_a_batch_can_lead_to) {
    static const block_type TYPES[] = {BLOCK_Q4_0, BLOCK_Q6_K, BLOCK_F16};
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        const product_setting setting = {TYPES[i], 32, .columns = 4864};
        const trial got = attempt(true, ANY_SHAPE, project_first_rows, &setting);
        assert_true(fabsf(got.results[0]) > 0);
        assert_memory_equal(got.results, got.results + 32, (got.count - 32) * sizeof(float));
        arena_free(&memory);
    }
}

static void expand_rows(trial *t, const void *setting) {
    const product_setting *s = setting;
    const operand in = exact_input(t, s->rows, s->columns);
    linear up = held_linear(t, s->type, s->outputs, s->columns, true);
    linear gate = {0};
    if (s->gate_type != BLOCK_TYPE_COUNT) {
        gate = held_linear(t, s->gate_type, s->outputs, s->columns, true);
    }
    if (s->updated) {
        add_updates(t, &up, s->rows);
        add_updates(t, &gate, s->rows);
    }
    const operand out = poisoned_operand(t, s->rows, s->outputs);
    t->run->expand(t->on, &in, s->rows, &gate, &up, s->kind, &out);
    keep_operand(t, &out, s->rows);
}

TEST(rows_are_expanded_through_each_activation) {
    static const product_setting SETTINGS[] = {
        {BLOCK_Q4_0, 70, 256, 1, BLOCK_Q6_K, ACTIVATION_SILU, .updated = true},
        {BLOCK_F16, 70, 40, 2, BLOCK_TYPE_COUNT, .kind = ACTIVATION_GELU_TANH},
        {BLOCK_F16, 70, 40, 1, BLOCK_TYPE_COUNT, .kind = ACTIVATION_TANH},
        {BLOCK_Q8_0, 96, 64, 5, BLOCK_Q8_0, .kind = ACTIVATION_GELU_TANH},
        {BLOCK_Q8_0, 160, 64, 77, BLOCK_Q4_0, .kind = ACTIVATION_SILU},
    };
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        compare(expand_rows, &SETTINGS[i], SETTINGS[i].outputs % 32 == 0 ? ONE_CODE : ROUNDING);
    }
}

static void multiply_split_matrices(trial *t, const void *setting) {
    card *limits = &((gpu_device *)lender)->stream->gpu.card;
    const uint64_t largest = limits->largest_buffer;
    const product_setting *s = setting;
    const operand in = exact_input(t, s->rows, s->columns);
    const operand out = poisoned_operand(t, s->rows, s->outputs);
    limits->largest_buffer = 3 * panel_bytes(s->gate_type, (size_t)s->columns);
    const linear up = held_linear(t, s->type, s->outputs, s->columns, true);
    const linear gate = held_linear(t, s->gate_type, s->outputs, s->columns, false);
    limits->largest_buffer = largest;
    if (t->on->memory > 0) {
        assert_int_equal(resident_find(&((gpu_device *)t->on)->memory, gate.weight.data, 0).count,
                         3);
    }
    t->run->expand(t->on, &in, s->rows, &gate, &up, s->kind, &out);
    keep_operand(t, &out, s->rows);
    t->run->embed(t->on, &gate.weight, (const int[]){s->outputs - 1, 96, 95}, 3, 1, false,
                  in.values);
    keep_result(t, in.values, 3 * (size_t)s->columns);
}

TEST(a_matrix_is_split_to_fit_the_largest_buffer) {
    for (int rows = 3; rows < 100; rows += 74) {
        const product_setting setting = {BLOCK_Q4_0, 330, 64, rows, .gate_type = BLOCK_Q8_0};
        compare(multiply_split_matrices, &setting, ROUNDING);
    }
}

typedef struct norm_setting {
    norm_kind kind;
    int width;
    bool biased;
} norm_setting;

static norm held_norm(trial *t, norm_setting s) {
    const float *gain = held_floats(t, (size_t)s.width, 2);
    return (norm){s.kind, 1e-2F, gain, s.biased ? held_floats(t, (size_t)s.width, 1) : NULL};
}

static void normalize_rows(trial *t, const void *setting) {
    enum { ROWS = 3 };
    const norm_setting *s = setting;
    const norm how = held_norm(t, *s);
    float *x = sent_floats(t, (size_t)ROWS * s->width, 5);
    const operand out = poisoned_operand(t, ROWS, s->width);
    t->run->normalize(t->on, &how, x, ROWS, &out);
    keep_operand(t, &out, ROWS);
    t->run->add_normalized(t->on, &how, &out, ROWS, x);
    keep_result(t, x, (size_t)ROWS * s->width);
}

TEST(rows_are_normalised_and_quantised) {
    compare(normalize_rows, &(norm_setting){NORM_RMS, 2060, false}, ROUNDING);
    compare(normalize_rows, &(norm_setting){NORM_LAYER, 1027, true}, ROUNDING);
    compare(normalize_rows, &(norm_setting){NORM_LAYER, 1056, false}, ONE_CODE);
}

typedef struct attention_setting {
    attention_shape shape;
    int rotary_size;
    bool normed;
    norm_kind kind;
    float cap;
    bool sloped;  // and most rows have biases
    int window;
    int near_count;
    int far_count;
} attention_setting;

enum { LAYERS = 2, PAGES = DIVIDE_UP(MOST_ROWS, PAGE_TOKENS), KEPT = 70 };

static kv_page **poisoned_pages(trial *t) {
    kv_page **table = allocate(sizeof(kv_page *) * PAGES * LAYERS);
    for (int i = 0; i < PAGES * LAYERS; i++) {
        table[i] = allocate(sizeof(kv_page));
        table[i]->data = poisoned(t, page_size(&t->shape));
    }
    return table;
}

static attention random_attention(trial *t, const attention_setting *s) {
    const size_t size = (size_t)MOST_ROWS * t->shape.head_size;
    norm *norms = allocate(2 * sizeof *norms);
    for (int i = 0; s->normed && i < 2; i++) {
        norms[i] = held_norm(t, (norm_setting){s->kind, t->shape.head_size, s->kind == NORM_LAYER});
    }
    attention job = {1, .query_norm = &norms[0], .key_norm = &norms[1], .window = s->window};
    job.queries = sent_floats(t, size * t->shape.head_count, 2);
    job.keys = sent_floats(t, size * t->shape.kv_head_count, 2);
    job.values = sent_floats(t, size * t->shape.kv_head_count, 1);
    job.turn_stride = job.rotary_size = s->rotary_size;
    for (int use = 0; s->rotary_size > 0 && use < TURN_COUNT; use++) {
        job.turns[use] = sent_floats(t, (size_t)MOST_ROWS * s->rotary_size, 1);
    }
    job.query_scale = 1 / sqrtf((float)t->shape.head_size);
    job.score_cap = s->cap;
    job.slopes = s->sloped ? held_floats(t, (size_t)t->shape.head_count, 0.05F) : NULL;
    return job;
}

static void attend_from(trial *t, const attention *job, const kv_place *places, int count) {
    const operand out = poisoned_operand(t, count, t->shape.head_count * t->shape.head_size);
    t->run->attend(t->on, job, places, count, &out);
    keep_result(t, out.values, (size_t)count * out.width);
}

// Attends from many rows and from one, counts what some pay, evicts, and attends to what is left.
static void use_the_cache(trial *t, const void *setting) {
    const attention_setting *s = setting;
    const attention job = random_attention(t, s);
    kv_page **pages = poisoned_pages(t);
    kv_place places[MOST_ROWS];
    for (int i = 0; i < MOST_ROWS; i++) {
        places[i] = (kv_place){pages, NULL, i, i, 0, s->near_count, .far_count = s->far_count};
        float *biases = s->sloped && i % 3 > 0 ? random_floats(MOST_ROWS, 2) : NULL;
        for (int hidden = 0; biases && hidden < i / 2; hidden++) {
            biases[hidden] = -INFINITY;
        }
        places[i].biases = biases;
    }
    t->run->store(t->on, &job, places, MOST_ROWS);
    attend_from(t, &job, places, 3);
    attend_from(t, &job, places + 120, 20);
    attend_from(t, &job, places + MOST_ROWS - 1, 1);
    const size_t heads = (size_t)t->shape.kv_head_count;
    if (s->near_count == 0) {
        float *paid = next_results(t, heads * MOST_ROWS);
        t->run->observe(t->on, &job, places + 250, 4, paid, MOST_ROWS);
        t->run->observe(t->on, &job, places + 254, 4, paid, MOST_ROWS);
    }
    int32_t *kept = allocate(heads * MOST_ROWS * sizeof *kept);
    for (size_t i = 0; i < heads * MOST_ROWS; i++) {
        kept[i] = (int32_t)(i % MOST_ROWS * 4 + random_bits() % 4);
    }
    t->run->compact(t->on, pages, job.layer, kept, MOST_ROWS, KEPT);
    attend_from(t, &job, places + KEPT - 1, 1);
}

TEST(the_cache_is_stored_attended_observed_and_compacted) {
    static const attention_setting SETTINGS[] = {
        {{9, 9, 32, LAYERS, .kv_type = BLOCK_F32}, .rotary_size = 32},
        {{6, 2, 64, LAYERS, .kv_type = BLOCK_F16}, 64, .normed = true},
        {{2, 1, 160, LAYERS, .kv_type = BLOCK_F32}, 80, .cap = 2, .window = 50},
        {{11, 1, 10, LAYERS, .kv_type = BLOCK_F32}, 0, true, NORM_LAYER, .sloped = true},
        {{4, 2, 48, LAYERS, .kv_type = BLOCK_Q8_0}, 48, .near_count = 40, .far_count = 4},
        {{2, 2, 32, LAYERS, BLOCK_F32, true}, 32, .near_count = 60, .far_count = MOST_ROWS},
    };
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        const block_type type = SETTINGS[i].shape.kv_type;
        const double tolerance = type == BLOCK_F32 ? ROUNDING : type == BLOCK_F16 ? 1e-3 : ONE_CODE;
        compare_on(SETTINGS[i].shape, use_the_cache, &SETTINGS[i], tolerance);
    }
}

// With so many heads, the partials of all rows pass the scratch buffer, and go in several batches.
static void attend_from_every_row(trial *t, const void *setting) {
    const attention job = random_attention(t, setting);
    kv_page **pages = poisoned_pages(t);
    kv_place places[MOST_ROWS];
    for (int i = 0; i < MOST_ROWS; i++) {
        places[i] = (kv_place){pages, NULL, i, .row = i};
    }
    t->run->store(t->on, &job, places, MOST_ROWS);
    const operand out = poisoned_operand(t, MOST_ROWS, t->shape.head_count * t->shape.head_size);
    t->run->attend(t->on, &job, places, MOST_ROWS, &out);
    for (size_t i = 0; i < MOST_ROWS; i++) {
        keep_result(t, out.values + i * out.width, 8);
    }
}

TEST(attention_is_split_to_fit_the_scratch_buffer) {
    const attention_setting setting = {.shape = {280, 35, 2, LAYERS, .kv_type = BLOCK_F32}};
    compare_on(setting.shape, attend_from_every_row, &setting, ROUNDING);
}

int main(void) {
    keep_drivers_loaded();
    const device_settings settings = {"vulkan", 1, "auto", 1, 32, .shape = ANY_SHAPE};
    ASSERT_OK(gpu_device_new(&lender, &settings, &error));
    ((gpu_device *)lender)->stream->gpu.card.is_software =
        false;  // for the shaders that a GPU gets
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_embedded_kept_and_copied),
        cmocka_unit_test(every_type_is_multiplied_by_one_row),
        cmocka_unit_test(few_and_many_rows_are_multiplied),
        cmocka_unit_test(a_row_has_the_same_bits_in_each_shader_that_a_batch_can_lead_to),
        cmocka_unit_test(rows_are_expanded_through_each_activation),
        cmocka_unit_test(a_matrix_is_split_to_fit_the_largest_buffer),
        cmocka_unit_test(rows_are_normalised_and_quantised),
        cmocka_unit_test(the_cache_is_stored_attended_observed_and_compacted),
        cmocka_unit_test(attention_is_split_to_fit_the_scratch_buffer),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    lender->operations->free(lender);
    return failed;
}
