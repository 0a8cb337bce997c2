// The GGUF reader, on whole, cut and damaged files.
#include "base/half.h"
#include "base/sizes.h"
#include "format/gguf.h"
#include "format/writing.h"

enum { TYPE_F32 = 0, TYPE_Q8_0 = 8, TYPE_IQ2_XS = 17, TYPE_MXFP4 = 39, TYPE_I64 = 27 };

static buffer start(uint32_t version, uint64_t tensors, uint64_t keys) {
    buffer file = {0};
    put_bytes(&file, "GGUF", 4);
    put_number(&file, version, 4);
    put_number(&file, tensors, 8);
    put_number(&file, keys, 8);
    return file;
}

static void put_items(buffer *file, int type, uint64_t count) {
    put_number(file, (uint64_t)type, 4);
    put_number(file, count, 8);
}

static void put_tensor(buffer *file, const char *name, uint64_t rows, uint64_t columns, int type,
                       uint64_t offset) {
    put_string(file, name);
    put_number(file, 2, 4);
    put_number(file, columns, 8);
    put_number(file, rows, 8);
    put_number(file, (uint64_t)type, 4);
    put_number(file, offset, 8);
}

static void put_data(buffer *file, size_t alignment, size_t size) {
    put_padding(file, alignment);
    for (size_t i = 0; i < size; i++) {
        put_number(file, i, 1);
    }
}

static buffer sample(uint32_t version) {
    buffer file = start(version, 2, 9);
    put_key(&file, "general.alignment", VALUE_U32);
    put_number(&file, 64, 4);
    put_key(&file, "nested", VALUE_ARRAY);
    put_items(&file, VALUE_ARRAY, 2);
    put_items(&file, VALUE_ARRAY, 1);
    put_items(&file, VALUE_U16, 1);
    put_number(&file, 7, 2);
    put_items(&file, VALUE_STRING, 1);
    put_string(&file, "inner");
    put_key(&file, "negative", VALUE_I8);
    put_number(&file, 0xFE, 1);
    put_key(&file, "huge", VALUE_U64);
    put_number(&file, UINT64_MAX, 8);
    put_key(&file, "flag", VALUE_BOOL);
    put_number(&file, 1, 1);
    put_key(&file, "name", VALUE_STRING);
    put_string(&file, "loom");
    put_key(&file, "words", VALUE_ARRAY);
    put_items(&file, VALUE_STRING, 2);
    put_string(&file, "");
    put_string(&file, "weft");
    put_key(&file, "scores", VALUE_ARRAY);
    put_items(&file, VALUE_F32, 1);
    put_number(&file, float_to_bits(-1.5F), 4);
    put_key(&file, "wide", VALUE_F64);
    put_bytes(&file, &(double){0.1}, 8);
    put_tensor(&file, "second", 2, 3, TYPE_F32, 0);
    put_tensor(&file, "first", 1, 32, TYPE_Q8_0, 64);
    put_data(&file, 64, 64 + 34);
    return file;
}

static gguf_file opened(buffer bytes) {
    gguf_file file;
    ASSERT_OK(gguf_open(&file, save(&bytes, "sample.gguf"), &error));
    return file;
}

static void assert_refused(buffer bytes, tl_status status, const char *words) {
    gguf_file file;
    ASSERT_FAILS(gguf_open(&file, save(&bytes, "bad.gguf"), &error), status, words);
}

TEST(values_of_every_kind_are_read) {
    gguf_file file = opened(sample(3));
    int64_t integer = 0;
    ASSERT_OK(gguf_get_integer(&file, "negative", &integer, &error));
    assert_true(integer == -2);
    ASSERT_OK(gguf_get_integer(&file, "huge", &integer, &error));
    assert_true(integer == INT64_MAX);
    bool flag = false;
    ASSERT_OK(gguf_get_bool(&file, "flag", &flag, &error));
    assert_true(flag);
    gguf_string name = {0};
    ASSERT_OK(gguf_get_string(&file, "name", &name, &error));
    assert_true(gguf_string_equals(name, "loom"));
    assert_false(gguf_string_equals(name, "loo"));
    gguf_array array = {0};
    ASSERT_OK(gguf_get_array(&file, "words", GGUF_STRING, &array, &error));
    assert_int_equal(array.count, 2);
    assert_int_equal(gguf_next_string(&array).size, 0);
    assert_true(gguf_string_equals(gguf_next_string(&array), "weft"));
    assert_int_equal(gguf_next_string(&array).size, 0);
    ASSERT_OK(gguf_get_array(&file, "scores", GGUF_FLOAT, &array, &error));
    assert_true(gguf_next_float(&array) == -1.5);
    array = gguf_find(&file, "wide")->values;
    assert_true(gguf_next_float(&array) == 0.1);
    gguf_close(&file);
}

