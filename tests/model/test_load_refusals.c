// What the loader refuses, and what it then says.
#include <unistd.h>

#include "base/sizes.h"
#include "model/variants.h"

typedef struct refusal {
    const char *model;
    const char *changes;
    const char *words;
} refusal;

static void assert_refused(const char *path, tl_status status, const char *words) {
    tl_model *model = NULL;
    ASSERT_FAILS(model_load(&model, path, &AS_STORED, &error), status, words);
    assert_null(model);
    char *json = NULL;
    ASSERT_FAILS(tl_model_describe(&json, path, NULL, &error), status, words);
}

static void assert_all_refused(const char *(*variant)(const char *, const char *), tl_status status,
                               const refusal *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_refused(variant(cases[i].model, cases[i].changes), status, cases[i].words);
    }
}

TEST(config_settings_that_are_not_applied_are_named) {
    static const refusal cases[] = {
        {"llama", "'model_type':'mamba'", "\"mamba\" is not supported; these are: gpt2, llama"},
        {"llama", "'rope_scaling':{'rope_type':'dynamic'}",
         "RoPE scaling is not supported (rope_s"},
        {"llama", "'rope_scaling':{'factor':2}", "rope_scaling = {\"factor\": 2}"},
        {"qwen3", "'rope_parameters':{'rope_type':'yarn','factor':2,'mscale':1}", "mscale = 1"},
        {"qwen3", "'rope_parameters':{'rope_type':'default','partial_rotary_factor':0.5}",
         "partial_rotary_factor = 0.5"},
        {"llama", "'partial_rotary_factor':0.25", "partial_rotary_factor = 0.25"},
        {"phi3", "'partial_rotary_factor':0.2", "partial_rotary_factor = 0.2"},
        {"gemma3", "'attn_logit_softcapping':50", "attn_logit_softcapping = 50"},
        {"gemma3", "'use_bidirectional_attention':true", "attention to later tokens"},
        {"gemma2", "'layer_types':['full_attention','chunked_attention']", "chunked_attention"},
        {"bloom", "'apply_residual_connection_post_layernorm':true", "a residual after the norm"},
        {"llama", "'rope_interleaved':true", "rope_interleaved = true"},
        {"llama", "'hidden_act':'gelu_new'", "hidden_act = \"gelu_new\""},
        {"gpt2", "'activation_function':'gelu'", "activation_function = \"gelu\""},
        {"gpt2", "'scale_attn_by_inverse_layer_idx':true", "scale_attn_by_inverse_layer_idx"},
        {"gpt2", "'scale_attn_weights':false", "scale_attn_weights = false"},
        {"gpt2", "'add_cross_attention':true", "cross-attention"},
        {"qwen2", "'quantization_config':{'quant_method':'awq'}", "awq"},
        {"llama", "'num_local_experts':8", "a mixture of experts"},
        {"qwen2", "'layer_types':['full_attention','sliding_attention']", "sliding_attention"},
        {"qwen2",
         "'layer_types':null,'use_sliding_window':true,'sliding_window':8,'max_window_layers':1",
         "a sliding window is not supported"},
        {"llama", "'num_hidden_layers':1", "tensor model.layers.1.input_layernorm.weight has no"},
    };
    assert_all_refused(folder_variant, TL_ERR_UNSUPPORTED, cases, COUNT_OF(cases));
}

TEST(gguf_settings_that_are_not_applied_are_named) {
    static const refusal cases[] = {
        {"llama", "'general.architecture':'mamba'", "\"mamba\" is not supported"},
        {"llama", "'llama.rope.scaling.type':'other'", "llama.rope.scaling.type = \"other\""},
        {"llama", "'llama.final_logit_softcapping':4.0", "llama.final_logit_softcapping = 4.0"},
        {"llama", "'llama.rope.dimension_count':12", "partial RoPE"},
        {"llama", "'llama.expert_count':8", "llama.expert_count = 8"},
        {"qwen3", "'qwen3.attention.sliding_window':16", "a sliding window"},
        {"qwen3", "'qwen3.attention.causal':false", "qwen3.attention.causal = false"},
        {"qwen3", "'qwen3.attention.value_length':32", "qwen3.attention.value_length = 32"},
        {"bloom", "'bloom.attention.max_alibi_bias':4.0", "max_alibi_bias = 4.0"},
        {"llama3", "'llama.rope.scaling.factor':2.0", "a second RoPE scaling"},
        {"llama", "'output.weight':null", "tensor output.weigh~ has no place in a llama model"},
    };
    assert_all_refused(gguf_variant, TL_ERR_UNSUPPORTED, cases, COUNT_OF(cases));
}

