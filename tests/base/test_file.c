// Paths and mapped files.
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "support/testing.h"

TEST(a_link_has_the_kind_of_its_target) {
    const char *file = scratch_file("folder/file", "x", 1);
    assert_int_equal(symlink(file, scratch_path("link")), 0);
    assert_int_equal(symlink("nowhere", scratch_path("dangling")), 0);
    assert_int_equal(path_kind_of(file), PATH_FILE);
    assert_int_equal(path_kind_of(scratch_path("folder")), PATH_FOLDER);
    assert_int_equal(path_kind_of(scratch_path("link")), PATH_FILE);
    assert_int_equal(path_kind_of(scratch_path("dangling")), PATH_BROKEN);
    assert_int_equal(path_kind_of(scratch_path("nowhere")), PATH_MISSING);
}

TEST(joining_puts_one_slash_between) {
    const char *folders[] = {"a/b", "a/b/"};
    for (int i = 0; i < 2; i++) {
        char *path = path_join(folders[i], "c");
        assert_string_equal(path, "a/b/c");
        free(path);
    }
}

TEST(an_empty_file_maps_to_no_bytes) {
    mapped_file file;
    ASSERT_OK(file_map(&file, scratch_file("empty", "", 0), &error));
    assert_non_null(file.data);
    assert_int_equal(file.size, 0);
    file_unmap(&file);
    file_unmap(&file);
}

TEST(dropped_pages_can_still_be_read) {
    static uint8_t bytes[200001];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (uint8_t)(i % 251);
    }
    mapped_file file;
    ASSERT_OK(file_map(&file, scratch_file("bytes", bytes, sizeof bytes), &error));
    assert_int_equal(file.size, sizeof bytes);
    assert_memory_equal(file.data, bytes, sizeof bytes);
    file_drop_pages(file.data + 1, 10);
    file_drop_pages(file.data + 1, file.size - 1);
    assert_memory_equal(file.data, bytes, sizeof bytes);
    file_unmap(&file);
}

TEST(what_cannot_be_mapped_is_named_with_the_cause) {
    mapped_file file;
    ASSERT_FAILS(file_map(&file, scratch_path("absent"), &error), TL_ERR_IO,
                 "absent: No such file");
    ASSERT_FAILS(file_map(&file, scratch_path("."), &error), TL_ERR_IO, "not a regular file");
}

TEST(a_named_pipe_is_refused_without_waiting) {
    mapped_file file;
    assert_int_equal(mkfifo(scratch_path("pipe"), 0600), 0);
    ASSERT_FAILS(file_map(&file, scratch_path("pipe"), &error), TL_ERR_IO,
                 "pipe: not a regular file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_has_the_kind_of_its_target),
        cmocka_unit_test(joining_puts_one_slash_between),
        cmocka_unit_test(an_empty_file_maps_to_no_bytes),
        cmocka_unit_test(dropped_pages_can_still_be_read),
        cmocka_unit_test(what_cannot_be_mapped_is_named_with_the_cause),
        cmocka_unit_test(a_named_pipe_is_refused_without_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