TEST(an_absent_key_keeps_the_default_and_a_wrong_type_is_named) {
    gguf_file file = opened(sample(3));
    int64_t integer = 5;
    ASSERT_OK(gguf_get_integer(&file, "absent", &integer, &error));
    assert_int_equal(integer, 5);
    ASSERT_FAILS(gguf_require(&file, "absent", &error), TL_ERR_FORMAT,
                 "sample.gguf: absent is missing");
    ASSERT_FAILS(gguf_get_integer(&file, "words", &integer, &error), TL_ERR_FORMAT,
                 "sample.gguf: words has type string array, expected integer");
    gguf_close(&file);
}

TEST(tensors_have_their_shape_outermost_first_in_both_versions) {
    for (uint32_t version = 2; version <= 3; version++) {
        gguf_file file = opened(sample(version));
        const tensor *floats = tensor_list_find(&file.tensors, "second");
        assert_true(floats->rank == 2 && floats->shape[0] == 2 && floats->shape[1] == 3);
        assert_true(floats->type == BLOCK_F32 && floats->size == 24 && floats->data[1] == 1);
        const tensor *blocks = tensor_list_find(&file.tensors, "first");
        assert_true(blocks->type == BLOCK_Q8_0 && blocks->size == 34 && blocks->data[0] == 64);
        assert_null(tensor_list_find(&file.tensors, "third"));
        gguf_close(&file);
    }
}

TEST(a_file_without_tensors_needs_no_padding) {
    gguf_file file = opened(start(3, 0, 0));
    assert_null(tensor_list_find(&file.tensors, "any"));
    assert_null(gguf_find(&file, "any"));
    gguf_close(&file);
}

TEST(a_file_cut_anywhere_is_named_as_incomplete) {
    buffer whole = sample(3);
    for (size_t size = 1; size < whole.size; size++) {
        gguf_file file;
        ASSERT_FAILS(gguf_open(&file, scratch_file("cut.gguf", whole.data, size), &error),
                     TL_ERR_FORMAT, "cut.gguf: the file is incomplete");
    }
    buffer_free(&whole);
}

static void assert_within(const mapped_file *file, const uint8_t *start, size_t size) {
    assert_true(start >= file->data && size <= (size_t)(file->data + file->size - start));
}

TEST(a_damaged_byte_is_refused_or_leaves_everything_within_the_file) {
    static const uint8_t flips[] = {0x01, 0x08, 0x80, 0xFF};
    buffer bytes = sample(3);
    for (size_t i = 0; i < bytes.size * sizeof flips; i++) {
        uint8_t *byte = (uint8_t *)bytes.data + i / sizeof flips;
        *byte ^= flips[i % sizeof flips];
        const char *path = scratch_file("damaged.gguf", bytes.data, bytes.size);
        *byte ^= flips[i % sizeof flips];
        gguf_file file;
        tl_error error;
        if (gguf_open(&file, path, &error) != TL_OK) {
            assert_non_null(strstr(error.message, "damaged.gguf: "));
            continue;
        }
        for (size_t k = 0; k < file.entry_count; k++) {
            const cursor *items = &file.entries[k].values.items;
            assert_within(&file.mapping, items->next, items->left);
        }
        for (size_t k = 0; k < file.tensors.count; k++) {
            const tensor *item = &file.tensors.items[k];
            if (item->data) {
                assert_within(&file.mapping, item->data, item->size);
            }
        }
        gguf_close(&file);
    }
    buffer_free(&bytes);
}

