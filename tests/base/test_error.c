// Error messages are one clean line, whatever they quote.
#include <string.h>

#include "base/error.h"
#include "support/testing.h"

TEST(a_failure_gives_its_status_and_message) {
    ASSERT_FAILS(FAIL(&error, TL_ERR_LIMIT, "%d is past %s", 7, "six"), TL_ERR_LIMIT,
                 "7 is past six");
}

TEST(the_error_may_be_null) {
    error_prefix(NULL, "place");
    assert_int_equal(FAIL_MEMORY(NULL), TL_ERR_MEMORY);
}

TEST(control_characters_and_broken_bytes_become_question_marks) {
    tl_error error;
    error_set(&error, TL_ERR_FORMAT, "%s", "a\nb\x1B[0m \xFF caf\xC3\xA9 \xC2\x9B");
    assert_string_equal(error.message, "a?b?[0m ? caf\xC3\xA9 ??");
}

TEST(a_long_message_is_cut_without_half_a_character) {
    tl_error error;
    const size_t room = sizeof error.message - 1;
    error_set(&error, TL_ERR_FORMAT, "%*s\xC3\xA9 and more", (int)room - 1, "x");
    assert_int_equal(strlen(error.message), room);
    assert_string_equal(error.message + room - 2, "x?");
}

TEST(a_prefix_names_the_place_and_keeps_the_status) {
    tl_error error;
    error_set(&error, TL_ERR_IO, "100%% %s", "full");
    error_prefix(&error, "line %d", 3);
    error_prefix(&error, "a.json");
    assert_int_equal(error.status, TL_ERR_IO);
    assert_string_equal(error.message, "a.json: line 3: 100% full");
}

TEST(a_long_place_leaves_room_for_the_cause) {
    tl_error error;
    error_set(&error, TL_ERR_IO, "the cause");
    error_prefix(&error, "%5000s", "place");
    assert_non_null(strstr(error.message, ": the cause"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_gives_its_status_and_message),
        cmocka_unit_test(the_error_may_be_null),
        cmocka_unit_test(control_characters_and_broken_bytes_become_question_marks),
        cmocka_unit_test(a_long_message_is_cut_without_half_a_character),
        cmocka_unit_test(a_prefix_names_the_place_and_keeps_the_status),
        cmocka_unit_test(a_long_place_leaves_room_for_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
