// What a trainer promises beside its gradients: equal bits, an untouched base, noise, fresh models.
#include "base/checksum.h"
#include "base/file.h"
#include "base/sizes.h"
#include "model/identity.h"
#include "train/network.h"
#include "train/training.h"

static const tl_tuning_options WHOLE = {sizeof WHOLE, .all_parameters = true};
static const tl_tuning_options ALL_LINEAR = {sizeof ALL_LINEAR, .target_modules = "all-linear"};

static tl_trainer *start(const tl_model *model, const tl_tuning_options *tuning, int threads,
                         const char *isa) {
    tl_train_options options = TL_TRAIN_DEFAULTS;
    options.threads = threads;
    options.isa = isa;
    tl_trainer *trainer = NULL;
    ASSERT_OK(tl_trainer_new(&trainer, model, tuning, &options, &error));
    return trainer;
}

static uint64_t sum_values(const tl_trainer *trainer) {
    uint64_t sum = 0;
    const tl_parameter *item = NULL;
    for (size_t index = 0; (item = tl_trainer_parameter(trainer, index)); index++) {
        sum = checksum_add(sum, item->values, size_of(item) * sizeof(float));
    }
    return sum;
}

// Frees the trainer, and gives a checksum of where two steps have taken it.
static uint64_t take_two_steps(tl_trainer *trainer, const sample *block) {
    const uint64_t before = sum_values(trainer);
    for (int step = 0; step < 2; step++) {
        accumulate(trainer, block, block->weight);
        ASSERT_OK(tl_trainer_step(trainer, 1e-3, &error));
    }
    const uint64_t after = sum_values(trainer);
    assert_int_not_equal(before, after);
    tl_trainer_free(trainer);
    return after;
}

static double score(const tl_model *model, const tl_tuning_options *tuning, const sample *block) {
    tl_trainer *trainer = start(model, tuning, 1, NULL);
    const double loss = accumulate(trainer, block, 0);
    tl_trainer_free(trainer);
    return loss;
}

TEST(threads_and_instruction_sets_change_no_bit_and_training_none_of_the_base) {
    const char *const names[] = {"gpt2", "qwen3-yarn", "gemma2"};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        tl_model *model = load_tiny(names[i / 2], NULL);
        const sample block = sample_of(names[i / 2]);
        const uint64_t identity = model_identity(model);
        tl_tuning_options tuning = i % 2 ? WHOLE : ALL_LINEAR;
        tuning.neftune_alpha = 5;
        assert_int_equal(take_two_steps(start(model, &tuning, 1, "scalar"), &block),
                         take_two_steps(start(model, &tuning, 3, NULL), &block));
        assert_int_equal(model_identity(model), identity);
        tl_model_free(model);
    }
}

TEST(a_quantised_base_trains_as_the_floats_that_it_stands_for) {
    const char *const files[] = {"llama-q8_0.gguf", "llama-q4_0.gguf"};
    const sample block = sample_of("llama-q8_0");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        tl_model *quantised = load_tiny(files[i], NULL);
        tl_model *wide = load_tiny(files[i], "f32");
        assert_true(is_quantized(quantised->layers[0].query.weight.type));
        assert_int_equal(take_two_steps(start(quantised, &ALL_LINEAR, 1, NULL), &block),
                         take_two_steps(start(wide, &ALL_LINEAR, 1, NULL), &block));
        tl_model_free(quantised);
        tl_model_free(wide);
    }
}

TEST(a_fresh_adapter_leaves_the_loss_and_by_default_is_on_q_k_v_and_o) {
    tl_model *model = load_tiny("llama", NULL);
    const sample block = sample_of("llama");
    assert_true(score(model, &ALL_LINEAR, &block) == score(model, &WHOLE, &block));
    tl_trainer *trainer = start(model, NULL, 1, NULL);
    for (size_t i = 0; i < 16; i++) {
        char name[64];
        snprintf(name, sizeof name, "model.layers.%zu.self_attn.%c_proj.lora_%c.weight", i / 8,
                 "qkvo"[i / 2 % 4], "AB"[i % 2]);
        assert_string_equal(tl_trainer_parameter(trainer, i)->name, name);
    }
    assert_null(tl_trainer_parameter(trainer, 16));
    tl_trainer_free(trainer);
    tl_model_free(model);
}

