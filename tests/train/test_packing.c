// Packing against first-fit decreasing done the slow way, and its inverse.
#include "base/random.h"
#include "support/testing.h"
#include "tokenloom/data.h"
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

TEST(positions_restart_in_each_document) {
    tl_packed packed;
    ASSERT_OK(tl_pack(&packed, (tl_token[]){5, 6, 7, 8, 9}, (size_t[]){3, 2}, 2, 5, &error));
    assert_int_equal(packed.block_count, 1);
    assert_memory_equal(packed.documents, ((size_t[]){0, 0, 0, 1, 1}), 5 * sizeof(size_t));
    assert_memory_equal(packed.positions, ((size_t[]){0, 1, 2, 0, 1}), 5 * sizeof(size_t));
    tl_packed_free(&packed);
}

// Where the tokens are 0, 1, 2, ..., each must see just those right before it in its document.
static void check_attention(const tl_packed *packed) {
    for (size_t block = 0, start = 0; block < packed->block_count; block++) {
        for (size_t i = start; i < packed->block_ends[block]; i++) {
            assert_true(packed->positions[i] <= i - start);
            for (size_t j = start; j <= i; j++) {
                const bool sees = i - j <= packed->positions[i];
                assert_int_equal(sees, packed->documents[i] == packed->documents[j]);
                assert_true(!sees || packed->tokens[i] - packed->tokens[j] == (tl_token)(i - j));
            }
        }
        start = packed->block_ends[block];
    }
}

TEST(packing_inverts_and_attention_stays_inside_each_document) {
    uint64_t random = random_start(2);
    tl_token tokens[MOST * MOST];
    for (tl_token i = 0; i < MOST * MOST; i++) {
        tokens[i] = i;
    }
    for (int round = 0; round < 300; round++) {
        const size_t count = random_next(&random) % MOST;
        size_t lengths[MOST];
        size_t total = 0;
        for (size_t i = 0; i < count; i++) {
            lengths[i] = random_next(&random) % MOST;
            total += lengths[i];
        }
        tl_packed packed;
        ASSERT_OK(tl_pack(&packed, tokens, lengths, count, 1 + (size_t)round % 70, &error));
        check_attention(&packed);
        tl_token *back = NULL;
        size_t *back_lengths = NULL;
        ASSERT_OK(tl_unpack(&back, &back_lengths, &packed, &error));
        assert_memory_equal(back_lengths, lengths, count * sizeof *lengths);
        assert_memory_equal(back, tokens, total * sizeof *tokens);
        tl_free(back);
        tl_free(back_lengths);
        tl_packed_free(&packed);
    }
}

TEST(unpacking_refuses_malformed_blocks) {
    struct {
        size_t ends[2];
        size_t documents[4];
        size_t positions[4];
        const char *words;
    } cases[] = {
        {{4, 4}, {0, 0, 0, 0}, {0, 1, 2, 3}, "block 0: it must have 1 to 3 tokens"},
        {{3, 2}, {0, 0, 0, 0}, {0, 1, 2, 0}, "block 1: it must have 1 to 3 tokens"},
        {{3, 4}, {0, 0, 0, 2}, {0, 1, 2, 0}, "document 2, but there are 2"},
        {{3, 4}, {0, 0, 1, 1}, {0, 1, 2, 0}, "token 2 has position 2, not 0"},
        {{3, 4}, {0, 0, 0, 1}, {0, 1, 0, 0}, "token 2 has position 0, not 2"},
        {{3, 4}, {0, 0, 1, 0}, {0, 1, 0, 0}, "block 1: token 0 is of document 0, which has ended"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const tl_packed packed = {
            3, 2, 2, cases[i].ends, (tl_token[4]){0}, cases[i].documents, cases[i].positions,
        };
        tl_token *tokens = NULL;
        size_t *lengths = NULL;
        ASSERT_FAILS(tl_unpack(&tokens, &lengths, &packed, &error), TL_ERR_FORMAT, cases[i].words);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_document_is_cut_and_an_empty_one_skipped),
        cmocka_unit_test(nothing_gives_no_block_and_a_block_needs_room),
        cmocka_unit_test(each_document_goes_to_the_first_block_with_room_longest_first),
        cmocka_unit_test(positions_restart_in_each_document),
        cmocka_unit_test(packing_inverts_and_attention_stays_inside_each_document),
        cmocka_unit_test(unpacking_refuses_malformed_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
