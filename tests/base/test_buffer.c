// Growing arrays and byte strings.
#include <stdlib.h>

#include "base/buffer.h"
#include "support/testing.h"

TEST(appends_keep_every_byte_and_end_with_a_nul) {
    buffer text = {0};
    assert_true(buffer_append(&text, "a\0b", 3));
    assert_true(buffer_append_text(&text, "cd"));
    assert_true(buffer_printf(&text, "%03d", 7));
    assert_int_equal(text.size, 8);
    assert_memory_equal(text.data, "a\0bcd007", 9);
    buffer_free(&text);
    assert_null(text.data);
}

TEST(appending_nothing_gives_an_empty_string) {
    buffer text = {0};
    assert_true(buffer_append(&text, NULL, 0));
    assert_string_equal(text.data, "");
    buffer_free(&text);
}

TEST(printf_fits_at_every_length) {
    for (int width = 1; width < 100; width++) {
        buffer text = {0};
        assert_true(buffer_append_text(&text, "ab"));
        assert_true(buffer_printf(&text, "%*s", width, "z"));
        assert_int_equal(text.size, 2 + width);
        assert_string_equal(text.data + 1 + width, "z");
        buffer_free(&text);
    }
}

TEST(truncating_only_shortens) {
    buffer text = {0};
    buffer_truncate(&text, 0);
    assert_true(buffer_append_text(&text, "abcdef"));
    buffer_truncate(&text, 2);
    buffer_truncate(&text, 4);
    assert_int_equal(text.size, 2);
    assert_string_equal(text.data, "ab");
    buffer_free(&text);
}

TEST(an_array_keeps_its_items_and_grows_rarely) {
    int *items = NULL;
    size_t capacity = 0;
    int growths = 0;
    for (int i = 0; i < 100000; i++) {
        const size_t before = capacity;
        if (RESERVE(items, capacity, i + 1)) {
            items[i] = i;
        }
        growths += capacity != before;
    }
    assert_in_range(growths, 1, 30);
    for (int i = 0; i < 100000; i++) {
        assert_int_equal(items[i], i);
    }
    free(items);
}

TEST(a_size_that_overflows_changes_nothing) {
    int *items = NULL;
    size_t capacity = 0;
    assert_false(RESERVE(items, capacity, SIZE_MAX / 4 + 2));
    assert_null(items);
    assert_int_equal(capacity, 0);

    buffer text = {0};
    assert_true(buffer_append_text(&text, "kept"));
    assert_false(buffer_append(&text, "", SIZE_MAX - 2));
    assert_string_equal(text.data, "kept");
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(appends_keep_every_byte_and_end_with_a_nul),
        cmocka_unit_test(appending_nothing_gives_an_empty_string),
        cmocka_unit_test(printf_fits_at_every_length),
        cmocka_unit_test(truncating_only_shortens),
        cmocka_unit_test(an_array_keeps_its_items_and_grows_rarely),
        cmocka_unit_test(a_size_that_overflows_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
