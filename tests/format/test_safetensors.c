// The safetensors reader, on whole, sharded, cut and damaged files.
#include "base/sizes.h"
#include "format/safetensors.h"
#include "format/writing.h"

#define ENTRY(name, type, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

static const char HEADER[] = "{\"__metadata__\":{\"format\":\"pt\"},"  //
    ENTRY("mask", "BOOL", "4", "0,4") ","                              //
    ENTRY("matrix", "BF16", "2,3", "4,16") ","                         //
    ENTRY("empty", "F16", "0", "16,16") ","                            //
    ENTRY("scalar", "F32", "", "16,20") "}  ";

static buffer sample(const char *header) {
    buffer file = {0};
    put_string(&file, header);
    for (size_t i = 0; i < 20; i++) {
        put_number(&file, i, 1);
    }
    return file;
}

static const char *written(const char *name, const char *header) {
    buffer file = sample(header);
    return save(&file, name);
}

TEST(tensors_are_found_by_name_with_type_shape_and_data) {
    safetensors file;
    ASSERT_OK(safetensors_open(&file, written("whole", HEADER), &error));
    assert_int_equal(file.tensors.count, 4);
    const tensor *item = tensor_list_find(&file.tensors, "matrix");
    assert_true(item->rank == 2 && item->shape[0] == 2 && item->shape[1] == 3);
    assert_true(item->type == BLOCK_BF16 && item->size == 12 && item->data[0] == 4);
    item = tensor_list_find(&file.tensors, "scalar");
    assert_true(item->rank == 0 && item->size == 4 && item->data[0] == 16);
    ASSERT_FAILS(tensor_check_type(tensor_list_find(&file.tensors, "mask"), &error),
                 TL_ERR_UNSUPPORTED, "whole: tensor mask has type BOOL");
    safetensors_close(&file);
}

TEST(a_file_cut_anywhere_is_named_as_incomplete) {
    buffer whole = sample(HEADER);
    for (size_t size = 1; size < whole.size; size++) {
        safetensors file;
        ASSERT_FAILS(safetensors_open(&file, scratch_file("cut", whole.data, size), &error),
                     TL_ERR_FORMAT, "cut: the file is incomplete");
    }
    buffer_free(&whole);
}

TEST(a_damaged_byte_is_refused_or_leaves_every_tensor_within_the_file) {
    buffer bytes = sample(HEADER);
    for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
        uint8_t *byte = (uint8_t *)bytes.data + bit / 8;
        *byte ^= 1 << bit % 8;
        const char *path = scratch_file("damaged", bytes.data, bytes.size);
        *byte ^= 1 << bit % 8;
        safetensors file;
        tl_error error;
        if (safetensors_open(&file, path, &error) != TL_OK) {
            assert_non_null(strstr(error.message, "damaged: "));
        }
        for (size_t i = 0; i < file.tensors.count; i++) {
            const tensor *item = &file.tensors.items[i];
            assert_true(!item->data || item->data + item->size <= item->file.data + bytes.size);
        }
        safetensors_close(&file);
    }
    buffer_free(&bytes);
}

TEST(bad_headers_are_refused_with_their_cause) {
    static const char *const cases[][2] = {
        {"[]", "not a safetensors file"},
        {"{\"x\":", "bad: line 1"},
        {"{\"x\":1}", "tensor x needs a dtype"},
        {"{" ENTRY("x", "F32", "-1", "0,4") "}", "tensor x needs a dtype"},
        {"{" ENTRY("x", "F32", "1,1,1,1,1,1,1,1,1", "0,4") "}", "at most 8 sizes"},
        {"{" ENTRY("x", "F32", "1", "0") "}", "two data_offsets"},
        {"{" ENTRY("x", "F32", "2", "0,4") "}", "tensor x do not fit its shape"},
        {"{" ENTRY("x", "F32", "1", "4,0") "}", "tensor x do not fit its shape"},
        {"{" ENTRY("x", "F32", "4294967296,4294967296", "0,0") "}", "impossibly large"},
        {"{" ENTRY("x", "F32", "5", "0,20") "," ENTRY("y", "F32", "1", "4,8") "}", "y overlap"},
        {"{" ENTRY("x", "F32", "4", "0,16") "}", "bad: the file is longer than its header says"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        safetensors file;
        ASSERT_FAILS(safetensors_open(&file, written("bad", cases[i][0]), &error), TL_ERR_FORMAT,
                     cases[i][1]);
    }
}

TEST(foreign_files_are_named) {
    static const char pointer[] = "version https://git-lfs.github.com/spec/v1\n";
    safetensors file;
    ASSERT_FAILS(safetensors_open(&file, scratch_file("lfs", pointer, strlen(pointer)), &error),
                 TL_ERR_FORMAT, "not a safetensors file: it is a Git LFS pointer");
    ASSERT_FAILS(safetensors_open(&file, scratch_file("none", "", 0), &error), TL_ERR_FORMAT,
                 "it is empty");
}

static tl_status open_index(safetensors *out, const char *index, tl_error *error) {
    written("shards/one", "{" ENTRY("a", "F32", "1", "0,4") "," ENTRY("c", "F32", "4", "4,20") "}");
    written("shards/two", "{" ENTRY("b", "F32", "3", "8,20") "}");
    written("shards/copy", "{" ENTRY("b", "F32", "3", "8,20") "}");
    const char *path = scratch_file("shards/index.json", index, strlen(index));
    return safetensors_open_index(out, path, scratch_path("shards"), error);
}

TEST(an_index_joins_its_files) {
    safetensors files;
    ASSERT_OK(
        open_index(&files, "{\"weight_map\":{\"a\":\"one\",\"b\":\"two\",\"c\":\"one\"}}", &error));
    assert_int_equal(files.tensors.count, 3);
    assert_int_equal(tensor_list_find(&files.tensors, "b")->data[0], 8);
    assert_string_equal(tensor_list_find(&files.tensors, "c")->path, scratch_path("shards/one"));
    safetensors_close(&files);
}

TEST(a_bad_index_is_refused) {
    safetensors files;
    ASSERT_FAILS(open_index(&files, "{}", &error), TL_ERR_FORMAT, "weight_map is missing");
    ASSERT_FAILS(open_index(&files, "{\"weight_map\":{\"a\":\"one\",\"b\":\"lost\"}}", &error),
                 TL_ERR_IO, "shards/lost: No such file");
    ASSERT_FAILS(open_index(&files, "{\"weight_map\":{\"a\":\"../shards/one\"}}", &error),
                 TL_ERR_FORMAT, "a must map to a file in the same folder");
    ASSERT_FAILS(open_index(&files, "{\"weight_map\":{\"a\":\"two\",\"b\":\"copy\"}}", &error),
                 TL_ERR_FORMAT, "tensor b comes twice");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_are_found_by_name_with_type_shape_and_data),
        cmocka_unit_test(a_file_cut_anywhere_is_named_as_incomplete),
        cmocka_unit_test(a_damaged_byte_is_refused_or_leaves_every_tensor_within_the_file),
        cmocka_unit_test(bad_headers_are_refused_with_their_cause),
        cmocka_unit_test(foreign_files_are_named),
        cmocka_unit_test(an_index_joins_its_files),
        cmocka_unit_test(a_bad_index_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
