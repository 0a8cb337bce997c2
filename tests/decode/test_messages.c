// Requests from messages, and the options that shape their prompts.
#include "decode/harness.h"

#define TEMPLATE                                                                              \
    "\"chat_template\": \"{% for m in messages %}{{ m.role }}:{{ m.content }}{{ eos_token }}" \
    "{% endfor %}{{ mood }}{{ '>' if add_generation_prompt }}\""
#define USER "{\"role\": \"user\", \"content\": \"hi\"}"

static tl_status try_messages(tl_request **out, rig self, const char *conversation,
                              const char *json, tl_error *error) {
    tl_options *options = options_from(json);
    const tl_status status = tl_request_from_messages(out, self.engine, conversation,
                                                      strlen(conversation), options, error);
    tl_options_free(options);
    return status;
}

static void assert_prompt(const char *conversation, const char *json, const char *text) {
    rig self = rig_open("llama", "{}");
    tl_request *got = NULL;
    ASSERT_OK(try_messages(&got, self, conversation, json, &error));
    tl_request *expected = submit(self, text, "{}");
    assert_int_equal(got->count, expected->count);
    assert_memory_equal(got->tokens, expected->tokens, got->count * sizeof(tl_token));
    tl_request_free(got);
    tl_request_free(expected);
    rig_close(self);
}

TEST(the_prompt_asks_for_an_answer_unless_told_not_to) {
    assert_prompt("[" USER "]", "{" TEMPLATE "}", "user:hi<|endoftext|>>");
    assert_prompt("{\"messages\": [" USER "], \"add_generation_prompt\": false}", "{" TEMPLATE "}",
                  "user:hi<|endoftext|>");
}

TEST(the_conversation_outranks_system_and_kwargs) {
    static const char options[] =
        "{" TEMPLATE ", \"system\": \"a\", \"chat_template_kwargs\": {\"mood\": \"calm\"}}";
    assert_prompt("[" USER "]", options, "system:a<|endoftext|>user:hi<|endoftext|>calm>");
    assert_prompt(
        "{\"messages\": [{\"role\": \"system\", \"content\": \"b\"}], \"mood\": \"wild\"}", options,
        "system:b<|endoftext|>wild>");
}

TEST(what_cannot_apply_is_refused) {
    rig self = rig_open("llama", "{}");
    tl_request *request = NULL;
    ASSERT_FAILS(try_messages(&request, self, "[" USER "]", "{}", &error), TL_ERR_UNSUPPORTED,
                 "no chat template");
    ASSERT_FAILS(try_messages(&request, self, "[]", "{" TEMPLATE "}", &error), TL_ERR_FORMAT,
                 "at least one message");
    ASSERT_FAILS(try_messages(&request, self, "[" USER "]", "{\"chat_template\": \"{{\"}", &error),
                 TL_ERR_FORMAT, "chat_template:1: ");
    ASSERT_FAILS(try_messages(&request, self, "[" USER "]",
                              "{\"chat_template_kwargs\": {\"messages\": []}}", &error),
                 TL_ERR_ARGUMENT, "cannot hold");
    ASSERT_FAILS(try_submit(&request, self, "hi", "{\"system\": \"a\"}", &error), TL_ERR_ARGUMENT,
                 "system applies to messages");
    assert_null(request);
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_prompt_asks_for_an_answer_unless_told_not_to),
        cmocka_unit_test(the_conversation_outranks_system_and_kwargs),
        cmocka_unit_test(what_cannot_apply_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
