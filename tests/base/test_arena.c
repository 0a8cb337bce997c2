// Allocations that are freed together.
#include <stdalign.h>
#include <string.h>

#include "base/arena.h"
#include "support/testing.h"

enum { BLOCKS = 200 };

// From nothing to larger than a chunk, with small and large sizes mixed.
static size_t block_size(size_t index) {
    return index % 2 ? index * index : index / 4;
}

static void assert_filled(const uint8_t *bytes, size_t size, size_t value) {
    for (size_t i = 0; i < size; i++) {
        assert_int_equal(bytes[i], value);
    }
}

TEST(blocks_are_zeroed_aligned_and_apart) {
    arena memory = {0};
    uint8_t *blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        blocks[i] = arena_allocate(&memory, block_size(i), 1);
        assert_non_null(blocks[i]);
        assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
        assert_filled(blocks[i], block_size(i), 0);
        memset(blocks[i], (int)i, block_size(i));
    }
    for (size_t i = 0; i < BLOCKS; i++) {
        assert_filled(blocks[i], block_size(i), i);
    }
    arena_free(&memory);
}

TEST(a_copy_ends_with_a_nul) {
    arena memory = {0};
    assert_memory_equal(arena_copy(&memory, "a\0bc", 3), "a\0b", 4);
    assert_string_equal(arena_copy(&memory, NULL, 0), "");
    arena_free(&memory);
}

TEST(a_size_that_overflows_is_refused) {
    arena memory = {0};
    assert_null(arena_allocate(&memory, SIZE_MAX / 2 + 2, 2));
    assert_null(arena_allocate(&memory, SIZE_MAX - 1, 1));
}

TEST(a_freed_arena_can_be_used_again) {
    arena memory = {0};
    assert_string_equal(arena_copy(&memory, "first", 5), "first");
    arena_free(&memory);
    assert_string_equal(arena_copy(&memory, "second", 6), "second");
    arena_free(&memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(a_copy_ends_with_a_nul),
        cmocka_unit_test(a_size_that_overflows_is_refused),
        cmocka_unit_test(a_freed_arena_can_be_used_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
