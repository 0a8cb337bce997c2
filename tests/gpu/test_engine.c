// Engines on the GPU: every way of decoding, one submission for each pass, and failing hardware.
#include "decode/random_heads.h"
#include "gpu/drivers.h"
#include "gpu/operations.h"

#define LLAMA FIXTURES "/models/llama"
#define BUDGET "\"kv_budget\": 16, \"kv_interval\": 8, \"draft\": \"none\""
#define LETTERS "\"logit_bias\": {\"65\": 9, \"66\": 9, \"67\": 9, \"68\": 9}"

static const char PROMPT[] = "one two, one two three, one two three four, one two three four five";

static const char *const METHODS[] = {
    "\"draft\": \"none\"",
    "\"temperature\": 1, \"n\": 3, \"draft\": \"none\"",
    "\"regex\": \"([ab]{2}, [cd] and ){2,9}[a-d]\", \"draft\": \"guide\"",
    "\"num_beams\": 3, \"draft\": \"none\"",
    "\"penalty_alpha\": 0.6, \"top_k\": 3, \"draft\": \"none\"",
    "\"dola_layers\": [0, 1], \"draft\": \"none\"",
    "\"draft\": \"model\", \"draft_tokens\": 4",
    "\"draft\": \"medusa\", \"medusa_top_k\": 2, " LETTERS,
    "\"lora\": \"tuned\", \"draft\": \"none\"",
    "\"kv_policy\": \"h2o\", " BUDGET,
    "\"kv_policy\": \"streaming\", " BUDGET,
};

static rig rig_with_everything(const char *device_name, int batch_size) {
    char json[8192];
    snprintf(json, sizeof json,
             "{\"device\": \"%s\", \"batch_size\": %d, \"kv_type\": \"f32\", \"medusa_heads\": "
             "\"%s\", \"draft_model\": \"%s\", \"lora\": \"tuned=%s\"}",
             device_name, batch_size, scratch_path("heads"), LLAMA, FIXTURES "/adapters/llama");
    return rig_open("llama", json);
}

static tl_request *submit_method(rig self, size_t index, const char *more) {
    char json[1024];
    snprintf(json, sizeof json, "{\"seed\": 3, \"max_tokens\": 24, %s%s}", METHODS[index], more);
    return submit(self, PROMPT, json);
}

TEST(every_method_picks_the_tokens_that_it_does_on_the_cpu) {
    rig cpu = rig_with_everything("cpu", 256);
    rig gpu = rig_with_everything("vulkan", 256);
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        json_t *expected = finish_whole(cpu, submit_method(cpu, i, ""));
        json_t *got = finish_whole(gpu, submit_method(gpu, i, ""));
        const bool drafts = !strstr(METHODS[i], "none");
        const json_t *accepted = json_object_get(json_object_get(got, "drafts"), "accepted");
        assert_true(list_size(got, "tokens") > 3 && (!drafts || json_integer_value(accepted) > 0));
        if (!json_equal(json_object_get(got, "tokens"), json_object_get(expected, "tokens"))) {
            fail_msg("%s gives %s", METHODS[i], text_field(got, "text"));
        }
        json_decref(expected);
        json_decref(got);
    }
    rig_close(gpu);
    rig_close(cpu);
}

TEST(answers_have_the_same_bits_alone_and_in_one_batch) {
    static const char SCORED[] = ", \"logprobs\": 2";
    rig narrow = rig_with_everything("vulkan", 9);
    rig wide = rig_with_everything("vulkan", 256);
    tl_request *together[COUNT_OF(METHODS)];
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        together[i] = submit_method(wide, i, SCORED);
    }
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        json_t *alone = finish(narrow, submit_method(narrow, i, SCORED));
        json_t *among = finish(wide, together[i]);
        assert_true(json_equal(alone, among));
        json_decref(alone);
        json_decref(among);
    }
    rig_close(wide);
    rig_close(narrow);
}

static stream *stream_of(rig self) {
    return ((gpu_device *)runner_device(self.engine->runner))->stream;
}

static VkResult VKAPI_CALL refuse_recording(VkCommandBuffer commands,
                                            const VkCommandBufferBeginInfo *how) {
    (void)commands, (void)how;
    return VK_ERROR_UNKNOWN;
}

