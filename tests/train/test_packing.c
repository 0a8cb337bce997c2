// The plan of packing against first-fit decreasing done the slow way.
#include "base/random.h"
#include "support/testing.h"
#include "train/data/packing.h"

enum { MOST = 60 };

TEST(a_long_document_is_cut_and_an_empty_one_skipped) {
    packing plan;
    ASSERT_OK(packing_plan(&plan, (size_t[]){2, 0, 13}, 3, 5, &error));
    const packed_piece expected[] = {{2, 0, 5, 0}, {2, 5, 5, 1}, {2, 10, 3, 2}, {0, 0, 2, 2}};
    assert_int_equal(plan.piece_count, 4);
    assert_memory_equal(plan.pieces, expected, sizeof expected);
    assert_int_equal(plan.block_count, 3);
    assert_memory_equal(plan.first_piece, ((size_t[]){0, 1, 2, 4}), 4 * sizeof(size_t));
    packing_free(&plan);
}

TEST(nothing_gives_no_block_and_a_block_needs_room) {
    packing plan;
    ASSERT_OK(packing_plan(&plan, NULL, 0, 5, &error));
    assert_int_equal(plan.block_count, 0);
    packing_free(&plan);
    ASSERT_FAILS(packing_plan(&plan, NULL, 0, 0, &error), TL_ERR_ARGUMENT, "block_size");
}

static void fit_slowly(size_t *blocks, const size_t *lengths, size_t count, size_t block_size) {
    size_t used[MOST] = {0};
    for (size_t length = block_size; length > 0; length--) {
        for (size_t i = 0; i < count; i++) {
            if (lengths[i] != length) {
                continue;
            }
            blocks[i] = 0;
            while (used[blocks[i]] + length > block_size) {
                blocks[i]++;
            }
            used[blocks[i]] += length;
        }
    }
}

TEST(each_document_goes_to_the_first_block_with_room_longest_first) {
    uint64_t random = random_start(1);
    for (int round = 0; round < 500; round++) {
        const size_t count = random_next(&random) % MOST;
        const size_t block_size = 1 + random_next(&random) % 40;
        size_t lengths[MOST];
        size_t blocks[MOST];
        for (size_t i = 0; i < count; i++) {
            lengths[i] = 1 + random_next(&random) % block_size;
        }
        fit_slowly(blocks, lengths, count, block_size);
        packing plan;
        ASSERT_OK(packing_plan(&plan, lengths, count, block_size, &error));
        assert_int_equal(plan.first_piece[plan.block_count], count);
        for (size_t block = 0; block < plan.block_count; block++) {
            for (size_t i = plan.first_piece[block]; i < plan.first_piece[block + 1]; i++) {
                assert_int_equal(blocks[plan.pieces[i].document], block);
            }
        }
        packing_free(&plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_document_is_cut_and_an_empty_one_skipped),
        cmocka_unit_test(nothing_gives_no_block_and_a_block_needs_room),
        cmocka_unit_test(each_document_goes_to_the_first_block_with_room_longest_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
