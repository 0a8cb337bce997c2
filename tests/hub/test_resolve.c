// Names resolved from the file system and from a cache that the Python client made, offline.
#include <stdlib.h>

#include "hub/names.h"
#include "support/testing.h"
#include "tokenloom/hub.h"

#define COMMIT "0123456789abcdef0123456789abcdef01234567"

static void cache_file(const char *repository, const char *path) {
    scratch_file(location_of("models--acme--%s/refs/main", repository).text, COMMIT "\n", 41);
    scratch_file(location_of("models--acme--%s/snapshots/" COMMIT "/%s", repository, path).text,
                 "{}", 2);
}

static void assert_resolves(const char *name, const tl_hub_options *options, const char *ending) {
    char *path = NULL;
    ASSERT_OK(tl_hub_resolve(&path, name, options, &error));
    assert_true(ends_like(path, ending));
    tl_free(path);
}

static int go_offline(void **state) {
    (void)state;
    return setenv("HF_HUB_OFFLINE", "1", 1) || setenv("HF_HUB_CACHE", scratch_path(""), 1);
}

TEST(a_path_that_exists_stands_for_itself) {
    const char *file = scratch_file("model.gguf", "", 0);
    assert_resolves(file, NULL, file);
    char *path = NULL;
    const tl_hub_options options = {.size = sizeof options, .revision = "v2"};
    ASSERT_FAILS(tl_hub_resolve(&path, file, &options, &error), TL_ERR_ARGUMENT, "no revisions");
}

TEST(a_tokenizer_alone_is_enough_only_without_weights) {
    cache_file("words", "tokenizer.json");
    const tl_hub_options options = {.size = sizeof options, .skip_weights = true};
    assert_resolves("acme/words", &options, "/snapshots/" COMMIT);
    char *path = NULL;
    ASSERT_FAILS(tl_hub_resolve(&path, "acme/words", NULL, &error), TL_ERR_IO, "incomplete");
    assert_null(path);
    cache_file("words", "config.json");
    cache_file("words", "model.safetensors");
    assert_resolves("acme/words", NULL, "/snapshots/" COMMIT);
}

TEST(a_gguf_file_is_found_in_a_folder_of_the_snapshot) {
    cache_file("packed", "small/tiny_q4_0.gguf");
    cache_file("packed", "tiny-BF16.gguf");
    assert_resolves("acme/packed:Q4_0", NULL, COMMIT "/small/tiny_q4_0.gguf");
    assert_resolves("acme/packed:tiny-bf16.gguf", NULL, COMMIT "/tiny-BF16.gguf");
    char *path = NULL;
    ASSERT_FAILS(tl_hub_resolve(&path, "acme/packed:F16", NULL, &error), TL_ERR_IO, "BF16");
}

TEST(a_damaged_ref_is_not_followed) {
    scratch_file("models--acme--damaged/refs/main", "../..", 5);
    char *path = NULL;
    ASSERT_FAILS(tl_hub_resolve(&path, "acme/damaged", NULL, &error), TL_ERR_IO,
                 "not in the cache");
}

TEST(wrong_arguments_are_refused) {
    char *path = NULL;
    ASSERT_FAILS(tl_hub_resolve(&path, NULL, NULL, &error), TL_ERR_ARGUMENT, "NULL");
    ASSERT_FAILS(tl_hub_resolve(&path, "", NULL, &error), TL_ERR_ARGUMENT, "empty");
    ASSERT_FAILS(tl_hub_resolve(&path, "acme/x:", NULL, &error), TL_ERR_ARGUMENT, "tag");
    ASSERT_FAILS(tl_hub_resolve(&path, "acme/x", &(tl_hub_options){0}, &error), TL_ERR_ARGUMENT,
                 "size");
    assert_int_equal(tl_hub_resolve(&path, "acme/absent", NULL, NULL), TL_ERR_IO);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_that_exists_stands_for_itself),
        cmocka_unit_test(a_tokenizer_alone_is_enough_only_without_weights),
        cmocka_unit_test(a_gguf_file_is_found_in_a_folder_of_the_snapshot),
        cmocka_unit_test(a_damaged_ref_is_not_followed),
        cmocka_unit_test(wrong_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, go_offline, NULL);
}
