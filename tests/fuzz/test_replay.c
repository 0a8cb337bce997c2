// Runs each target on its seeds and on the inputs that once broke it, with any compiler.
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/target.h"
#include "support/testing.h"

static const fuzz_target *target;
static size_t tried;
static size_t accepted;

static void replay(bytes input) {
    char *copy = exact_copy(input);
    accepted += target->run((bytes){copy, input.size});
    tried++;
    free(copy);
}

// Seeds that are all refused would keep the fuzzer at the door.
static void most_seeds_are_accepted_and_no_find_returns(void **state) {
    target = *state;
    tried = 0;
    accepted = 0;
    target->seeds(replay);
    print_message("%zu of %zu seeds are accepted\n", accepted, tried);
    assert_true(2 * accepted > tried);
    char pattern[4096];
    snprintf(pattern, sizeof pattern, FUZZ_FOLDER "/finds/%s.*", target->name);
    glob_t finds;
    if (glob(pattern, 0, NULL, &finds) == 0) {
        for (size_t i = 0; i < finds.gl_pathc; i++) {
            print_message("%s\n", finds.gl_pathv[i]);
            emit_file(finds.gl_pathv[i], replay);
        }
        globfree(&finds);
    }
}

int main(void) {
    int failed = 0;
    for (const fuzz_target *const *each = FUZZ_TARGETS; *each; each++) {
        const struct CMUnitTest tests[] = {{
            .name = (*each)->name,
            .test_func = most_seeds_are_accepted_and_no_find_returns,
            .initial_state = (void *)*each,
        }};
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed;
}
