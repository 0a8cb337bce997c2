// A row's logits depend on its sequence's tokens and on nothing else; and the cache shares, copies
// and returns pages as it should.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "kernels/kernels.h"
#include "model/forward.h"
#include "support/testing.h"

enum { LENGTH = 300, BATCH = 128 };  // LENGTH crosses a span of attention

typedef struct variant {
    const char *path;
    weight_rule rule;
    block_type weights;
    block_type kv_type;
} variant;

typedef struct bench {
    tl_model *model;
    runner *runner;
    block_type kv_type;
    size_t row_bytes;
    char *expected;  // [LENGTH] rows of logits for text 0, computed one at a time on one thread
    char *logits;
} bench;

// Texts agree before position `text`, except that text 0 is the one they all leave.
static tl_token token_of(int text, int position) {
    const int seed = text > 0 && position >= text ? text : 0;
    return (position * 37 + position * position % 11 + seed * 7 + (seed > 0)) % 250;
}

static void start_runner(bench *b, int threads, const char *isa) {
    runner_free(b->runner);
    const runner_settings settings = {threads, isa, BATCH, b->kv_type, .device = test_device()};
    ASSERT_OK(runner_new(&b->runner, b->model, &settings, &error));
}

// Adds `count` rows of `text` from `position`, the first below `parent`. Returns the new total.
static int add_rows(row *rows, int total, kv_sequence *sequence, int text, int position, int count,
                    int parent) {
    for (int i = 0; i < count; i++, total++) {
        rows[total] = (row){sequence, token_of(text, position + i), position + i,
                            i == 0 ? parent : total - 1, .wants_logits = true};
    }
    return total;
}

// Grows the sequence to `end` in passes of `step`, with each position's logits in `logits`.
static void feed(bench *b, kv_sequence *sequence, int text, int end, int step, char *logits) {
    while (sequence->length < end) {
        row rows[BATCH];
        const int at = sequence->length;
        const int count = add_rows(rows, 0, sequence, text, at, MIN(step, end - at), -1);
        ASSERT_OK(forward(b->runner, rows, count, (float *)(logits + at * b->row_bytes), &error));
    }
}

static void drop(bench *b, kv_sequence *sequence) {
    cache_roll_back(runner_cache(b->runner), sequence, 0);
}

static size_t bytes_in_use(bench *b) {
    return cache_bytes_in_use(runner_cache(b->runner));
}

// `got` must be the logits of `text` at `position` when it is run alone.
static void assert_as_alone(bench *b, const char *got, int text, int position) {
    char *alone = malloc(LENGTH * b->row_bytes);
    kv_sequence sequence = {0};
    feed(b, &sequence, text, position + 1, BATCH, alone);
    assert_memory_equal(got, alone + position * b->row_bytes, b->row_bytes);
    drop(b, &sequence);
    free(alone);
}

static int set_up(void **state) {
    const variant *wanted = *state;
    bench *b = calloc(1, sizeof *b);
    const load_settings settings = {1, wanted->rule, wanted->weights};
    ASSERT_OK(model_load(&b->model, wanted->path, &settings, &error));
    b->kv_type = wanted->kv_type;
    b->row_bytes = b->model->shape.vocabulary_size * sizeof(float);
    b->expected = malloc(LENGTH * b->row_bytes);
    b->logits = malloc(LENGTH * b->row_bytes);
    start_runner(b, 1, "auto");
    kv_sequence sequence = {0};
    feed(b, &sequence, 0, LENGTH, 1, b->expected);
    drop(b, &sequence);
    start_runner(b, 2, "auto");
    *state = b;
    return 0;
}

static int tear_down(void **state) {
    bench *b = *state;
    assert_int_equal(bytes_in_use(b), 0);
    runner_free(b->runner);
    tl_model_free(b->model);
    free(b->expected);
    free(b->logits);
    free(b);
    return 0;
}

static void a_mask_spares_other_logits_and_changes_none_of_its_own(void **state) {
    bench *b = *state;
    const int size = b->model->shape.vocabulary_size;
    const int only[] = {3, -1, size - 1, 100, 101, -1, 3};  // -1 is every token
    enum { ROWS = COUNT_OF(only), WORDS = 32 };
    assert_in_range(size, 128, WORDS * 32);
    uint32_t masks[ROWS][WORDS] = {{0}};
    row rows[ROWS];
    kv_sequence sequence = {0};
    add_rows(rows, 0, &sequence, 0, 0, ROWS, -1);
    for (int i = 0; i < ROWS; i++) {
        if (only[i] >= 0) {
            masks[i][only[i] / 32] = UINT32_C(1) << only[i] % 32;
            rows[i].mask = masks[i];
        }
    }
    memset(b->logits, 0, ROWS * b->row_bytes);
    ASSERT_OK(forward(b->runner, rows, ROWS, (float *)b->logits, &error));
    for (int i = 0; i < ROWS; i++) {
        const float *got = (const float *)(b->logits + i * b->row_bytes);
        const float *expected = (const float *)(b->expected + i * b->row_bytes);
        const int first = MAX(only[i], 0);
        assert_memory_equal(got + first, expected + first,
                            only[i] < 0 ? b->row_bytes : sizeof *got);
        assert_true(expected[64] != 0 && (got[64] != 0) == (only[i] < 0));
    }
    drop(b, &sequence);
}