TEST(a_config_that_is_wrong_or_does_not_fit_the_tensors_is_refused) {
    static const refusal cases[] = {
        {"llama", "'model_type':null", "config.json: model_type is missing"},
        {"llama", "'hidden_size':null", "config.json: hidden_size is missing"},
        {"llama", "'hidden_size':'96'", "hidden_size = \"96\": expected an integer"},
        {"llama", "'num_attention_heads':0", "num_attention_heads = 0: expected 1 to 512"},
        {"llama", "'num_key_value_heads':3", "num_key_value_heads = 3 does not divide"},
        {"gpt2", "'n_head':3", "n_head = 3 does not divide n_embd = 64"},
        {"llama", "'rope_theta':0", "rope_theta = 0: expected a number"},
        {"llama", "'rope_scaling':{'type':'yarn'}", "factor is missing"},
        {"phi3", "'rope_scaling':{'type':'su','short_factor':[1]}", "a list of 8 positive numbers"},
        {"mistral", "'sliding_window':-1", "sliding_window = -1: expected 0 to"},
        {"gemma2", "'layer_types':[]", "layer_types: expected a list of 2 names"},
        {"llama", "'mlp_bias':1", "mlp_bias = 1: expected true or false"},
        {"llama", "'eos_token_id':['a']", "expected a token id or a list of them"},
        {"llama", "'do_sample':true,'top_p':2", "top_p = 2: expected a number from 0 to 1"},
        {"llama", "'num_hidden_layers':3", "model.layers.2.input_layernorm.weight is missing"},
        {"llama", "'attention_bias':true", "model.layers.0.self_attn.q_proj.bias is missing"},
        {"qwen2", "'tie_word_embeddings':false", "tensor lm_head.weight is missing"},
        {"llama", "'tie_word_embeddings':true", "lm_head.weight differs from model.embed_tokens"},
        {"llama", "'vocab_size':330", "[331, 96], but the model's settings call for [330, 96]"},
        {"gpt2", "'n_inner':128", "c_fc.weight has shape [64, 256], but"},
    };
    assert_all_refused(folder_variant, TL_ERR_FORMAT, cases, COUNT_OF(cases));
}

TEST(a_gguf_header_that_is_wrong_or_does_not_fit_the_tensors_is_refused) {
    static const refusal cases[] = {
        {"llama", "'llama.block_count':null", "variant.gguf: llama.block_count is missing"},
        {"gpt2", "'gpt2.attention.layer_norm_epsilon':null", "layer_norm_epsilon is missing"},
        {"llama", "'token_embd.weight':null", "tensor token_embd.weight is missing"},
        {"gemma3", "'gemma3.attention.sliding_window':0.5", "expected an integer"},
        {"phi3-longrope", "'phi3.rope.dimension_count':2", "must hold 1 positive numbers"},
        {"qwen2", "'blk.1.attn_k.bias':null", "tensor blk.1.attn_k.bias is missing"},
        {"llama", "'llama.attention.head_count_kv':4", "blk.0.attn_k.weight has shape [48, 96]"},
    };
    assert_all_refused(gguf_variant, TL_ERR_FORMAT, cases, COUNT_OF(cases));
}

TEST(sizes_past_the_limits_are_refused) {
    static const refusal cases[] = {
        {"llama", "'num_hidden_layers':4000000000", "expected 1 to 1024"},
        {"llama", "'max_position_embeddings':1e18", "expected 1 to 16777216"},
        {"llama", "'head_dim':23", "the head size is 23; it must be even"},
    };
    assert_all_refused(folder_variant, TL_ERR_LIMIT, cases, COUNT_OF(cases));
}

TEST(a_tensor_of_an_unsupported_type_is_named) {
    enum { TYPE_AT = 4 + 2 * 8, TYPE_IQ2_XS = 17 };
    buffer file = read_whole(fixture("llama-q4_0", ".gguf").text);
    after_string(&file, "blk.0.ffn_up.weight")[TYPE_AT] = TYPE_IQ2_XS;
    assert_refused(save(&file, "k.gguf"), TL_ERR_UNSUPPORTED,
                   "blk.0.ffn_up.weight has type IQ2_XS");
}

TEST(rows_that_are_not_whole_blocks_cannot_be_quantised) {
    const char *folder = folder_variant("qwen2", "'intermediate_size':8");
    weights_file file = open_weights();
    static const char *const parts[] = {"gate", "up", "down"};
    static const float zeros[8 * 64];
    for (size_t i = 0; i < 2 * COUNT_OF(parts); i++) {
        char name[64];
        snprintf(name, sizeof name, "model.layers.%zu.mlp.%s_proj.weight", i % 2, parts[i / 2]);
        json_t *shape = i / 2 == 2 ? json_pack("[ii]", 64, 8) : json_pack("[ii]", 8, 64);
        add_tensor(&file, name, "F32", shape, zeros, sizeof zeros);
    }
    save_weights(&file);
    tl_model_free(loaded(folder));
    tl_model *model = NULL;
    const load_settings settings = {1, WEIGHTS_UNIFORM, BLOCK_Q8_0};
    ASSERT_FAILS(model_load(&model, folder, &settings, &error), TL_ERR_UNSUPPORTED,
                 "model.layers.0.mlp.down_proj.weight cannot be quantised to q8_0: its rows of 8");
}