TEST(foreign_files_and_other_versions_are_named) {
    static const char *const cases[][2] = {
        {"", "not a GGUF file: it is empty"},
        {"version https://git-lfs.github.com/spec/v1\n", "it is a Git LFS pointer"},
        {"<!DOCTYPE html><html>", "it is a web page"},
        {"plain words", "bad.gguf: not a GGUF file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buffer file = {0};
        put_bytes(&file, cases[i][0], strlen(cases[i][0]));
        assert_refused(file, TL_ERR_FORMAT, cases[i][1]);
    }
    assert_refused(sample(1), TL_ERR_UNSUPPORTED, "GGUF version 1");
    assert_refused(sample(3 << 24), TL_ERR_UNSUPPORTED, "big-endian");
}

TEST(counts_and_nesting_past_the_limits_are_refused) {
    assert_refused(start(3, UINT64_MAX, 0), TL_ERR_LIMIT, "18446744073709551615 tensors");
    assert_refused(start(3, 0, GGUF_MAX_KEYS + 1), TL_ERR_LIMIT, "65537 keys");
    buffer file = start(3, 0, 1);
    put_key(&file, "deep", VALUE_ARRAY);
    for (int i = 0; i < GGUF_MAX_NESTING; i++) {
        put_items(&file, VALUE_ARRAY, 1);
    }
    put_items(&file, VALUE_U16, 0);
    assert_refused(file, TL_ERR_LIMIT, "deep nests more than 8 arrays");
}

TEST(a_repeated_key_is_refused) {
    buffer file = start(3, 0, 2);
    for (int i = 0; i < 2; i++) {
        put_key(&file, "again", VALUE_BOOL);
        put_number(&file, 0, 1);
    }
    assert_refused(file, TL_ERR_FORMAT, "again comes twice");
}

static buffer two_tensors(const char *name, uint64_t rows, uint64_t columns, int type,
                          uint64_t offset) {
    buffer file = start(3, 2, 0);
    put_tensor(&file, "good", 1, 16, TYPE_F32, 0);
    put_tensor(&file, name, rows, columns, type, offset);
    put_data(&file, 32, 256);
    return file;
}

TEST(impossible_tensors_are_refused_by_name) {
    assert_refused(two_tensors("good", 1, 1, TYPE_F32, 64), TL_ERR_FORMAT, "good comes twice");
    assert_refused(two_tensors("x", 1, 1, TYPE_F32, 32), TL_ERR_FORMAT, "good and x overlap");
    assert_refused(two_tensors("x", 1, 1, TYPE_F32, 65), TL_ERR_FORMAT, "x is not aligned");
    assert_refused(two_tensors("x", 1, 8, TYPE_F32, UINT64_MAX - 31), TL_ERR_FORMAT,
                   "ends before the end of tensor x");
    assert_refused(two_tensors("x", 1, 33, TYPE_Q8_0, 64), TL_ERR_FORMAT, "not whole blocks");
    assert_refused(two_tensors("x", 1ULL << 32, 1ULL << 32, TYPE_F32, 64), TL_ERR_FORMAT,
                   "x has an impossibly large shape");
    assert_refused(two_tensors("x", 1, 1, 999, 64), TL_ERR_UNSUPPORTED, "unknown type 999");
}

TEST(an_unsupported_type_is_named_only_when_it_is_needed) {
    static const struct {
        int type;
        const char *words;
    } cases[] = {
        {TYPE_IQ2_XS, "x has type IQ2_XS"}, {TYPE_MXFP4, "type MXFP4"}, {TYPE_I64, "type I64"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gguf_file file = opened(two_tensors("x", 1, 256, cases[i].type, 64));
        ASSERT_OK(tensor_check_type(tensor_list_find(&file.tensors, "good"), &error));
        ASSERT_FAILS(tensor_check_type(tensor_list_find(&file.tensors, "x"), &error),
                     TL_ERR_UNSUPPORTED, cases[i].words);
        gguf_close(&file);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_of_every_kind_are_read),
        cmocka_unit_test(an_absent_key_keeps_the_default_and_a_wrong_type_is_named),
        cmocka_unit_test(tensors_have_their_shape_outermost_first_in_both_versions),
        cmocka_unit_test(a_file_without_tensors_needs_no_padding),
        cmocka_unit_test(a_file_cut_anywhere_is_named_as_incomplete),
        cmocka_unit_test(a_damaged_byte_is_refused_or_leaves_everything_within_the_file),
        cmocka_unit_test(foreign_files_and_other_versions_are_named),
        cmocka_unit_test(counts_and_nesting_past_the_limits_are_refused),
        cmocka_unit_test(a_repeated_key_is_refused),
        cmocka_unit_test(impossible_tensors_are_refused_by_name),
        cmocka_unit_test(an_unsupported_type_is_named_only_when_it_is_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
