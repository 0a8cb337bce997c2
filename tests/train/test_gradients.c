// Gradients and AdamW's losses against PyTorch's, from tests/reference/make_training.py.
#include "train/training.h"

enum { BUCKETS = 8, STEPS = 20 };

static tl_train_options options_of(const json_t *all) {
    tl_train_options options = TL_TRAIN_DEFAULTS;
    options.threads = 1;
    options.learning_rate = number_of(all, "learning_rate");
    options.weight_decay = number_of(all, "weight_decay");
    options.max_grad_norm = number_of(all, "max_grad_norm");
    return options;
}

static tl_trainer *trainer_of(const tl_model *model, const json_t *all, const json_t *one) {
    const char *targets = json_string_value(json_object_get(one, "targets"));
    const tl_tuning_options whole = {sizeof whole, .all_parameters = true};
    const tl_tuning_options lora = {sizeof lora, .target_modules = targets,
                                    .rank = (int)number_of(all, "rank"),
                                    .lora_alpha = number_of(all, "alpha")};
    const tl_train_options options = options_of(all);
    tl_trainer *trainer = NULL;
    ASSERT_OK(tl_trainer_new(&trainer, model, targets ? &lora : &whole, &options, &error));
    if (targets) {
        fill_adapter(trainer);
    }
    return trainer;
}

static void check_gradient(const char *model, const tl_parameter *item, const json_t *expected) {
    double sums[BUCKETS] = {0};
    double squares = 0;
    for (size_t i = 0; i < size_of(item); i++) {
        const unsigned hash = mixed(i, 1);
        sums[hash % BUCKETS] += hash >> 15 ? -item->gradients[i] : item->gradients[i];
        squares += (double)item->gradients[i] * item->gradients[i];
    }
    const double length = json_number_value(json_array_get(expected, 0));
    assert_near(sqrt(squares), length, 1e-4, item->name);
    double distance = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        distance = hypot(distance, sums[i] - json_number_value(json_array_get(expected, i + 1)));
    }
    if (!(distance < 1e-4 * length)) {
        fail_msg("%s: %s has a relative error of %g", model, item->name, distance / length);
    }
}

static void check_case(const json_t *all, const json_t *one, const char *suffix) {
    const char *name = json_string_value(json_object_get(one, "model"));
    char file[64];
    snprintf(file, sizeof file, "%s%s", name, suffix);
    tl_model *model = load_tiny(file, NULL);
    tl_trainer *trainer = trainer_of(model, all, one);
    const sample block = sample_of(name);
    assert_near(accumulate(trainer, &block, block.weight) * block.weight, number_of(one, "loss"),
                1e-5, file);
    const json_t *gradients = json_object_get(one, "gradients");
    size_t count = 0;
    for (const tl_parameter *item; (item = tl_trainer_parameter(trainer, count)); count++) {
        check_gradient(file, item, json_object_get(gradients, item->name));
    }
    assert_int_equal(count, json_object_size(gradients));
    tl_trainer_free(trainer);
    tl_model_free(model);
}

TEST(every_gradient_is_pytorchs_from_either_format) {
    json_t *all = read_fixture("training");
    const json_t *cases = json_object_get(all, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        check_case(all, json_array_get(cases, i), "");
        check_case(all, json_array_get(cases, i), ".gguf");
    }
    json_decref(all);
}

TEST(twenty_steps_of_adamw_follow_pytorchs_losses) {
    json_t *all = read_fixture("training");
    const json_t *cases = json_object_get(all, "cases");
    int checked = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *one = json_array_get(cases, i);
        const json_t *losses = json_object_get(one, "losses");
        if (!losses) {
            continue;
        }
        const char *name = json_string_value(json_object_get(one, "model"));
        tl_model *model = load_tiny(name, NULL);
        tl_trainer *trainer = trainer_of(model, all, one);
        const sample block = sample_of(name);
        for (size_t step = 0; step < STEPS; step++) {
            assert_near(accumulate(trainer, &block, block.weight) * block.weight,
                        json_number_value(json_array_get(losses, step)), 1e-4, name);
            ASSERT_OK(tl_trainer_step(trainer, number_of(all, "learning_rate"), &error));
        }
        tl_trainer_free(trainer);
        tl_model_free(model);
        checked++;
    }
    assert_int_equal(checked, 6);
    json_decref(all);
}

static bool record_loss(void *losses, const tl_train_progress *now) {
    ((double *)losses)[now->step] = now->loss;
    return true;
}

// The lines fill several blocks, with unequal numbers of targets, which each step adds up.
TEST(a_whole_run_follows_pytorchs_losses_under_each_schedule) {
    json_t *all = read_fixture("training");
    const char *lines = json_string_value(json_object_get(all, "lines"));
    const char *data = scratch_file("lines.jsonl", lines, strlen(lines));
    tl_model *model = load_tiny("llama", NULL);
    const char *const schedules[] = {"cosine", "linear", "constant"};
    for (size_t i = 0; i < 3; i++) {
        double losses[STEPS + 1] = {0};
        tl_train_options options = options_of(all);
        options.context = 48;
        options.accumulation_steps = 3;
        options.epochs = STEPS;
        options.schedule = schedules[i];
        options.warmup_ratio = 4.0 / STEPS;
        options.progress = record_loss;
        options.user = losses;
        const tl_tuning_options whole = {sizeof whole, .all_parameters = true};
        ASSERT_OK(
            tl_train_model(model, data, scratch_path(schedules[i]), &whole, &options, &error));
        const json_t *expected = json_object_get(json_object_get(all, "runs"), schedules[i]);
        for (size_t step = 0; step < STEPS; step++) {
            assert_near(losses[step + 1], json_number_value(json_array_get(expected, step)), 1e-4,
                        schedules[i]);
        }
    }
    tl_model_free(model);
    json_decref(all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_gradient_is_pytorchs_from_either_format),
        cmocka_unit_test(twenty_steps_of_adamw_follow_pytorchs_losses),
        cmocka_unit_test(a_whole_run_follows_pytorchs_losses_under_each_schedule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
