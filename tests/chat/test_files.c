// Where a folder's chat template and special tokens come from.
#include "chat/helpers.h"

// Gives the folder's path.
static const char *save(const char *folder, const char *name, const char *contents) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    char json[MAX_JSON];
    scratch_file(path, requote(json, contents), strlen(contents));
    return scratch_path(folder);
}

static tl_chat_template *loaded(const char *path) {
    tl_chat_template *chat = NULL;
    ASSERT_OK(tl_chat_template_load(&chat, path, &error));
    return chat;
}

TEST(the_config_gives_a_template_and_tokens_in_either_form) {
    const char *path =
        save("string", "tokenizer_config.json",
             "\xEF\xBB\xBF{'chat_template':'{{bos_token}}{{eos_token}}{{pad_token}}',"
             "'bos_token':{'content':'B'},'eos_token':'E','pad_token':null}");
    assert_renders(loaded(path), "[]", "BE");
}

TEST(tools_choose_the_template_named_tool_use) {
    const char *path =
        save("list", "tokenizer_config.json",
             "{'chat_template':[{'name':'rag','template':'{% broken'},"
             "{'name':'tool_use','template':'T'},{'name':'default','template':'D'}]}");
    assert_renders(loaded(path), "{'messages':[],'tools':null}", "D");
    assert_renders(loaded(path), "{'messages':[],'tools':[{}]}", "T");
}

TEST(a_template_file_outranks_the_config_however_it_was_saved) {
    save("file", "tokenizer_config.json", "{'chat_template':'config'}");
    const char *path =
        save("file", "chat_template.jinja", "\xEF\xBB\xBF{% if 1 %}\r\nx\r\n{% endif %}\r\n");
    assert_renders(loaded(path), "[]", "x\n");
}

TEST(special_tokens_map_outranks_only_an_old_config) {
    const char *path = save("map", "special_tokens_map.json", "{'eos_token':'map'}");
    save("map", "tokenizer_config.json", "{'eos_token':'config'}");
    assert_renders(compiled("{{ eos_token }}", path), "[]", "map");
    save("map", "tokenizer_config.json", "{'eos_token':'config','added_tokens_decoder':{}}");
    assert_renders(compiled("{{ eos_token }}", path), "[]", "config");
}

TEST(special_tokens_map_adds_to_an_old_list_and_is_not_read_beside_a_new_config) {
    const char *shown = "{{ pad_token }}{{ additional_special_tokens | join }}";
    const char *path = save("lists", "special_tokens_map.json",
                            "{'pad_token':'P','additional_special_tokens':['b','c']}");
    save("lists", "tokenizer_config.json", "{'additional_special_tokens':['a','b']}");
    assert_renders(compiled(shown, path), "[]", "Pabc");
    save("lists", "tokenizer_config.json",
         "{'additional_special_tokens':['a'],'added_tokens_decoder':{}}");
    assert_renders(compiled(shown, path), "[]", "a");
}

static void assert_refused(const char *config, tl_status status, const char *words) {
    const char *path = save("bad", "tokenizer_config.json", config);
    tl_chat_template *chat = NULL;
    ASSERT_FAILS(tl_chat_template_load(&chat, path, &error), status, words);
    assert_null(chat);
}

TEST(a_missing_or_broken_template_is_named) {
    assert_refused("{'chat_template':null}", TL_ERR_UNSUPPORTED, "has no chat template");
    assert_refused("{'chat_template':3}", TL_ERR_FORMAT, "chat_template: expected a string");
    assert_refused("{'chat_template':'\\n{{ 1 + }}'}", TL_ERR_FORMAT, "json: chat_template:2: ");
    assert_refused("{'chat_template':'a','eos_token':2}", TL_ERR_FORMAT, "json: eos_token: ");
    assert_refused("{'chat_template':", TL_ERR_FORMAT, "tokenizer_config.json");
}

TEST(a_failed_download_is_not_taken_for_a_template) {
    static const char *const rows[][2] = {
        {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
        {"\n\n<!DOCTYPE html>\n<html>", "web page"},
        {"Entry not found", "server's error"},
        {"\xFF\xFE{", "UTF-16"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
        const char *path = save("foreign", "chat_template.jinja", rows[i][0]);
        tl_chat_template *chat = NULL;
        ASSERT_FAILS(tl_chat_template_load(&chat, path, &error), TL_ERR_FORMAT, rows[i][1]);
    }
}

TEST(one_file_of_a_folder_asks_for_the_folder) {
    tl_chat_template *chat = NULL;
    const char *path = CHAT_FIXTURES "vocabulary/tokenizer_config.json";
    ASSERT_FAILS(tl_chat_template_load(&chat, path, &error), TL_ERR_FORMAT, "give its folder");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_config_gives_a_template_and_tokens_in_either_form),
        cmocka_unit_test(tools_choose_the_template_named_tool_use),
        cmocka_unit_test(a_template_file_outranks_the_config_however_it_was_saved),
        cmocka_unit_test(special_tokens_map_outranks_only_an_old_config),
        cmocka_unit_test(
            special_tokens_map_adds_to_an_old_list_and_is_not_read_beside_a_new_config),
        cmocka_unit_test(a_missing_or_broken_template_is_named),
        cmocka_unit_test(a_failed_download_is_not_taken_for_a_template),
        cmocka_unit_test(one_file_of_a_folder_asks_for_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
