// Keeps docs/options.md true to the options table. With --write, rewrites its generated part.
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/file.h"
#include "support/testing.h"
#include "tokenloom/options.h"

static const char PAGE[] = FIXTURES "/../../docs/options.md";
static const char MARK[] =
    "<!-- The rest is written by build/tests/decode_options_page --write. -->\n";

static buffer read_page(void) {
    mapped_file file;
    ASSERT_OK(file_map(&file, PAGE, &error));
    buffer page = {0};
    assert_true(buffer_append(&page, file.data, file.size));
    file_unmap(&file);
    return page;
}

static buffer expected_page(void) {
    buffer page = read_page();
    const char *mark = strstr(page.data, MARK);
    assert_non_null(mark);
    buffer_truncate(&page, (size_t)(mark - page.data) + strlen(MARK));
    const char *group = "";
    for (size_t i = 0; tl_option_at(i); i++) {
        const tl_option_info *option = tl_option_at(i);
        if (strcmp(group, option->group) != 0) {
            group = option->group;
            assert_true(buffer_printf(&page,
                                      "\n## %s\n\n| Option | Accepts | Default | Meaning |\n"
                                      "| --- | --- | --- | --- |\n",
                                      group));
        }
        assert_true(buffer_printf(&page, "| `%s` | %s | %s | %s |\n", option->name, option->accepts,
                                  option->default_text, option->help));
    }
    return page;
}

TEST(the_page_lists_the_table) {
    buffer page = read_page();
    buffer expected = expected_page();
    const bool same = strcmp(page.data, expected.data) == 0;
    buffer_free(&page);
    buffer_free(&expected);
    if (!same) {
        fail_msg("%s is out of date; run this program with --write", PAGE);
    }
}

static int write_page(void) {
    buffer page = expected_page();
    FILE *file = fopen(PAGE, "wb");
    const bool written = file && fputs(page.data, file) >= 0;
    const bool closed = file && fclose(file) == 0;
    buffer_free(&page);
    return written && closed ? 0 : 1;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--write") == 0) {
        return write_page();
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_lists_the_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
