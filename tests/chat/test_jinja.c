// The Jinja interpreter: renderings against transformers, provenance, messages and limits.
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/json.h"
#include "chat/jinja/jinja.h"
#include "support/testing.h"

static tl_status render(jinja_output *out, const char *source, const json_t *untrusted,
                        tl_error *error) {
    const jinja_input input = {
        .untrusted = untrusted,
        .now = {.tm_year = 126, .tm_mon = 2, .tm_mday = 5, .tm_hour = 14, .tm_min = 7, .tm_sec = 9},
    };
    jinja_template *template = NULL;
    *out = (jinja_output){0};
    TRY(jinja_compile(&template, source, strlen(source), "t.jinja", error));
    const tl_status status = jinja_render(out, template, &input, error);
    jinja_free(template);
    return status;
}

static void check_failure(const char *source, tl_status status, const char *words) {
    jinja_output out;
    ASSERT_FAILS(render(&out, source, NULL, &error), status, words);
    assert_null(out.text);
}

static void append_times(buffer *out, const char *text, int times) {
    for (int i = 0; i < times; i++) {
        assert_true(buffer_append_text(out, text));
    }
}

TEST(snippets_render_as_in_transformers) {
    json_t *fixture = NULL;
    ASSERT_OK(json_read_object(&fixture, FIXTURES "/templates.json", &error));
    const json_t *cases = json_object_get(fixture, "cases");
    assert_true(json_array_size(cases) > 100);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const char *source = json_string_value(json_array_get(json_array_get(cases, i), 0));
        const char *expected = json_string_value(json_array_get(json_array_get(cases, i), 1));
        jinja_output out;
        tl_error error = {0};
        render(&out, source, json_object_get(fixture, "variables"), &error);
        if (expected && out.text ? strcmp(expected, out.text) != 0 : expected != out.text) {
            fail_msg("%s\ngave %s\nnot  %s", source, out.text ? out.text : error.message,
                     expected ? expected : "a failure");
        }
        jinja_output_free(&out);
    }
    json_decref(fixture);
}

TEST(bytes_from_untrusted_strings_are_reported) {
    // A template, and its rendering with each untrusted range between « and ».
    static const char *const CASES[][2] = {
        {"<{{ a }}{{ a }}>{{ 1 }}", "<« é,b  é,b »>1"},
        {"{{ '<' + a|trim + '>' ~ a[1] }}", "<«é,b»>«é»"},
        {"{{ ('<' + a + '>')[::-1] }}", ">« b,é »<"},
        {"{{ ('x' + a + 'y').split(',')|join('|') }}", "x« é»|«b »y"},
        {"{{ a.replace(',', '<s>') }}{{ 'x-y'|replace('-', a) }}", "« é»<s>«b »x« é,b »y"},
        {"{{ ('x' ~ a ~ 'ß')|upper }}", "X« É,B »SS"},
        {"{{ d|tojson }}", "{\"«k»\": [\"«<\\n\\\">»\", 1]}"},
        {"{{ {'x': a}|tojson(ensure_ascii=true) }}", "{\"x\": \"« \\u00e9,b »\"}"},
        {"{{ d }}", "{'«k»': ['«<\\n\">»', 1]}"},
        {"{% for k in d %}{{ k }}{{ 'k' }}{% endfor %}", "«k»k"},
        {"{% macro f(x) %}[{{ x }}]{% endmacro %}{{ f(a)|trim }}{{ f('a') }}", "[« é,b »][a]"},
        {"{% set x %}<{{ a }}>{% endset %}{{ x[1:] * 2 }}", "« é,b »>« é,b »>"},
        {"{{ '<%.2s>' % a }}{{ '<{:>6}>'.format(a) }}", "<« é»>< « é,b »>"},
        {"{{ d.k[0]|e }}{{ '<'|e }}", "«&lt;\n&#34;&gt;»&lt;"},
        {"{{ (d.k[0] + '\nx')|indent(1) }}", "«<\n» «\">»\n x"},
        {"{{ strftime_now('%y' + a) }}", "26« é,b »"},
    };
    json_t *variables = json_pack("{s:s,s:{s:[s,i]}}", "a", " é,b ", "d", "k", "<\n\">", 1);
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        jinja_output out;
        buffer shown = {0};
        size_t at = 0;
        ASSERT_OK(render(&out, CASES[i][0], variables, &error));
        for (size_t r = 0; r < out.untrusted_count; at = out.untrusted[r++].end) {
            const jinja_range range = out.untrusted[r];
            assert_true(buffer_printf(&shown, "%.*s«%.*s»", (int)(range.start - at), out.text + at,
                                      (int)(range.end - range.start), out.text + range.start));
        }
        assert_true(buffer_append(&shown, out.text + at, out.size - at));
        assert_string_equal(shown.data, CASES[i][1]);
        buffer_free(&shown);
        jinja_output_free(&out);
    }
    json_decref(variables);
}