static void threads_batches_and_instruction_sets_change_no_bit(void **state) {
    bench *b = *state;
    static const struct {
        const char *isa;
        int threads;
        int step;
    } WAYS[] = {{"auto", 3, 1},     {"auto", 2, 7},  {"auto", 5, BATCH}, {"auto", 1, BATCH},
                {"scalar", 2, 100}, {"avx2", 2, 61}, {"avx2", 1, 1}};
    for (size_t i = 0; i < COUNT_OF(WAYS); i++) {
        const kernels *table = NULL;
        const bool chosen = strcmp(test_device(), "cpu") == 0 || strcmp(WAYS[i].isa, "auto") == 0;
        if (!chosen || kernels_choose(&table, WAYS[i].isa, NULL) != TL_OK) {
            continue;
        }
        start_runner(b, WAYS[i].threads, WAYS[i].isa);
        kv_sequence sequence = {0};
        memset(b->logits, 0, LENGTH * b->row_bytes);
        feed(b, &sequence, 0, LENGTH, WAYS[i].step, b->logits);
        assert_memory_equal(b->logits, b->expected, LENGTH * b->row_bytes);
        drop(b, &sequence);
    }
}

static void a_sequence_has_the_same_bits_beside_others(void **state) {
    bench *b = *state;
    kv_sequence mine = {0};
    kv_sequence others[2] = {{0}};
    feed(b, &others[0], 1, 200, BATCH, b->logits);
    for (int turn = 0; mine.length < LENGTH; turn++) {
        row rows[BATCH];
        const int at = mine.length;
        const int first = add_rows(rows, 0, &others[0], 1, others[0].length, 1, -1);
        const int end = add_rows(rows, first, &mine, 0, at, MIN(1 + turn % 9, LENGTH - at), -1);
        const int count = add_rows(rows, end, &others[1], 2, others[1].length, turn % 4, -1);
        for (int i = 0; i < count; i++) {
            rows[i].wants_logits = i >= end - 1;
        }
        ASSERT_OK(forward(b->runner, rows, count, (float *)b->logits, &error));
        assert_memory_equal(b->logits, b->expected + (mine.length - 1) * b->row_bytes,
                            b->row_bytes);
    }
    drop(b, &mine);
    drop(b, &others[0]);
    drop(b, &others[1]);
}

static void a_fork_shares_pages_and_copies_only_the_one_it_writes(void **state) {
    bench *b = *state;
    kv_sequence first = {0};
    kv_sequence second = {0};
    feed(b, &first, 0, 1, 1, b->logits);
    const size_t page = bytes_in_use(b);
    feed(b, &first, 0, 100, BATCH, b->logits);
    ASSERT_OK(cache_fork(runner_cache(b->runner), &second, &first, 70, &error));
    assert_int_equal(bytes_in_use(b), 4 * page);
    feed(b, &second, 70, 75, 2, b->logits);
    assert_int_equal(bytes_in_use(b), 5 * page);
    assert_as_alone(b, b->logits + 74 * b->row_bytes, 70, 74);
    drop(b, &second);
    feed(b, &first, 0, 101, 1, b->logits);
    assert_memory_equal(b->logits + 100 * b->row_bytes, b->expected + 100 * b->row_bytes,
                        b->row_bytes);
    drop(b, &first);
}

static void rolling_back_leaves_no_trace_and_returns_pages(void **state) {
    bench *b = *state;
    kv_sequence sequence = {0};
    feed(b, &sequence, 0, 40, BATCH, b->logits);
    const size_t before = bytes_in_use(b);
    feed(b, &sequence, 40, 200, BATCH, b->logits);
    cache_roll_back(runner_cache(b->runner), &sequence, 40);
    assert_int_equal(bytes_in_use(b), before);
    feed(b, &sequence, 0, 90, 3, b->logits);
    assert_memory_equal(b->logits, b->expected, 90 * b->row_bytes);
    drop(b, &sequence);
}

