// Loaded weights: the same from either format, in the order and type that was asked for.
#include "base/sizes.h"
#include "format/gguf.h"
#include "model/identity.h"
#include "model/variants.h"
#include "tokenloom/convert.h"

enum { MOST_COLUMNS = 256 };

static void assert_same_matrix(const matrix *left, const matrix *right) {
    assert_true(left->rows == right->rows && left->columns == right->columns);
    assert_true(left->columns <= MOST_COLUMNS);
    for (int row = 0; row < left->rows; row++) {
        float values[2][MOST_COLUMNS];
        matrix_read_row(left, row, values[0]);
        matrix_read_row(right, row, values[1]);
        assert_memory_equal(values[0], values[1], (size_t)left->columns * sizeof(float));
    }
}

static void assert_same_vector(const float *left, const float *right, int size) {
    assert_int_equal(left == NULL, right == NULL);
    if (left) {
        assert_memory_equal(left, right, (size_t)size * sizeof(float));
    }
}

static void assert_same_linear(const linear *left, const linear *right) {
    assert_same_matrix(&left->weight, &right->weight);
    assert_same_vector(left->bias, right->bias, left->weight.rows);
}

static void assert_same_norm(const norm *left, const norm *right, int size) {
    assert_true(left->kind == right->kind && left->epsilon == right->epsilon);
    assert_same_vector(left->gain, right->gain, size);
    assert_same_vector(left->bias, right->bias, size);
}

// Frees both.
static void assert_same_model(tl_model *left, tl_model *right) {
    const model_shape *shape = &left->shape;
    assert_memory_equal(shape, &right->shape, sizeof *shape);
    assert_same_matrix(&left->token_embedding, &right->token_embedding);
    assert_same_matrix(&left->position_embedding, &right->position_embedding);
    assert_same_vector(left->rotations[0].frequencies, right->rotations[0].frequencies,
                       left->rotary_size / 2);
    assert_same_norm(&left->final_norm, &right->final_norm, shape->width);
    assert_same_linear(&left->output, &right->output);
    for (int i = 0; i < shape->layer_count; i++) {
        const layer *ours = &left->layers[i];
        const layer *theirs = &right->layers[i];
        assert_same_norm(&ours->attention_norm, &theirs->attention_norm, shape->width);
        assert_same_linear(&ours->query, &theirs->query);
        assert_same_linear(&ours->key, &theirs->key);
        assert_same_linear(&ours->value, &theirs->value);
        assert_same_norm(&ours->query_norm, &theirs->query_norm, shape->head_size);
        assert_same_norm(&ours->key_norm, &theirs->key_norm, shape->head_size);
        assert_same_linear(&ours->attention_output, &theirs->attention_output);
        assert_same_norm(&ours->mlp_norm, &theirs->mlp_norm, shape->width);
        assert_same_linear(&ours->gate, &theirs->gate);
        assert_same_linear(&ours->up, &theirs->up);
        assert_same_linear(&ours->down, &theirs->down);
    }
    tl_model_free(left);
    tl_model_free(right);
}

TEST(a_folder_and_its_gguf_file_give_the_same_model_on_any_threads) {
    static const char *const names[] = {"gpt2", "llama", "qwen2", "qwen3"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (weight_rule rule = WEIGHTS_STORED; rule <= WEIGHTS_UNIFORM; rule++) {
            assert_same_model(
                loaded_with(fixture(names[i], "").text, (load_settings){1, rule, BLOCK_Q4_0}),
                loaded_with(fixture(names[i], ".gguf").text, (load_settings){5, rule, BLOCK_Q4_0}));
        }
    }
}

// Compares with the tensor's rows from `first`, taken through the matrix's type.
static void assert_holds(const matrix *weights, const char *model, const char *name, int first) {
    gguf_file file;
    ASSERT_OK(gguf_open(&file, fixture(model, ".gguf").text, &error));
    const tensor *source = tensor_list_find(&file.tensors, name);
    const size_t columns = (size_t)weights->columns;
    for (int row = 0; row < weights->rows; row++) {
        float expected[MOST_COLUMNS];
        float actual[MOST_COLUMNS];
        const size_t offset = block_bytes(source->type, (size_t)(first + row) * columns);
        BLOCK_TRAITS[source->type].decode(source->data + offset, expected, columns);
        if (weights->type != source->type) {
            uint8_t blocks[sizeof expected];
            BLOCK_TRAITS[weights->type].encode(expected, blocks, columns);
            BLOCK_TRAITS[weights->type].decode(blocks, expected, columns);
        }
        matrix_read_row(weights, row, actual);
        for (size_t i = 0; i < columns; i++) {
            assert_true(actual[i] == expected[i]);
        }
    }
    gguf_close(&file);
}

