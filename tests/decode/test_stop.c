// Stop strings in a stream of text.
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "decode/stop.h"
#include "support/testing.h"

typedef struct stream {
    stop_filter filter;
    buffer out;
} stream;

static void add(stream *self, const char *stop) {
    assert_true(stop_filter_add(&self->filter, stop, strlen(stop)));
}

static void push(stream *self, const char *text, const char *released_so_far) {
    assert_true(stop_filter_push(&self->filter, text, strlen(text), &self->out));
    assert_string_equal(self->out.data, released_so_far);
}

static void close_stream(stream *self) {
    stop_filter_free(&self->filter);
    buffer_free(&self->out);
}

TEST(no_part_of_a_stop_string_that_spans_tokens_is_released) {
    stream self = {0};
    add(&self, "three four");
    push(&self, "two th", "two ");
    push(&self, "ree", "two ");
    push(&self, " fourteen", "two ");
    assert_true(self.filter.stopped);
    push(&self, " more", "two ");
    close_stream(&self);
}

TEST(held_text_is_released_once_it_cannot_match_or_the_stream_ends) {
    stream self = {0};
    add(&self, "END!");
    push(&self, "the EN", "the ");
    push(&self, "EN", "the EN");
    push(&self, "D", "the EN");
    assert_true(stop_filter_flush(&self.filter, &self.out));
    assert_string_equal(self.out.data, "the ENEND");
    assert_false(self.filter.stopped);
    close_stream(&self);
}

static void random_letters(char *text, size_t size, uint64_t *random) {
    for (size_t i = 0; i < size; i++) {
        text[i] = "aab"[random_next(random) % 3];
    }
    text[size] = '\0';
}

// How much of `text` is kept, by a search from each end point.
static size_t kept_by_brute_force(const char *text, char stops[3][12]) {
    for (size_t end = 1; end <= strlen(text); end++) {
        for (size_t start = 0; start < end; start++) {
            for (int i = 0; i < 3; i++) {
                const size_t size = strlen(stops[i]);
                if (size == end - start && memcmp(text + start, stops[i], size) == 0) {
                    return start;
                }
            }
        }
    }
    return strlen(text);
}

TEST(overlapping_strings_agree_with_brute_force_however_the_stream_is_cut) {
    uint64_t random = random_start(1);
    for (int round = 0; round < 3000; round++) {
        stream self = {0};
        char stops[3][12];
        for (int i = 0; i < 3; i++) {
            random_letters(stops[i], 3 + random_next(&random) % 8, &random);
            add(&self, stops[i]);
        }
        char text[41];
        random_letters(text, 40, &random);
        for (size_t at = 0; at < 40;) {
            const size_t wanted = random_next(&random) % 5;
            const size_t size = MIN(wanted, 40 - at);
            assert_true(stop_filter_push(&self.filter, text + at, size, &self.out));
            at += size;
        }
        assert_true(stop_filter_flush(&self.filter, &self.out));
        const size_t kept = kept_by_brute_force(text, stops);
        text[kept] = '\0';
        assert_string_equal(self.out.data, text);
        assert_int_equal(self.filter.stopped, kept < 40);
        close_stream(&self);
    }
}

// A search of the held text at each push would take 10^12 steps here.
TEST(a_long_near_match_takes_linear_time) {
    enum { SIZE = 1000000 };
    static char stop[SIZE + 1];
    memset(stop, 'a', SIZE);
    stop[SIZE] = 'b';
    stream self = {0};
    assert_true(stop_filter_add(&self.filter, stop, SIZE + 1));
    for (int i = 0; i < 2 * SIZE; i++) {
        assert_true(stop_filter_push(&self.filter, "a", 1, &self.out));
    }
    assert_true(stop_filter_push(&self.filter, "b", 1, &self.out));
    assert_true(self.filter.stopped);
    assert_int_equal(self.out.size, SIZE);
    close_stream(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_part_of_a_stop_string_that_spans_tokens_is_released),
        cmocka_unit_test(held_text_is_released_once_it_cannot_match_or_the_stream_ends),
        cmocka_unit_test(overlapping_strings_agree_with_brute_force_however_the_stream_is_cut),
        cmocka_unit_test(a_long_near_match_takes_linear_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