static void each_path_of_a_tree_has_the_bits_of_a_plain_sequence(void **state) {
    bench *b = *state;
    const int starts[] = {0, 10, 28, 30, 31, 253};  // on both sides of a page's and a span's end
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        const int at = starts[i];
        kv_sequence paths[4] = {{0}};
        feed(b, &paths[0], 0, at, BATCH, b->logits);
        row rows[BATCH];
        int count = add_rows(rows, 0, &paths[0], 0, at, 6, -1);
        count = add_rows(rows, count, &paths[1], at + 2, at + 2, 3, 1);
        count = add_rows(rows, count, &paths[2], at + 4, at + 4, 1, 3);
        count = add_rows(rows, count, &paths[3], at + 2, at + 4, 2, 7);  // a branch of a branch
        ASSERT_OK(forward(b->runner, rows, count, (float *)b->logits, &error));
        assert_as_alone(b, b->logits + 5 * b->row_bytes, 0, at + 5);
        assert_as_alone(b, b->logits + 8 * b->row_bytes, at + 2, at + 4);
        assert_as_alone(b, b->logits + 9 * b->row_bytes, at + 4, at + 4);
        assert_as_alone(b, b->logits + 11 * b->row_bytes, at + 2, at + 5);
        for (size_t path = 0; path < 3; path++) {
            drop(b, &paths[path]);
        }
        feed(b, &paths[3], at + 2, at + 7, 1, b->logits);
        assert_as_alone(b, b->logits + (at + 6) * b->row_bytes, at + 2, at + 6);
        drop(b, &paths[3]);
    }
}

static void a_bad_row_fails_the_pass_and_changes_no_sequence(void **state) {
    bench *b = *state;
    kv_sequence trunk = {0};
    kv_sequence branch = {0};
    feed(b, &trunk, 0, 30, BATCH, b->logits);
    const size_t before = bytes_in_use(b);
    row rows[BATCH];
    const int count = add_rows(rows, add_rows(rows, 0, &trunk, 0, 30, 5, -1), &branch, 0, 31, 2, 0);
    float *logits = (float *)b->logits;
    rows[count - 1].token = b->model->shape.vocabulary_size;
    ASSERT_FAILS(forward(b->runner, rows, count, logits, &error), TL_ERR_ARGUMENT, "vocabulary");
    rows[count - 1] = (row){&branch, 1, 40, .parent = -1};
    ASSERT_FAILS(forward(b->runner, rows, count, logits, &error), TL_ERR_ARGUMENT, "position 40");
    ASSERT_FAILS(forward(b->runner, rows, BATCH + 1, logits, &error), TL_ERR_ARGUMENT, "128 rows");
    assert_int_equal(trunk.length, 30);
    assert_int_equal(branch.length, 0);
    assert_int_equal(bytes_in_use(b), before);
    drop(b, &trunk);
}

int main(void) {
    static variant variants[] = {
        {FIXTURES "/models/gpt2", .kv_type = BLOCK_F16},
        {FIXTURES "/models/llama", .kv_type = BLOCK_F32},
        {FIXTURES "/models/qwen2", WEIGHTS_UNIFORM, BLOCK_Q8_0, BLOCK_F16},
        {FIXTURES "/models/qwen3", WEIGHTS_UNIFORM, BLOCK_Q4_0, BLOCK_F16},
        {FIXTURES "/models/llama-q4_0.gguf", .kv_type = BLOCK_F16},
        {FIXTURES "/models/gemma2", true, BLOCK_Q8_0, BLOCK_F16},
        {FIXTURES "/models/gemma3", .kv_type = BLOCK_F16},
        {FIXTURES "/models/phi3", .kv_type = BLOCK_F32},
        {FIXTURES "/models/phi3-longrope", .kv_type = BLOCK_F16},
        {FIXTURES "/models/bloom", .kv_type = BLOCK_F16},
    };
    int failed = 0;
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
#define ON_VARIANT(test) \
    cmocka_unit_test_prestate_setup_teardown(test, set_up, tear_down, &variants[i])
        const struct CMUnitTest tests[] = {
            ON_VARIANT(threads_batches_and_instruction_sets_change_no_bit),
            ON_VARIANT(a_mask_spares_other_logits_and_changes_none_of_its_own),
            ON_VARIANT(a_sequence_has_the_same_bits_beside_others),
            ON_VARIANT(a_fork_shares_pages_and_copies_only_the_one_it_writes),
            ON_VARIANT(rolling_back_leaves_no_trace_and_returns_pages),
            ON_VARIANT(each_path_of_a_tree_has_the_bits_of_a_plain_sequence),
            ON_VARIANT(a_bad_row_fails_the_pass_and_changes_no_sequence),
        };
        print_message("%s\n", variants[i].path);
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed;
}
