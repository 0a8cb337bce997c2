// Raw logits through tl_sequence.
#include "decode/harness.h"

enum { WIDTH = 331, COUNT = 10 };

static const tl_token TOKENS[COUNT] = {5, 299, 17, 17, 330, 0, 42, 8, 120, 64};

static tl_sequence *sequence_of(rig self, size_t count, float *logits, size_t logit_rows) {
    tl_sequence *sequence = NULL;
    ASSERT_OK(tl_sequence_new(&sequence, self.engine, NULL, &error));
    ASSERT_OK(tl_sequence_append(sequence, TOKENS, count, logits, logit_rows, &error));
    assert_int_equal(tl_sequence_length(sequence), count);
    return sequence;
}

TEST(the_last_rows_are_the_same_wherever_the_batches_are_cut) {
    float all[COUNT * WIDTH];
    rig whole = rig_open("llama", "{}");
    tl_sequence_free(sequence_of(whole, COUNT, all, COUNT));
    rig_close(whole);
    rig cut = rig_open("llama", "{\"batch_size\": 3}");
    for (size_t rows = 1; rows <= COUNT; rows++) {
        float last[COUNT * WIDTH];
        tl_sequence_free(sequence_of(cut, COUNT, last, rows));
        assert_memory_equal(last, all + (COUNT - rows) * WIDTH, rows * WIDTH * sizeof(float));
    }
    rig_close(cut);
}

TEST(a_fork_and_a_roll_back_continue_like_the_original) {
    rig self = rig_open("llama", "{}");
    float expected[WIDTH];
    float got[WIDTH];
    tl_sequence_free(sequence_of(self, COUNT, expected, 1));
    tl_sequence *source = sequence_of(self, 6, NULL, 0);
    tl_sequence *branch = NULL;
    ASSERT_OK(tl_sequence_fork(&branch, source, &error));
    ASSERT_OK(tl_sequence_append(source, TOKENS, 3, NULL, 0, &error));
    ASSERT_OK(tl_sequence_append(branch, TOKENS + 6, 4, got, 1, &error));
    assert_memory_equal(got, expected, sizeof got);
    tl_sequence_truncate(source, SIZE_MAX);
    assert_int_equal(tl_sequence_length(source), 9);
    tl_sequence_truncate(source, 4);
    ASSERT_OK(tl_sequence_append(source, TOKENS + 4, 6, got, 1, &error));
    assert_memory_equal(got, expected, sizeof got);
    tl_sequence_free(source);
    tl_sequence_free(branch);
    rig_close(self);
}

TEST(a_refused_append_leaves_the_sequence_unchanged) {
    rig self = rig_open("llama", "{\"context\": 12, \"batch_size\": 1}");
    tl_sequence *sequence = sequence_of(self, COUNT, NULL, 0);
    float logits[WIDTH];
    const tl_token outside[] = {1, WIDTH};
    ASSERT_FAILS(tl_sequence_append(sequence, TOKENS, 3, NULL, 0, &error), TL_ERR_CONTEXT,
                 "3 tokens after 10 do not fit a context of 12");
    ASSERT_FAILS(tl_sequence_append(sequence, outside, 2, NULL, 0, &error), TL_ERR_ARGUMENT, "331");
    ASSERT_FAILS(tl_sequence_append(sequence, TOKENS, 0, logits, 1, &error), TL_ERR_ARGUMENT,
                 "rows of logits");
    assert_int_equal(tl_sequence_length(sequence), COUNT);
    ASSERT_OK(tl_sequence_append(sequence, TOKENS, 2, logits, 1, &error));
    tl_sequence_free(sequence);
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_rows_are_the_same_wherever_the_batches_are_cut),
        cmocka_unit_test(a_fork_and_a_roll_back_continue_like_the_original),
        cmocka_unit_test(a_refused_append_leaves_the_sequence_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
