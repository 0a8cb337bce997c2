// A model that writes noise still gives whole calls. tests/cli/test_tools.py scripts what it wants.
#include "decode/harness.h"

#define SETTINGS                                                                             \
    "\"chat_template\": \"{# </think> #}{{ messages[-1].content[-4:] }}<think>\", "          \
    "\"temperature\": 2, \"tools\": [{\"name\": \"a\"}, {\"name\": \"ab\", \"parameters\": " \
    "{\"properties\": {\"x\": {\"type\": \"string\"}}, \"required\": [\"x\"]}}], \"stop\": \"}\""

static const char CONVERSATION[] = "[{\"role\": \"user\", \"content\": \"hi\"}]";

static json_t *answer(rig self, int limit, const char *more) {
    char json[1024];
    snprintf(json, sizeof json, "{" SETTINGS ", \"seed\": %d, \"max_tokens\": %d, %s}", limit,
             limit, more);
    tl_options *options = options_from(json);
    tl_request *request = NULL;
    ASSERT_OK(tl_request_from_messages(&request, self.engine, CONVERSATION, strlen(CONVERSATION),
                                       options, &error));
    tl_options_free(options);
    return finish(self, request);
}

static void assert_valid_call(const json_t *call) {
    const json_t *function = json_object_get(call, "function");
    json_t *arguments = json_loads(text_field(function, "arguments"), JSON_ALLOW_NUL, NULL);
    const bool takes_x = strcmp(text_field(function, "name"), "ab") == 0;
    assert_true(takes_x || strcmp(text_field(function, "name"), "a") == 0);
    assert_true(json_is_object(arguments));
    assert_int_equal(json_object_size(arguments), takes_x);
    assert_true(!takes_x || text_field(arguments, "x"));
    json_decref(arguments);
}

TEST(a_required_call_is_whole_at_every_limit_with_or_without_drafts) {
    rig self = rig_open("llama", "{}");
    for (int limit = 40; limit < 90; limit++) {
        json_t *result =
            answer(self, limit, "\"tool_choice\": \"required\", \"thinking_budget\": 9");
        json_t *undrafted =
            answer(self, limit,
                   "\"tool_choice\": \"required\", \"thinking_budget\": 9, \"draft\": \"none\"");
        assert_true(json_equal(result, undrafted));
        assert_true(list_size(result, "tool_calls") > 0);
        for (size_t i = 0; i < list_size(result, "tool_calls"); i++) {
            assert_valid_call(json_array_get(json_object_get(result, "tool_calls"), i));
        }
        json_decref(result);
        json_decref(undrafted);
    }
    rig_close(self);
}

TEST(endless_thinking_is_closed_for_a_call_or_the_document) {
    rig self = rig_open("llama", "{}");
    for (int limit = 16; limit < 90; limit++) {
        json_t *result = answer(self, limit, "\"schema\": {\"const\": [7]}");
        const json_t *call = json_array_get(json_object_get(result, "tool_calls"), 0);
        assert_string_equal(text_field(result, "text"), call ? "" : "[7]");
        if (call) {
            assert_valid_call(call);
        }
        json_decref(result);
    }
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_required_call_is_whole_at_every_limit_with_or_without_drafts),
        cmocka_unit_test(endless_thinking_is_closed_for_a_call_or_the_document),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
