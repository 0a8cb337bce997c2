// Generation settings, notes, and the description of a model.
#include "model/variants.h"

static const char *with_generation(const char *config, const char *generation) {
    const char *folder = folder_variant("llama", config);
    save_json(parse_changes(generation), "variant/generation_config.json");
    return folder;
}

static void assert_sampling(const char *path, double temperature, int top_k, double top_p,
                            double penalty) {
    tl_model *model = loaded(path);
    const generation_settings *settings = &model->generation;
    assert_true(settings->temperature == temperature && settings->top_p == top_p);
    assert_true(settings->top_k == top_k && settings->repetition_penalty == penalty);
    assert_null(tl_model_note(model, 0));
    tl_model_free(model);
}

TEST(without_do_sample_only_the_penalty_applies) {
    assert_sampling(with_generation("", "'temperature':0.7,'top_k':9,'repetition_penalty':1.1"), 0,
                    0, 1, 1.1);
}

TEST(do_sample_brings_the_defaults_of_transformers) {
    assert_sampling(with_generation("", "'do_sample':true"), 1, 50, 1, 1);
    assert_sampling(with_generation("", "'do_sample':true,'top_k':null,'top_p':0.9"), 1, 0, 0.9, 1);
}

TEST(config_json_gives_the_settings_only_where_there_is_no_generation_config) {
    assert_sampling(folder_variant("llama", "'do_sample':true,'temperature':0.5"), 0.5, 50, 1, 1);
    assert_sampling(with_generation("'do_sample':true,'temperature':0.5", ""), 0, 0, 1, 1);
}

TEST(gguf_settings_are_the_decimals_that_were_saved) {
    assert_sampling(fixture("llama", ".gguf").text, 0, 0, 1, 1);
    assert_sampling(gguf_variant("llama", "'general.sampling.top_k':20"), 1, 20, 1, 1);
    assert_sampling(gguf_variant("llama",
                                 "'general.sampling.temp':0.6,'general.sampling.top_p':0.95,"
                                 "'general.sampling.penalty_repeat':1.05"),
                    0.6, 0, 0.95, 1.05);
}

static void assert_tokens(const char *path, tl_token start) {
    static const tl_token expected[] = {3, 4, 5};
    tl_model *model = loaded(path);
    assert_int_equal(model->generation.end_token_count, 3);
    assert_memory_equal(model->generation.end_tokens, expected, sizeof expected);
    assert_int_equal(model->generation.start_token, start);
    tl_model_free(model);
}

TEST(end_tokens_are_the_union_of_all_that_are_declared) {
    assert_tokens(with_generation("'eos_token_id':3", "'eos_token_id':[4,3,5],'bos_token_id':7"),
                  7);
    assert_tokens(folder_variant("llama", "'eos_token_id':[3,-1,4,5],'bos_token_id':null"), -1);
    assert_tokens(gguf_variant("llama",
                               "'tokenizer.ggml.eos_token_id':3,'tokenizer.ggml.eot_token_id':4,"
                               "'tokenizer.ggml.eom_token_id':5"),
                  0);
}

TEST(a_gguf_chat_model_also_ends_at_control_tokens_of_known_spelling) {
    tl_model *model = loaded(
        gguf_variant("llama", "'tokenizer.ggml.eos_token_id':3,'tokenizer.chat_template':'a'"));
    static const tl_token expected[] = {3, 0};  // 0 is <|endoftext|>
    assert_int_equal(model->generation.end_token_count, 2);
    assert_memory_equal(model->generation.end_tokens, expected, sizeof expected);
    tl_model_free(model);
}

TEST(settings_that_are_not_applied_become_notes) {
    tl_model *model = loaded(with_generation(
        "", "'eos_token_id':999,'num_beams':4,'typical_p':1.0,'suppress_tokens':[1,2]"));
    assert_non_null(strstr(tl_model_note(model, 0), "eos_token_id = 999 names a token beyond"));
    assert_non_null(strstr(tl_model_note(model, 1), "num_beams = 4 is not applied"));
    assert_non_null(strstr(tl_model_note(model, 2), "suppress_tokens = [1, 2] is not applied"));
    assert_null(tl_model_note(model, 3));
    tl_model_free(model);
    model = loaded(gguf_variant("llama", "'general.sampling.mirostat':2"));
    assert_non_null(strstr(tl_model_note(model, 0), "general.sampling.mirostat = 2"));
    tl_model_free(model);
}

// The tiny GPT-2 has width 64, 2 layers, 331 tokens and 384 positions, all in f16.
enum {
    GPT2_MATRICES = 331 * 64 + 2 * 12 * 64 * 64,
    GPT2_VECTORS = 2 * 64 + 2 * 13 * 64,
    GPT2_PARAMETERS = GPT2_MATRICES + GPT2_VECTORS + 384 * 64,
};

TEST(a_token_reads_every_weight_but_the_other_positions) {
    tl_model *model = loaded(fixture("gpt2", "").text);
    assert_int_equal(tl_model_bytes_per_token(model), 2 * (GPT2_MATRICES + 64) + 4 * GPT2_VECTORS);
    tl_model_free(model);
}

TEST(the_description_gives_geometry_sizes_and_tensors) {
    char *text = NULL;
    ASSERT_OK(tl_model_describe(&text, fixture("gpt2", "").text, NULL, &error));
    json_t *actual = json_loads(text, 0, NULL);
    tl_free(text);
    json_t *tensors = json_object_get(actual, "tensors");
    assert_int_equal(json_array_size(tensors), 28);
    json_t *first =
        parse_changes("'name':'transformer.h.0.attn.c_attn.weight','type':'f16','shape':[64,192]");
    assert_true(json_equal(json_array_get(tensors, 1), first));
    json_object_del(actual, "tensors");
    json_object_del(actual, "kv_cache");
    char fields[1024];
    snprintf(fields, sizeof fields,
             "'format':'safetensors','architecture':'gpt2','layers':2,'width':64,'mlp_width':256,"
             "'heads':2,'kv_heads':2,'head_size':32,'vocabulary_size':331,'context':384,"
             "'parameters':%d,'weight_bytes':%d,'tied_output':true,'notes':[],"
             "'chat_template':false,"
             "'weight_types':[{'type':'f16','tensors':28,'bytes':%d}],"
             "'generation':{'temperature':0.0,'top_k':0,'top_p':1.0,'min_p':0.0,"
             "'repetition_penalty':1.0,'start_token':0,'end_tokens':[0]}",
             GPT2_PARAMETERS, 2 * GPT2_PARAMETERS, 2 * GPT2_PARAMETERS);
    json_t *expected = parse_changes(fields);
    assert_true(json_equal(actual, expected));
    json_decref(expected);
    json_decref(first);
    json_decref(actual);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_do_sample_only_the_penalty_applies),
        cmocka_unit_test(do_sample_brings_the_defaults_of_transformers),
        cmocka_unit_test(config_json_gives_the_settings_only_where_there_is_no_generation_config),
        cmocka_unit_test(gguf_settings_are_the_decimals_that_were_saved),
        cmocka_unit_test(end_tokens_are_the_union_of_all_that_are_declared),
        cmocka_unit_test(a_gguf_chat_model_also_ends_at_control_tokens_of_known_spelling),
        cmocka_unit_test(settings_that_are_not_applied_become_notes),
        cmocka_unit_test(a_token_reads_every_weight_but_the_other_positions),
        cmocka_unit_test(the_description_gives_geometry_sizes_and_tensors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