TEST(a_path_that_is_not_a_whole_model_gets_advice) {
    assert_refused(scratch_path("absent"), TL_ERR_IO, "absent: No such file");
    assert_refused(fixture("llama", "/model.safetensors").text, TL_ERR_FORMAT, "give the folder");
    scratch_file("partial/pytorch_model.bin", "PK", 2);
    assert_refused(scratch_path("partial"), TL_ERR_IO, "no config.json in this folder");
    scratch_file("partial/config.json", "{}", 2);
    assert_refused(scratch_path("partial"), TL_ERR_UNSUPPORTED, "call save_pretrained");
    assert_int_equal(remove(scratch_path("partial/pytorch_model.bin")), 0);
    assert_refused(scratch_path("partial"), TL_ERR_IO, "no weights");
    static const char vocabulary[24] = "GGUF\3";
    assert_refused(scratch_file("vocabulary.gguf", vocabulary, sizeof vocabulary), TL_ERR_FORMAT,
                   "vocabulary-only");
    buffer whole = read_whole(fixture("llama", ".gguf").text);
    buffer_truncate(&whole, whole.size / 2);
    assert_refused(save(&whole, "half.gguf"), TL_ERR_FORMAT, "half.gguf: the file is incomplete");
}

TEST(a_split_model_needs_each_part_under_its_own_name) {
    assert_refused(fixture("split-00002-of-00003", ".gguf").text, TL_ERR_ARGUMENT,
                   "give the first");
    buffer part = read_whole(fixture("split-00001-of-00003", ".gguf").text);
    const char *first = save(&part, "a-00001-of-00003.gguf");
    assert_refused(first, TL_ERR_IO, "a-00002-of-00003.gguf: No such file");
    part = read_whole(fixture("split-00003-of-00003", ".gguf").text);
    save(&part, "a-00002-of-00003.gguf");
    assert_refused(first, TL_ERR_FORMAT, "does not say that it is part 2 of 3");
    assert_refused(gguf_variant("llama", "'split.count':65535"), TL_ERR_LIMIT,
                   "split.count = 65535; the limit is 4096");
}

TEST(a_tied_output_matrix_must_be_an_exact_copy) {
    enum { ROWS = 70000, WIDTH = 64 };  // more bytes than are compared at once
    static uint16_t values[ROWS][WIDTH];
    static const struct {
        const char *type;
        int rows;
        uint16_t last;
    } copies[] = {{"BF16", ROWS, 1}, {"F16", ROWS, 0}, {"BF16", WIDTH, 0}, {"I16", ROWS, 0}};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        const char *folder = folder_variant("qwen3", "'vocab_size':70000");
        weights_file file = open_weights();
        values[ROWS - 1][WIDTH - 1] = 0;
        add_tensor(&file, "model.embed_tokens.weight", "BF16", json_pack("[ii]", ROWS, WIDTH),
                   values, sizeof values);
        values[ROWS - 1][WIDTH - 1] = copies[i].last;
        json_t *shape = json_pack("[ii]", copies[i].rows, ROWS * WIDTH / copies[i].rows);
        add_tensor(&file, "lm_head.weight", copies[i].type, shape, values, sizeof values);
        save_weights(&file);
        assert_refused(folder, TL_ERR_FORMAT, "lm_head.weight differs from model.embed_tokens");
    }
}

TEST(a_broken_link_is_not_taken_for_an_absent_file) {
    const char *folder = folder_variant("llama", "");
    const char *link = scratch_path("variant/generation_config.json");
    assert_int_equal(symlink("../../blobs/lost", link), 0);
    assert_refused(folder, TL_ERR_IO, "generation_config.json: it is a link to a missing file");
}

TEST(an_adapter_is_noted_beside_weights_and_refused_alone) {
    const char *folder = folder_variant("llama", "");
    const char *adapter = scratch_file("variant/adapter_config.json", "{}", 2);
    tl_model *model = loaded(folder);
    assert_non_null(strstr(tl_model_note(model, 0), "(adapter_config.json) is not applied"));
    tl_model_free(model);
    assert_int_equal(remove(scratch_path("variant/model.safetensors")), 0);
    assert_refused(folder, TL_ERR_UNSUPPORTED, "this is an adapter, not a whole model");
    assert_int_equal(remove(adapter), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(config_settings_that_are_not_applied_are_named),
        cmocka_unit_test(gguf_settings_that_are_not_applied_are_named),
        cmocka_unit_test(a_config_that_is_wrong_or_does_not_fit_the_tensors_is_refused),
        cmocka_unit_test(a_gguf_header_that_is_wrong_or_does_not_fit_the_tensors_is_refused),
        cmocka_unit_test(sizes_past_the_limits_are_refused),
        cmocka_unit_test(a_tensor_of_an_unsupported_type_is_named),
        cmocka_unit_test(rows_that_are_not_whole_blocks_cannot_be_quantised),
        cmocka_unit_test(a_path_that_is_not_a_whole_model_gets_advice),
        cmocka_unit_test(a_split_model_needs_each_part_under_its_own_name),
        cmocka_unit_test(a_tied_output_matrix_must_be_an_exact_copy),
        cmocka_unit_test(a_broken_link_is_not_taken_for_an_absent_file),
        cmocka_unit_test(an_adapter_is_noted_beside_weights_and_refused_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