TEST(trusted_variables_are_unmarked_and_lose_to_untrusted_ones) {
    const char source[] = "{{ a }}{{ b }}";
    json_t *trusted = json_pack("{s:s,s:s}", "a", "<s>", "b", "lost");
    json_t *untrusted = json_pack("{s:s}", "b", "won");
    const jinja_input input = {.trusted = trusted, .untrusted = untrusted};
    jinja_template *template = NULL;
    jinja_output out;
    ASSERT_OK(jinja_compile(&template, source, strlen(source), "t", &error));
    ASSERT_OK(jinja_render(&out, template, &input, &error));
    assert_string_equal(out.text, "<s>won");
    assert_int_equal(out.untrusted_count, 1);
    assert_int_equal(out.untrusted[0].start, 3);
    jinja_output_free(&out);
    jinja_free(template);
    json_decref(trusted);
    json_decref(untrusted);
}

TEST(a_bom_and_crlf_give_the_clean_result) {
    jinja_output out;
    ASSERT_OK(render(&out, "\xEF\xBB\xBF{% if 1 %}\r\na\r\n{% endif %}\r\nb\r\n", NULL, &error));
    assert_string_equal(out.text, "a\nb");
    jinja_output_free(&out);
}

TEST(a_failure_names_line_and_cause) {
    check_failure("\n\n{{ raise_exception('no') }}", TL_ERR_ARGUMENT, "t.jinja:3: no");
    check_failure("{# \n #}{{ a.b }}", TL_ERR_ARGUMENT, "t.jinja:2: 'a' is undefined");
    check_failure("{{ 'a'.encode() }}", TL_ERR_ARGUMENT, "'encode' is not a known");
    check_failure("{{ [].append(1) }}", TL_ERR_ARGUMENT, "'append' would change");
    check_failure("\n{{ 1|odd }}", TL_ERR_UNSUPPORTED, "t.jinja:2: unknown filter 'odd'");
    check_failure("{{ 1 if 1 is big else 2 }}", TL_ERR_UNSUPPORTED, "unknown test 'big'");
    check_failure("{% include 'a' %}", TL_ERR_UNSUPPORTED, "statement 'include'");
    check_failure("{% if 1 %}\n{% endfor %}", TL_ERR_FORMAT, ":2: expected 'endif', not 'endfor'");
    check_failure("a\n\xFF", TL_ERR_FORMAT, "t.jinja:2: the template is not valid UTF-8");
}

TEST(runaway_templates_are_refused) {
    static const char *const CASES[][2] = {
        {"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nested more than 1000"},
        {"{% set n = namespace() %}{% set n.n = n %}{{ n }}", "nested more than 1000"},
        {"{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "steps"},
        {"{% for a in range(99999) %}{{ 'a' * 99999 }}{% endfor %}", "MiB of memory"},
        {"{{ 'a' * 10 ** 12 }}", "longer than 256 MiB"},
        {"{{ range(100001) }}", "more than 100000 items"},
        {"{{ 2 ** 64 }}", "more than 64 bits"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        check_failure(CASES[i][0], TL_ERR_UNSUPPORTED, CASES[i][1]);
    }
}

TEST(deep_or_long_sources_are_refused) {
    static const char *const CASES[][3] = {
        {"{{ ", "(", "nested more than 100 deep"},
        {"{{ ", "not ", "nested more than 100 deep"},
        {"{{ ", "- ", "nested more than 100 deep"},
        {"{{ ", "a is b[", "nested more than 100 deep"},
        {"", "{%if 1%}", "nested more than 100 deep"},
        {"", "a line of some text\n", "longer than 1 MiB"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        buffer source = {0};
        append_times(&source, CASES[i][0], 1);
        append_times(&source, CASES[i][1], 60000);
        check_failure(source.data, TL_ERR_UNSUPPORTED, CASES[i][2]);
        buffer_free(&source);
    }
}

// Copying at each turn would take 5 GB, far over the limit on memory.
TEST(a_long_conversation_is_gathered_without_copying) {
    enum { MESSAGES = 10000, LENGTH = 100 };
    const char *source =
        "{% set ns = namespace(after='', before='', block='', all=[]) %}{% for m in messages %}"
        "{% set ns.after = ns.after + m + '.' %}{% set ns.before = m ~ '.' ~ ns.before %}"
        "{% set ns.block %}{{ ns.block }}{{ m }}.{% endset %}{% set ns.all = ns.all + [m ~ '.'] %}"
        "{% set rest = messages[loop.index:][::-1] %}{% endfor %}"
        "{{ ns.after if ns.after == ns.before == ns.block == ns.all|join }}";
    buffer text = {0};
    append_times(&text, "x", LENGTH);
    json_t *messages = json_array();
    for (int i = 0; i < MESSAGES; i++) {
        json_array_append_new(messages, json_string(text.data));
    }
    json_t *variables = json_pack("{s:o}", "messages", messages);
    jinja_output out;
    ASSERT_OK(render(&out, source, variables, &error));
    assert_int_equal(out.size, MESSAGES * (LENGTH + 1));
    assert_int_equal(out.untrusted_count, MESSAGES);
    jinja_output_free(&out);
    json_decref(variables);
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snippets_render_as_in_transformers),
        cmocka_unit_test(bytes_from_untrusted_strings_are_reported),
        cmocka_unit_test(trusted_variables_are_unmarked_and_lose_to_untrusted_ones),
        cmocka_unit_test(a_bom_and_crlf_give_the_clean_result),
        cmocka_unit_test(a_failure_names_line_and_cause),
        cmocka_unit_test(runaway_templates_are_refused),
        cmocka_unit_test(deep_or_long_sources_are_refused),
        cmocka_unit_test(a_long_conversation_is_gathered_without_copying),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