// The first layer's tape holds the embeddings as the pass saw them.
TEST(neftune_fills_its_bound_for_each_document_and_only_in_training) {
    enum { ALPHA = 5 };
    tl_model *model = load_tiny("llama", NULL);
    sample made = sample_of("llama");
    const batch block = {(int)made.count, 0, made.tokens, made.targets, made.positions};
    const size_t width = (size_t)model->shape.width;
    workers team;
    adapter *lora = NULL;
    network net;
    ASSERT_OK(workers_start(&team, 1, NULL, &error));
    ASSERT_OK(adapter_new(&lora, model, &(adapter_settings){.rank = 1, .alpha = 1}, &error));
    float *gradients = calloc(lora->value_count, sizeof *gradients);
    ASSERT_OK(network_start(&net, model, &team, lora, NULL, gradients, &error));
    ASSERT_OK(network_prepare(&net, &block, &error));
    const double clean = network_learn(&net, 1, (noise){0});
    assert_true(network_learn(&net, 0, (noise){ALPHA, 1}) == clean);
    assert_true(network_learn(&net, 1, (noise){ALPHA, 1}) !=
                network_learn(&net, 1, (noise){ALPHA, 2}));
    assert_int_equal(net.document_count, 4);
    for (int document = 0; document < net.document_count; document++) {
        const size_t length = (size_t)(net.starts[document + 1] - net.starts[document]);
        const double bound = ALPHA / sqrt((double)(length * width));
        double range[2] = {0};
        for (size_t row = (size_t)net.starts[document], left = length; left > 0; row++, left--) {
            float embedding[96];
            matrix_read_row(&model->token_embedding, made.tokens[row], embedding);
            for (size_t i = 0; i < width; i++) {
                const double added = net.layers[0].kept.input[row * width + i] - embedding[i];
                range[0] = fmin(range[0], added / bound);
                range[1] = fmax(range[1], added / bound);
            }
        }
        assert_true(range[0] > -1.0001 && range[0] < -0.9 && range[1] > 0.9 && range[1] < 1.0001);
    }
    network_free(&net);
    free(gradients);
    adapter_free(lora);
    workers_stop(&team);
    tl_model_free(model);
}

static tl_model *create(const char *family, const char *folder, uint64_t seed) {
    char path[512];
    snprintf(path, sizeof path, FIXTURES "/models/%s/config.json", family);
    mapped_file config;
    tl_model *model = NULL;
    ASSERT_OK(file_map(&config, path, &error));
    ASSERT_OK(
        tl_model_write_untrained(folder, (const char *)config.data, config.size, seed, &error));
    ASSERT_FAILS(
        tl_model_write_untrained(folder, (const char *)config.data, config.size, seed, &error),
        TL_ERR_IO, "new or empty");
    ASSERT_OK(tl_model_load(&model, folder, NULL, &error));
    file_unmap(&config);
    return model;
}

TEST(a_fresh_model_guesses_evenly_learns_and_is_saved_whole) {
    const char *const names[] = {"gpt2", "llama", "qwen2", "qwen3", "gemma2", "phi3", "bloom"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *folder = scratch_path(names[i]);
        tl_model *model = create(names[i], folder, 1);
        const sample block = sample_of(names[i]);
        const double even = log((double)tl_model_vocabulary_size(model)) / block.weight;
        tl_trainer *trainer = start(model, &WHOLE, 1, NULL);
        assert_near(accumulate(trainer, &block, 0), even, 0.02, names[i]);
        for (int step = 0; step < 8; step++) {
            accumulate(trainer, &block, block.weight);
            ASSERT_OK(tl_trainer_step(trainer, 5e-3, &error));
        }
        const double learnt = accumulate(trainer, &block, 0);
        assert_true(learnt < 0.9 * even);
        ASSERT_OK(tl_trainer_save(trainer, folder, &error));
        tl_trainer_free(trainer);
        tl_model_free(model);
        ASSERT_OK(tl_model_load(&model, folder, NULL, &error));
        assert_near(score(model, NULL, &block), learnt, 1e-6, names[i]);
        tl_model_free(model);
    }
}

TEST(a_fresh_model_follows_from_its_seed) {
    tl_model *models[] = {create("llama", scratch_path("one"), 1),
                          create("llama", scratch_path("same"), 1),
                          create("llama", scratch_path("other"), 2)};
    assert_int_equal(model_identity(models[0]), model_identity(models[1]));
    assert_int_not_equal(model_identity(models[0]), model_identity(models[2]));
    tl_trainer *trainer = start(models[0], &WHOLE, 1, NULL);
    const tl_parameter *embedding = tl_trainer_parameter(trainer, 0);
    double squares = 0;
    for (size_t i = 0; i < size_of(embedding); i++) {
        squares += embedding->values[i] * embedding->values[i];
    }
    assert_near(sqrt(squares / (double)size_of(embedding)), 0.02, 0.02, embedding->name);
    tl_trainer_free(trainer);
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        tl_model_free(models[i]);
    }
    ASSERT_FAILS(tl_model_write_untrained(scratch_path("none"), "[]", 2, 0, &error), TL_ERR_FORMAT,
                 "model_type");
}