TEST(a_fused_matrix_is_split_into_query_key_and_value) {
    tl_model *model = loaded(fixture("gpt2", "").text);
    const layer *second = &model->layers[1];
    assert_holds(&second->query.weight, "gpt2", "blk.1.attn_qkv.weight", 0);
    assert_holds(&second->key.weight, "gpt2", "blk.1.attn_qkv.weight", 64);
    assert_holds(&second->value.weight, "gpt2", "blk.1.attn_qkv.weight", 128);
    assert_ptr_equal(model->output.weight.data, model->token_embedding.data);
    tl_model_free(model);
}

TEST(quantising_spares_embeddings_and_the_output) {
    const load_settings four_bits = {2, WEIGHTS_UNIFORM, BLOCK_Q4_0};
    tl_model *model = loaded_with(fixture("gpt2", "").text, four_bits);
    assert_int_equal(model->layers[0].down.weight.type, BLOCK_Q4_0);
    assert_holds(&model->layers[0].down.weight, "gpt2", "blk.0.ffn_down.weight", 0);
    assert_int_equal(model->output.weight.type, BLOCK_Q8_0);
    assert_holds(&model->output.weight, "gpt2", "token_embd.weight", 0);
    assert_int_equal(model->position_embedding.type, BLOCK_F16);
    tl_model_free(model);

    model = loaded_with(fixture("llama-q4_0", ".gguf").text, four_bits);
    assert_int_equal(model->output.weight.type, BLOCK_Q6_K);
    assert_holds(&model->output.weight, "llama-q4_0", "output.weight", 0);
    tl_model_free(model);
}

TEST(quantised_weights_can_be_quantised_again) {
    tl_model *model = loaded_with(fixture("llama-q8_0", ".gguf").text,
                                  (load_settings){2, WEIGHTS_UNIFORM, BLOCK_Q4_0});
    assert_int_equal(model->layers[0].up.weight.type, BLOCK_Q4_0);
    assert_holds(&model->layers[0].up.weight, "llama-q8_0", "blk.0.ffn_up.weight", 0);
    tl_model_free(model);
}

// PyTorch's power function is not always correctly rounded, so a last place may differ.
TEST(rope_frequencies_are_those_of_transformers) {
    static const char *const names[] = {"llama", "qwen2", "qwen3"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[1024];
        snprintf(path, sizeof path, FIXTURES "/rope/%s.f32", names[i]);
        buffer expected = read_whole(path);
        tl_model *model = loaded(fixture(names[i], "").text);
        assert_int_equal(expected.size, model->shape.head_size / 2 * sizeof(float));
        int differences = 0;
        for (int pair = 0; pair < model->shape.head_size / 2; pair++) {
            const uint32_t bits = ((const uint32_t *)expected.data)[pair];
            assert_in_range(float_to_bits(model->rotations[0].frequencies[pair]), bits - 1,
                            bits + 1);
            differences += float_to_bits(model->rotations[0].frequencies[pair]) != bits;
        }
        assert_in_range(differences, 0, 1);
        tl_model_free(model);
        buffer_free(&expected);
    }
}

static void assert_same_identity(const char *path, const char *name) {
    tl_model *left = loaded(path);
    tl_model *right = loaded(fixture(name, "").text);
    assert_int_equal(model_identity(left), model_identity(right));
    assert_same_model(left, right);
}

TEST(a_split_gguf_file_gives_the_whole_model) {
    assert_same_identity(fixture("split-00001-of-00003", ".gguf").text, "mistral");
}

