// Which tokens of a line are learnt, and how examples are split and packed.
#include "base/buffer.h"
#include "base/file.h"
#include "base/sizes.h"
#include "decode/turn.h"
#include "train/dataset.h"
#include "train/training.h"

#define PLAIN                                                                       \
    "{% for m in messages %}{{ m.role }}:{{ m.content + eos_token }}\n{% endfor %}" \
    "{{ 'assistant:' if add_generation_prompt }}"
#define DROPS_THINKING                                                                             \
    "{% for m in messages %}{{ m.role }}:{{ m.content if loop.last else m.content.split('|')[-1] " \
    "}}"                                                                                           \
    "{{ eos_token }}{% endfor %}{{ 'assistant:' if add_generation_prompt }}"
#define SAYS(role, content) "{\"role\": \"" role "\", \"content\": \"" content "\"}"
#define TURN(question, answer) SAYS("user", question) "," SAYS("assistant", answer)
#define END "<|endoftext|>"
#define SHOWS_TOOLS                                                                           \
    "{{ tools | tojson if tools }}{% for m in messages %}{{ m.role }}:{{ m.content or '' }}"  \
    "{% for c in m.tool_calls %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}" \
    "{{ eos_token }}{% endfor %}{{ 'assistant:' if add_generation_prompt }}"
#define CALLS_F                                                                 \
    "{\"role\": \"assistant\", \"tool_calls\": [{\"id\": \"1\", \"function\": " \
    "{\"name\": \"f\", \"arguments\": \"{\\\"x\\\": 1}\"}}]}"
#define WITH_F(messages) "{\"tools\": [{\"name\": \"f\"}], \"messages\": [" messages "]}"

static tl_model *load_with_template(const char *text) {
    const char *const names[] = {"config.json", "model.safetensors", "tokenizer.json",
                                 "tokenizer_config.json"};
    char path[512];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        mapped_file file;
        snprintf(path, sizeof path, FIXTURES "/models/llama/%s", names[i]);
        ASSERT_OK(file_map(&file, path, &error));
        snprintf(path, sizeof path, "model/%s", names[i]);
        scratch_file(path, file.data, file.size);
        file_unmap(&file);
    }
    scratch_file("model/chat_template.jinja", text, strlen(text));
    tl_model *model = NULL;
    ASSERT_OK(tl_model_load(&model, scratch_path("model"), NULL, &error));
    return model;
}

static void append_token(buffer *out, const tl_model *model, tl_token token) {
    size_t size = 0;
    const char *bytes = tl_tokenizer_token_bytes(model->tokenizer, token, &size);
    assert_true(buffer_append(out, bytes, size));
}

// `expected` has what is learnt in brackets, and a semicolon after each example.
static void check_line(const char *template, const char *line, const char *expected) {
    tl_model *model = load_with_template(template);
    example_list list = {0};
    ASSERT_OK(examples_read(&list, model, scratch_file("line", line, strlen(line)), &error));
    buffer text = {0};
    for (const example *item = list.items; item < list.items + list.count; item++) {
        const example_row *rows = list.rows + item->first_row;
        append_token(&text, model, rows[0].token);
        for (size_t i = 0; i < item->length; i++) {
            const bool learnt = rows[i].target != TL_NO_LABEL;
            const bool was_learnt = i > 0 && rows[i - 1].target != TL_NO_LABEL;
            buffer_append_text(&text, learnt == was_learnt ? "" : learnt ? "[" : "]");
            append_token(&text, model, learnt ? rows[i].target : rows[i + 1].token);
            assert_true(!learnt || i + 1 == item->length || rows[i].target == rows[i + 1].token);
        }
        buffer_append_text(&text, "];");
    }
    assert_string_equal(text.data, expected);
    buffer_free(&text);
    examples_free(&list);
    tl_model_free(model);
}

TEST(a_text_or_a_completion_is_learnt_with_one_end_token) {
    check_line(PLAIN, "{\"text\": \"A loom\"}", "A[ loom" END "];");
    check_line(PLAIN, "{\"text\": \"A loom" END "\", \"prompt\": null}", "A[ loom" END "];");
    check_line(PLAIN, "{\"text\": \"\"}\n{\"prompt\": \"Q:\", \"completion\": \" wool\"}",
               "Q:[ wool" END "];");
}

TEST(a_token_across_the_end_of_the_prompt_is_the_answers) {
    check_line(PLAIN, "{\"prompt\": \"Q: \", \"completion\": \"the\"}", "Q:[ the" END "];");
}

TEST(each_answer_of_a_conversation_is_learnt_up_to_its_end_token) {
    check_line(PLAIN,
               "{\"messages\": [" TURN("a", "b") "," TURN("c", "d") "," SAYS("user", "e") "]}",
               "user:a" END "\nassistant:[b" END "]\nuser:c" END "\nassistant:[d" END "];");
}