static tl_status create_with(const char *initializer, tl_error *error) {
    char config[512];
    snprintf(config, sizeof config,
             "{\"model_type\": \"llama\", \"hidden_size\": 64, \"intermediate_size\": 512,"
             " \"num_hidden_layers\": 1, \"num_attention_heads\": 2, \"vocab_size\": 200,"
             " \"max_position_embeddings\": 32, \"initializer\": \"%s\"}",
             initializer);
    return tl_model_write_untrained(scratch_path(initializer), config, strlen(config), 1, error);
}

TEST(xavier_scales_each_matrix_by_its_sides_and_leaves_gains_at_one) {
    ASSERT_FAILS(create_with("he", &error), TL_ERR_UNSUPPORTED, "normal or xavier");
    ASSERT_OK(create_with("xavier", &error));
    tl_model *model = NULL;
    ASSERT_OK(tl_model_load(&model, scratch_path("xavier"), NULL, &error));
    tl_trainer *trainer = start(model, &WHOLE, 1, NULL);
    const tl_parameter *item = NULL;
    for (size_t index = 0; (item = tl_trainer_parameter(trainer, index)); index++) {
        double squares = 0;
        for (size_t i = 0; i < size_of(item); i++) {
            squares += item->values[i] * item->values[i];
        }
        const double variance = item->columns > 1 ? 2 / (double)(item->rows + item->columns) : 1;
        assert_near(squares / (double)size_of(item) / variance, 1, 0.1, item->name);
    }
    tl_trainer_free(trainer);
    tl_model_free(model);
}

TEST(wrong_arguments_are_refused_and_bad_gradients_move_nothing) {
    tl_model *model = load_tiny("gpt2", NULL);
    tl_trainer *trainer = NULL;
    const tl_tuning_options both = {sizeof both, .all_parameters = true, .rank = 4};
    ASSERT_FAILS(tl_trainer_new(&trainer, model, &both, NULL, &error), TL_ERR_ARGUMENT, "rank");
    trainer = start(model, NULL, 1, NULL);
    static const tl_token ZEROS[400];
    const tl_token outside[] = {1, 331};
    const tl_token ignored[] = {-100, -1};
    double loss = 1;
    ASSERT_FAILS(tl_trainer_accumulate(&loss, trainer, outside, ZEROS, NULL, 2, 1, &error),
                 TL_ERR_ARGUMENT, "token 331");
    ASSERT_FAILS(tl_trainer_accumulate(&loss, trainer, ZEROS, outside, NULL, 2, 1, &error),
                 TL_ERR_ARGUMENT, "token 331");
    ASSERT_FAILS(tl_trainer_accumulate(&loss, trainer, ZEROS, ZEROS, outside, 2, 1, &error),
                 TL_ERR_ARGUMENT, "position 1");
    ASSERT_FAILS(tl_trainer_accumulate(&loss, trainer, ZEROS, ZEROS, NULL, 400, 1, &error),
                 TL_ERR_CONTEXT, "384");
    ASSERT_FAILS(
        tl_trainer_accumulate(&loss, trainer, ZEROS, ZEROS, NULL, (1 << 20) + 1, 1, &error),
        TL_ERR_ARGUMENT, "count");
    ASSERT_OK(tl_trainer_accumulate(&loss, trainer, ZEROS, ignored, NULL, 2, 1, &error));
    assert_true(loss == 0);
    const uint64_t before = sum_values(trainer);
    tl_trainer_parameter(trainer, 0)->gradients[3] = NAN;
    ASSERT_FAILS(tl_trainer_step(trainer, 0.1, &error), TL_ERR_LIMIT, "not finite");
    ASSERT_OK(tl_trainer_step(trainer, 0.1, &error));
    assert_int_equal(sum_values(trainer), before);
    tl_trainer_free(trainer);
    tl_model_free(model);
}

TEST(the_check_before_a_run_covers_the_threads) {
    tl_train_options options = TL_TRAIN_DEFAULTS;
    options.threads = -1;
    ASSERT_FAILS(
        tl_train_check(scratch_file("data", "{}", 2), scratch_path("out"), &options, &error),
        TL_ERR_ARGUMENT, "threads: expected 0 to 1024");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_and_instruction_sets_change_no_bit_and_training_none_of_the_base),
        cmocka_unit_test(a_quantised_base_trains_as_the_floats_that_it_stands_for),
        cmocka_unit_test(a_fresh_adapter_leaves_the_loss_and_by_default_is_on_q_k_v_and_o),
        cmocka_unit_test(neftune_fills_its_bound_for_each_document_and_only_in_training),
        cmocka_unit_test(a_fresh_model_guesses_evenly_learns_and_is_saved_whole),
        cmocka_unit_test(a_fresh_model_follows_from_its_seed),
        cmocka_unit_test(xavier_scales_each_matrix_by_its_sides_and_leaves_gains_at_one),
        cmocka_unit_test(wrong_arguments_are_refused_and_bad_gradients_move_nothing),
        cmocka_unit_test(the_check_before_a_run_covers_the_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
