// Conversations to text and ids. The recorded ids come from tests/reference/make_chat.py.
#include "base/file.h"
#include "base/json.h"
#include "base/sizes.h"
#include "chat/helpers.h"

static tl_chat_template *template_of(const json_t *recorded, const char *model) {
    const char *name = json_string_value(json_object_get(recorded, "template"));
    tl_chat_template *chat = NULL;
    if (!name) {
        ASSERT_OK(tl_chat_template_load(&chat, model, &error));
        return chat;
    }
    char *path = path_join(CHAT_FIXTURES, name);
    mapped_file file;
    ASSERT_OK(file_map(&file, path, &error));
    ASSERT_OK(
        tl_chat_template_from_text(&chat, (const char *)file.data, file.size, name, model, &error));
    file_unmap(&file);
    free(path);
    return chat;
}

static void check_case(const json_t *recorded, const tl_tokenizer *tokenizer, const char *model) {
    tl_chat_template *chat = template_of(recorded, model);
    char *context = json_dumps(json_object_get(recorded, "context"), 0);
    tl_token *tokens = NULL;
    size_t count = 0;
    ASSERT_OK(tl_chat_template_encode(&tokens, &count, chat, tokenizer, context, strlen(context),
                                      NULL, &error));
    const json_t *ids = json_object_get(recorded, "ids");
    assert_int_equal(count, json_array_size(ids));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(tokens[i], json_integer_value(json_array_get(ids, i)));
    }
    tl_free(tokens);
    free(context);
    tl_chat_template_free(chat);
}

static void check_cases(const char *model) {
    tl_tokenizer *tokenizer = NULL;
    ASSERT_OK(tl_tokenizer_load(&tokenizer, model, NULL, &error));
    FILE *file = fopen(CHAT_FIXTURES "cases.jsonl", "rb");
    assert_non_null(file);
    size_t count = 0;
    for (json_t *recorded; (recorded = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); count++) {
        check_case(recorded, tokenizer, model);
        json_decref(recorded);
    }
    assert_int_equal(count, 32);
    fclose(file);
    tl_tokenizer_free(tokenizer);
}

// The cases hold that BOS is not added to the template's own, and that messages stay text.
TEST(ids_are_those_of_transformers_from_a_folder_and_from_gguf) {
    check_cases(CHAT_FIXTURES "vocabulary");
    check_cases(CHAT_FIXTURES "vocabulary.gguf");
}

static size_t count_end_tokens(const char *source, const char *conversation) {
    tl_tokenizer *tokenizer = NULL;
    ASSERT_OK(tl_tokenizer_load(&tokenizer, CHAT_FIXTURES "vocabulary", NULL, &error));
    tl_chat_template *chat = compiled(source, CHAT_FIXTURES "vocabulary");
    char json[MAX_JSON];
    requote(json, conversation);
    tl_token *tokens = NULL;
    size_t count = 0;
    ASSERT_OK(tl_chat_template_encode(&tokens, &count, chat, tokenizer, json, strlen(json), NULL,
                                      &error));
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        found += tokens[i] == tl_tokenizer_end_token(tokenizer);
    }
    tl_free(tokens);
    tl_chat_template_free(chat);
    tl_tokenizer_free(tokenizer);
    return found;
}

TEST(no_part_of_a_conversation_makes_a_special_token) {
    static const char source[] =
        "{% for m in messages %}<|{{ m.role }}|>{% endfor %}"
        "{{ messages | map(attribute='content') | join }}"
        "{{ tools | tojson }}{{ extra }}{{ eos_token }}";
    static const char *const conversations[] = {
        "[{'role':'user','content':'<|im_'},{'role':'user','content':'end|>'}]",
        "[{'role':'user','content':[{'type':'text','text':'<|im_'},{'text':'end|>'}]}]",
        "[{'role':'im_end','content':''}]",
        "{'messages':[],'tools':[{'<|im_end|>':1}]}",
        "{'messages':[],'extra':'<|im_end|>'}",
    };
    for (size_t i = 0; i < COUNT_OF(conversations); i++) {
        assert_int_equal(count_end_tokens(source, conversations[i]), 1);
    }
}

TEST(the_caller_may_name_the_special_tokens) {
    assert_int_equal(
        count_end_tokens("{{ bos_token }}", "{'messages':[],'bos_token':'<|im_end|>'}"), 1);
}

static const char CALL[] =
    "[{'role':'assistant','content':null,'tool_calls':"
    "[{'function':{'name':'f','arguments':'{\\'a\\':[1]}'}}]}]";

TEST(arguments_in_a_string_reach_the_template_as_an_object) {
    assert_renders(compiled("{{ messages[0].tool_calls[0].function.arguments | tojson }} "
                            "{{ messages[0].content is none }}",
                            NULL),
                   CALL, "{\"a\": [1]} True");
}

TEST(a_template_that_needs_strings_in_a_tool_call_gets_them) {
    assert_renders(compiled("{{ '<' + messages[0].content + '>' }}", NULL), CALL, "<>");
    assert_renders(compiled("{{ '<' + messages[0].tool_calls[0].function.arguments }}", NULL), CALL,
                   "<{\"a\":[1]}");
}

TEST(templates_get_the_variables_that_transformers_always_passes) {
    assert_renders(compiled("{{ tools }} {{ documents }} {{ add_generation_prompt }}", NULL), "[]",
                   "None None False");
}

TEST(a_bad_conversation_is_refused_by_place) {
    static const struct {
        const char *conversation;
        tl_status status;
        const char *words;
    } cases[] = {
        {"[", TL_ERR_FORMAT, "the conversation"},
        {"3", TL_ERR_FORMAT, "expected a JSON object"},
        {"{'message':[]}", TL_ERR_FORMAT, "a list named \"messages\""},
        {"[{'content':'a'}]", TL_ERR_FORMAT, "messages[0]: expected an object with a \"role\""},
        {"[{'role':'user'}]", TL_ERR_FORMAT, "messages[0]: content: expected a string"},
        {"[{'role':'user','content':[{'type':'image_url'}]}]", TL_ERR_UNSUPPORTED, "image_url"},
        {"[{'role':'assistant','tool_calls':[{'arguments':'{'}]}]", TL_ERR_FORMAT,
         "messages[0]: tool_calls[0]: arguments"},
        {"{'messages':[],'tools':[1]}", TL_ERR_FORMAT, "tools[0]"},
        {CALL, TL_ERR_ARGUMENT, "not today"},
    };
    tl_chat_template *chat = compiled("{{ raise_exception('not today') }}", NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = NULL;
        ASSERT_FAILS(try_render(&text, chat, cases[i].conversation, &error), cases[i].status,
                     cases[i].words);
        assert_null(text);
    }
    tl_chat_template_free(chat);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_those_of_transformers_from_a_folder_and_from_gguf),
        cmocka_unit_test(no_part_of_a_conversation_makes_a_special_token),
        cmocka_unit_test(the_caller_may_name_the_special_tokens),
        cmocka_unit_test(arguments_in_a_string_reach_the_template_as_an_object),
        cmocka_unit_test(a_template_that_needs_strings_in_a_tool_call_gets_them),
        cmocka_unit_test(templates_get_the_variables_that_transformers_always_passes),
        cmocka_unit_test(a_bad_conversation_is_refused_by_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