TEST(other_spellings_of_the_settings_give_the_same_model) {
    static const char *const cases[][2] = {
        {"bloom", "'hidden_size':null,'n_embed':48,'n_head':null,'num_attention_heads':6"},
        {"gemma2", "'layer_types':null"},
        {"gemma3", "'layer_types':null,'sliding_window_pattern':6"},
        {"gemma3",
         "'rope_theta':null,'rope_scaling':null,'rope_local_base_freq':null,"
         "'rope_parameters':{'sliding_attention':{'rope_type':'default','rope_theta':500},"
         "'full_attention':{'rope_type':'linear','factor':8,'rope_theta':1e5}}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_same_identity(folder_variant(cases[i][0], cases[i][1]), cases[i][0]);
    }
}

TEST(longrope_ends_the_context_early_and_yarn_extends_it) {
    tl_model *model = loaded(fixture("phi3-longrope", ".gguf").text);
    assert_int_equal(model->shape.context, 384);
    assert_non_null(strstr(tl_model_note(model, 0), "long factors are not applied"));
    tl_model_free(model);
    assert_same_identity(folder_variant("qwen3-yarn", "'max_position_embeddings':96"),
                         "qwen3-yarn");
}

TEST(settings_that_change_nothing_are_accepted) {
    static const char *const cases[][2] = {
        {"llama", "'rope_theta':null,'rope_parameters':{'rope_type':'default','rope_theta':1e5}"},
        {"llama", "'rope_scaling':{'type':'default'},'partial_rotary_factor':1.0,'head_dim':null"},
        {"qwen2", "'layer_types':null,'sliding_window':8,'max_window_layers':0"},
        {"qwen2", "'layer_types':null,'use_sliding_window':true,'sliding_window':8"},
        {"gpt2", "'activation_function':'gelu_pytorch_tanh','pruned_heads':{}"},
        {"bloom", "'offset_alibi':100,'n_inner':null,'skip_bias_add':true,'slow_but_exact':false"},
        {"gemma2",
         "'hidden_act':'gelu','sliding_window_size':4096,'cache_implementation':'hybrid'"},
        {"phi3", "'original_max_position_embeddings':4096,'attention_bias':false"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_same_model(loaded(folder_variant(cases[i][0], cases[i][1])),
                          loaded(fixture(cases[i][0], "").text));
    }
    assert_same_model(
        loaded(gguf_variant("llama", "'llama.rope.scaling.type':'none','llama.expert_count':0")),
        loaded(fixture("llama", "").text));
}

TEST(gpt2_names_need_no_prefix_and_its_mask_buffers_are_skipped) {
    const char *folder = folder_variant("gpt2", "");
    weights_file file = open_weights();
    json_t *renamed = json_object();
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (file.header, name, entry) {
        json_object_set(renamed, strchr(name, '.') ? strchr(name, '.') + 1 : name, entry);
    }
    json_decref(file.header);
    file.header = renamed;
    assert_non_null(json_object_get(renamed, "wte.weight"));
    add_tensor(&file, "h.0.attn.bias", "BOOL", json_pack("[iiii]", 1, 1, 1, 1), "\1", 1);
    add_tensor(&file, "h.1.attn.masked_bias", "F32", json_array(), &(float){-1e4F}, 4);
    save_weights(&file);
    assert_same_model(loaded(folder), loaded(fixture("gpt2", "").text));
}

TEST(a_sharded_folder_loads) {
    const char *folder = folder_variant("qwen3", "");
    assert_int_equal(
        rename(scratch_path("variant/model.safetensors"), scratch_path("variant/part")), 0);
    save_json(parse_changes("'weight_map':{'model.norm.weight':'part'}"),
              "variant/model.safetensors.index.json");
    assert_same_model(loaded(folder), loaded(fixture("qwen3", "").text));
}

TEST(a_saved_copy_of_a_tied_matrix_is_not_loaded_twice) {
    const char *folder = folder_variant("qwen3", "");
    weights_file file = open_weights();
    const json_t *entry = json_object_get(file.header, "model.embed_tokens.weight");
    const json_int_t start =
        json_integer_value(json_array_get(json_object_get(entry, "data_offsets"), 0));
    uint16_t copy[339][64];
    memcpy(copy, file.data.data + start, sizeof copy);
    add_tensor(&file, "lm_head.weight", "BF16", json_pack("[ii]", 339, 64), copy, sizeof copy);
    save_weights(&file);
    tl_model *model = loaded(folder);
    assert_ptr_equal(model->output.weight.data, model->token_embedding.data);
    tl_model_free(model);
}

TEST(llama_takes_the_biases_that_its_config_turns_on) {
    static const struct {
        const char *name;
        int size;
    } biases[] = {{"self_attn.q_proj", 96}, {"self_attn.k_proj", 48}, {"self_attn.v_proj", 48},
                  {"self_attn.o_proj", 96}, {"mlp.gate_proj", 64},    {"mlp.up_proj", 64},
                  {"mlp.down_proj", 96}};
    const char *folder = folder_variant("llama", "'attention_bias':true,'mlp_bias':true");
    weights_file file = open_weights();
    for (size_t i = 0; i < 2 * COUNT_OF(biases); i++) {
        const float values[96] = {[1] = (float)i};
        const int size = biases[i / 2].size;
        char name[64];
        snprintf(name, sizeof name, "model.layers.%zu.%s.bias", i % 2, biases[i / 2].name);
        add_tensor(&file, name, "F32", json_pack("[i]", size), values, size * sizeof(float));
    }
    save_weights(&file);
    tl_model *model = loaded(folder);
    const layer *second = &model->layers[1];
    assert_true(second->query.bias[1] == 1 && second->attention_output.bias[1] == 7);
    assert_true(second->gate.bias[1] == 9 && second->down.bias[1] == 13);
    tl_model_free(model);
}

// Qwen2 has Llama's tensors, and biases, in the order of the forward pass.
TEST(gguf_llama_biases_are_reordered_with_their_rows) {
    tl_model *plain = loaded(fixture("qwen2", ".gguf").text);
    buffer file = read_whole(fixture("qwen2", ".gguf").text);
    for (size_t i = 0; i < (size_t)(after_string(&file, "tokenizer.ggml.model") - file.data); i++) {
        if (strncmp(file.data + i, "qwen2", 5) == 0) {
            memmove(file.data + i, "llama", strlen("llama"));
        }
    }
    tl_model *paired = loaded(save(&file, "paired.gguf"));
    const float *stored = plain->layers[0].query.bias + 16;  // the second head
    const float *reordered = paired->layers[0].query.bias + 16;
    for (int i = 0; i < 8; i++) {
        assert_true(reordered[i] == stored[2 * i] && reordered[i + 8] == stored[2 * i + 1]);
    }
    assert_same_linear(&plain->layers[0].value, &paired->layers[0].value);
    tl_model_free(plain);
    tl_model_free(paired);
}

TEST(a_missing_tokenizer_is_reported_only_when_asked_for) {
    const tl_tokenizer *tokenizer = NULL;
    tl_model *model = loaded(folder_variant("llama", ""));
    ASSERT_FAILS(tl_model_tokenizer(&tokenizer, model, &error), TL_ERR_IO, "tokenizer.json");
    tl_model_free(model);
    model = loaded(fixture("llama", ".gguf").text);
    ASSERT_OK(tl_model_tokenizer(&tokenizer, model, &error));
    assert_int_equal(tl_tokenizer_size(tokenizer), tl_model_vocabulary_size(model));
    tl_model_free(model);
}

static void assert_counts(const tl_model *model, const float *value) {
    const uint64_t before = model_identity(model);
    *(float *)value += 1;
    assert_int_not_equal(model_identity(model), before);
}

TEST(the_identity_covers_what_lies_outside_the_layers) {
    tl_model *model = loaded(fixture("bloom", "").text);
    const model_shape *shape = &model->shape;
    assert_counts(model, &model->embedding_norm.gain[shape->width - 1]);
    assert_counts(model, &model->final_norm.gain[shape->width - 1]);
    assert_counts(model, &model->final_norm.bias[shape->width - 1]);
    assert_counts(model, &model->slopes[shape->head_count - 1]);
    float *bias = arena_allocate(&model->memory, (size_t)shape->vocabulary_size, sizeof *bias);
    assert_non_null(bias);
    model->output.bias = bias;
    assert_counts(model, &bias[shape->vocabulary_size - 1]);
    const uint64_t before = model_identity(model);
    model->activation = !model->activation;
    assert_int_not_equal(model_identity(model), before);
    tl_model_free(model);
}

TEST(a_conversion_refuses_options_without_their_size) {
    const tl_convert_options options = {.type = "q8_0"};
    ASSERT_FAILS(tl_convert_check(scratch_path("out.gguf"), &options, &error), TL_ERR_ARGUMENT,
                 "size must be sizeof(tl_convert_options), not 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_and_its_gguf_file_give_the_same_model_on_any_threads),
        cmocka_unit_test(a_fused_matrix_is_split_into_query_key_and_value),
        cmocka_unit_test(quantising_spares_embeddings_and_the_output),
        cmocka_unit_test(quantised_weights_can_be_quantised_again),
        cmocka_unit_test(rope_frequencies_are_those_of_transformers),
        cmocka_unit_test(a_split_gguf_file_gives_the_whole_model),
        cmocka_unit_test(other_spellings_of_the_settings_give_the_same_model),
        cmocka_unit_test(longrope_ends_the_context_early_and_yarn_extends_it),
        cmocka_unit_test(settings_that_change_nothing_are_accepted),
        cmocka_unit_test(gpt2_names_need_no_prefix_and_its_mask_buffers_are_skipped),
        cmocka_unit_test(a_sharded_folder_loads),
        cmocka_unit_test(a_saved_copy_of_a_tied_matrix_is_not_loaded_twice),
        cmocka_unit_test(llama_takes_the_biases_that_its_config_turns_on),
        cmocka_unit_test(gguf_llama_biases_are_reordered_with_their_rows),
        cmocka_unit_test(a_missing_tokenizer_is_reported_only_when_asked_for),
        cmocka_unit_test(the_identity_covers_what_lies_outside_the_layers),
        cmocka_unit_test(a_conversion_refuses_options_without_their_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
