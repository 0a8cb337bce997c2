// The text that a reader gets, step by step, from a model that is made to say given tokens.
#include "decode/harness.h"

// SentencePiece style: it adds BOS, marks spaces, and spells other characters in bytes.
static const char PIECES[] =
    "{\"added_tokens\": [{\"id\": 0, \"content\": \"<s>\", \"special\": true, "
    "  \"normalized\": false}],"
    "\"normalizer\": {\"type\": \"Sequence\", \"normalizers\": ["
    "  {\"type\": \"Prepend\", \"prepend\": \"▁\"},"
    "  {\"type\": \"Replace\", \"pattern\": {\"String\": \" \"}, \"content\": \"▁\"}]},"
    "\"post_processor\": {\"type\": \"TemplateProcessing\","
    "  \"single\": [{\"SpecialToken\": {\"id\": \"<s>\"}}, {\"Sequence\": {\"id\": \"A\"}}],"
    "  \"special_tokens\": {\"<s>\": {\"id\": \"<s>\", \"ids\": [0], \"tokens\": [\"<s>\"]}}},"
    "\"decoder\": {\"type\": \"Sequence\", \"decoders\": ["
    "  {\"type\": \"Replace\", \"pattern\": {\"String\": \"▁\"}, \"content\": \" \"},"
    "  {\"type\": \"ByteFallback\"}, {\"type\": \"Fuse\"},"
    "  {\"type\": \"Strip\", \"content\": \" \", \"start\": 1, \"stop\": 0}]},"
    "\"model\": {\"type\": \"BPE\", \"byte_fallback\": true, \"merges\": [], \"vocab\": {"
    "  \"<s>\": 0, \"▁red\": 1, \"▁green\": 2, \"▁blue\": 3, \"<0xF0>\": 4, \"<0x9F>\": 5,"
    "  \"<0xA7>\": 6, \"<0xB5>\": 7, \"▁\": 8, \"a\": 9}}}";

enum { END, RED, GREEN, BLUE, SPOOL };  // the bytes of 🧵 are SPOOL to SPOOL + 3

static rig open_with_pieces(void) {
    rig self = rig_open("llama", "{}");
    tl_tokenizer_free(self.model->tokenizer);
    const char *path = scratch_file("tokenizer.json", PIECES, strlen(PIECES));
    ASSERT_OK(tl_tokenizer_load(&self.model->tokenizer, path, NULL, &error));
    return self;
}

// The request has one overwhelming bias, which `say` moves to the token of each step.
static tl_request *start(rig self, const char *prompt, const char *fields) {
    char json[256];
    snprintf(json, sizeof json, "{\"logit_bias\": {\"0\": 100}, %s}", fields);
    return submit(self, prompt, json);
}

static void say(rig self, tl_request *request, tl_token token, const char *expected) {
    request->chooser.biases[0].token = token;
    tl_engine_step(self.engine);
    size_t size = 0;
    assert_string_equal(tl_request_read(request, &size), expected);
    assert_int_equal(size, strlen(expected));
}

static void end(rig self, tl_request *request, tl_finish_reason reason, const char *text) {
    assert_int_equal(tl_request_finish_reason(request), reason);
    assert_string_equal(tl_request_read(request, NULL), "");
    assert_string_equal(tl_request_text(request, NULL), text);
    tl_request_free(request);
    rig_close(self);
}

TEST(spaces_survive_a_token_at_a_time) {
    rig self = open_with_pieces();
    tl_request *request = start(self, "a", "\"max_tokens\": 3");
    say(self, request, RED, " red");
    say(self, request, GREEN, " green");
    say(self, request, BLUE, " blue");
    end(self, request, TL_FINISH_LENGTH, " red green blue");
}

TEST(text_that_follows_only_bos_starts_without_a_space) {
    rig self = open_with_pieces();
    tl_request *request = start(self, "", "\"max_tokens\": 2");
    say(self, request, RED, "red");
    say(self, request, GREEN, " green");
    end(self, request, TL_FINISH_LENGTH, "red green");
}

TEST(a_character_of_several_tokens_is_sent_once_and_whole) {
    rig self = open_with_pieces();
    tl_request *request = start(self, "a", "\"max_tokens\": 5");
    for (int i = 0; i < 4; i++) {
        say(self, request, SPOOL + i, i < 3 ? "" : "🧵");
    }
    say(self, request, SPOOL, "\xEF\xBF\xBD");  // cut off by the limit
    end(self, request, TL_FINISH_LENGTH, "🧵\xEF\xBF\xBD");
}

TEST(a_stop_string_across_tokens_is_never_sent) {
    rig self = open_with_pieces();
    tl_request *request = start(self, "a", "\"stop\": [\"zzz\", \"green bl\"]");
    say(self, request, GREEN, " ");
    say(self, request, RED, "green red");
    say(self, request, GREEN, " ");
    say(self, request, BLUE, "");
    end(self, request, TL_FINISH_STOP, " green red ");
}

TEST(held_text_is_sent_when_an_end_token_comes) {
    rig self = open_with_pieces();
    tl_request *request = start(self, "a", "\"stop\": \"red!\"");
    say(self, request, RED, " ");
    say(self, request, END, "red");
    end(self, request, TL_FINISH_STOP, " red");
}

TEST(bos_comes_once_whether_or_not_the_prompt_spells_it) {
    rig self = open_with_pieces();
    static const char *const PROMPTS[] = {"a", "<s>a"};
    static const tl_token EXPECTED[] = {0, 8, 9};
    for (size_t i = 0; i < COUNT_OF(PROMPTS); i++) {
        tl_request *request = submit(self, PROMPTS[i], "{}");
        assert_int_equal(request->prompt_count, COUNT_OF(EXPECTED));
        assert_memory_equal(request->tokens, EXPECTED, sizeof EXPECTED);
        tl_request_free(request);
    }
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spaces_survive_a_token_at_a_time),
        cmocka_unit_test(text_that_follows_only_bos_starts_without_a_space),
        cmocka_unit_test(a_character_of_several_tokens_is_sent_once_and_whole),
        cmocka_unit_test(a_stop_string_across_tokens_is_never_sent),
        cmocka_unit_test(held_text_is_sent_when_an_end_token_comes),
        cmocka_unit_test(bos_comes_once_whether_or_not_the_prompt_spells_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