TEST(a_step_is_one_submission_which_is_not_recorded_again) {
    rig self = rig_open("llama", "{\"device\": \"vulkan\"}");
    tl_request *request = submit(self, PROMPT, "{\"draft\": \"none\", \"ignore_eos\": true}");
    while (token_count(request) < 3) {
        tl_engine_step(self.engine);
    }
    const uint64_t before = stream_of(self)->queue.submissions;
    stream_of(self)->gpu.vk.BeginCommandBuffer = refuse_recording;
    for (int i = 0; i < 40; i++) {
        tl_engine_step(self.engine);
    }
    assert_int_equal(token_count(request), 43);
    assert_int_equal(stream_of(self)->queue.submissions, before + 40);
    tl_request_free(request);
    rig_close(self);
}

static VkResult VKAPI_CALL lose_device(VkQueue queue, uint32_t count, const VkSubmitInfo *work,
                                       VkFence fence) {
    (void)queue, (void)count, (void)work, (void)fence;
    return VK_ERROR_DEVICE_LOST;
}

static void assert_ends_with(rig self, tl_request *request, tl_status status, const char *words) {
    while (tl_engine_step(self.engine) > 0) {
    }
    ASSERT_FAILS(tl_request_status(request, &error), status, words);
    tl_request_free(request);
}

TEST(a_lost_device_ends_every_request_from_then_on_and_says_so) {
    rig self = rig_with_everything("vulkan", 256);
    tl_request *live[COUNT_OF(METHODS)];
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        live[i] = submit_method(self, i, "");
    }
    tl_engine_step(self.engine);
    tl_engine_step(self.engine);
    const PFN_vkQueueSubmit real = stream_of(self)->gpu.vk.QueueSubmit;
    stream_of(self)->gpu.vk.QueueSubmit = lose_device;
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        assert_ends_with(self, live[i], TL_ERR_DEVICE, "the GPU was lost");
    }
    stream_of(self)->gpu.vk.QueueSubmit = real;
    assert_ends_with(self, submit_method(self, 0, ""), TL_ERR_DEVICE, "the GPU was lost");
    rig_close(self);
}

static VkResult VKAPI_CALL refuse_memory(VkDevice on, const VkMemoryAllocateInfo *wanted,
                                         const VkAllocationCallbacks *host, VkDeviceMemory *out) {
    (void)on, (void)wanted, (void)host, (void)out;
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

TEST(a_full_gpu_fails_what_does_not_fit_and_then_goes_on) {
    rig self = rig_open("llama", "{\"device\": \"vulkan\"}");
    vulkan *vk = &stream_of(self)->gpu.vk;
    const PFN_vkAllocateMemory real = vk->AllocateMemory;
    vk->AllocateMemory = refuse_memory;
    assert_ends_with(self, submit(self, PROMPT, "{}"), TL_ERR_MEMORY,
                     "the KV cache: out of GPU memory while taking 64 MiB");
    tl_engine *second = NULL;
    ASSERT_FAILS(engine_new(&second, self.model, self.engine->settings, self.engine, &error),
                 TL_ERR_MEMORY, "the weights take 2 MiB: out of GPU memory");
    vk->AllocateMemory = real;
    json_decref(generate(self, PROMPT, "{\"max_tokens\": 2}"));
    rig_close(self);
}

TEST(working_memory_that_cannot_grow_ends_the_engine) {
    rig self = rig_open("llama", "{\"device\": \"vulkan\"}");
    json_decref(generate(self, PROMPT, "{\"max_tokens\": 2}"));
    stream_of(self)->gpu.vk.AllocateMemory = refuse_memory;
    assert_false(stream_prepare(stream_of(self), (stream_needs){.scratch = 100 << 20}));
    assert_ends_with(self, submit(self, "a", "{}"), TL_ERR_MEMORY, "grows with batch_size: out of");
    rig_close(self);
}

int main(void) {
    keep_drivers_loaded();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_picks_the_tokens_that_it_does_on_the_cpu),
        cmocka_unit_test(answers_have_the_same_bits_alone_and_in_one_batch),
        cmocka_unit_test(a_step_is_one_submission_which_is_not_recorded_again),
        cmocka_unit_test(a_lost_device_ends_every_request_from_then_on_and_says_so),
        cmocka_unit_test(a_full_gpu_fails_what_does_not_fit_and_then_goes_on),
        cmocka_unit_test(working_memory_that_cannot_grow_ends_the_engine),
    };
    return cmocka_run_group_tests(tests, write_heads, NULL);
}