TEST(answers_within_a_prompt_of_messages_are_only_read) {
    check_line(PLAIN, "{\"prompt\": [" TURN("a", "b") "], \"completion\": [" TURN("c", "d") "]}",
               "user:a" END "\nassistant:b" END "\nuser:c" END "\nassistant:[d" END "];");
}

TEST(an_answer_with_a_weight_of_zero_is_only_read) {
    check_line(PLAIN,
               "{\"messages\": [" SAYS("user", "a") ", {\"role\": \"assistant\", \"weight\": 0, "
               "\"content\": \"b\"}," TURN("c", "d") "]}",
               "user:a" END "\nassistant:b" END "\nuser:c" END "\nassistant:[d" END "];");
}

TEST(an_answer_that_the_template_later_rewrites_is_an_example_of_its_own) {
    check_line(DROPS_THINKING, "{\"messages\": [" TURN("a", "x|b") "," TURN("c", "y|d") "]}",
               "user:a" END "assistant:[x|b" END
               "];"
               "user:a" END "assistant:b" END "user:c" END "assistant:[y|d" END "];");
}

TEST(every_target_is_in_one_block_of_one_split) {
    buffer lines = {0};
    for (int i = 0; i < 40; i++) {
        buffer_printf(&lines, "{\"prompt\": \"%0*d\", \"completion\": \"%0*d\"}\n", 1 + i, 0, 3, i);
    }
    tl_model *model = load_tiny("llama", NULL);
    tl_train_options options = TL_TRAIN_DEFAULTS;
    options.context = 16;
    options.eval_ratio = 0.25;
    dataset data;
    ASSERT_OK(dataset_open(&data, model, scratch_file("lines", lines.data, lines.size), &options,
                           &error));
    const split *const splits[] = {&data.learnt, &data.held_out};
    uint64_t lines_seen = 0;
    for (size_t i = 0; i < 2; i++) {
        int targets = 0;
        for (size_t index = 0; index < splits[i]->blocks.block_count; index++) {
            const batch *block = dataset_block(&data, splits[i], index);
            assert_in_range(block->count, 0, 16);
            targets += block->target_count;
        }
        assert_int_equal(targets, 4 * (i == 0 ? 30 : 10));
        for (size_t item = 0; item < splits[i]->count; item++) {
            lines_seen |= (uint64_t)1 << (splits[i]->items[item].line - 1);
        }
    }
    assert_int_equal(lines_seen, ((uint64_t)1 << 40) - 1);
    assert_int_equal(data.cut_count, 27);
    dataset_free(&data);
    buffer_free(&lines);
    tl_model_free(model);
}

// Appends the prompt that an engine makes of the conversation.
static void append_prompt(buffer *out, const char *template, const char *conversation) {
    tl_model *model = load_with_template(template);
    turn next = {0};
    ASSERT_OK(turn_start(&next, model, conversation, strlen(conversation), NULL, &error));
    for (size_t i = 0; i < next.count; i++) {
        append_token(out, model, next.tokens[i]);
    }
    turn_free(&next);
    tl_model_free(model);
}

TEST(a_call_is_learnt_as_an_engine_asks_for_it_under_a_template_without_tools) {
    buffer expected = {0};
    append_prompt(&expected, PLAIN, WITH_F(SAYS("user", "a")));
    buffer_append_text(&expected, "[{\"tool\": \"f\", \"arguments\": {\"x\": 1}}" END "];");
    append_prompt(&expected, PLAIN, WITH_F(SAYS("user", "a") "," CALLS_F "," SAYS("tool", "2")));
    buffer_append_text(&expected, "[b" END "];");
    check_line(
        PLAIN,
        WITH_F(SAYS("user", "a") "," CALLS_F "," SAYS("tool", "2") "," SAYS("assistant", "b")),
        expected.data);
    buffer_free(&expected);
}

TEST(a_template_with_tools_shows_them_as_it_does_to_an_engine) {
    buffer expected = {0};
    append_prompt(&expected, SHOWS_TOOLS, WITH_F(SAYS("user", "a")));
    buffer_append_text(
        &expected, "[<tool_call>{\"name\": \"f\", \"arguments\": {\"x\": 1}}</tool_call>" END "];");
    check_line(SHOWS_TOOLS, WITH_F(SAYS("user", "a") "," CALLS_F), expected.data);
    buffer_free(&expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_or_a_completion_is_learnt_with_one_end_token),
        cmocka_unit_test(a_token_across_the_end_of_the_prompt_is_the_answers),
        cmocka_unit_test(each_answer_of_a_conversation_is_learnt_up_to_its_end_token),
        cmocka_unit_test(answers_within_a_prompt_of_messages_are_only_read),
        cmocka_unit_test(an_answer_with_a_weight_of_zero_is_only_read),
        cmocka_unit_test(an_answer_that_the_template_later_rewrites_is_an_example_of_its_own),
        cmocka_unit_test(every_target_is_in_one_block_of_one_split),
        cmocka_unit_test(a_call_is_learnt_as_an_engine_asks_for_it_under_a_template_without_tools),
        cmocka_unit_test(a_template_with_tools_shows_them_as_it_does_to_an_engine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
