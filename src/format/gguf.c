// Parses and checks the structure of a GGUF file: header, metadata, and where each tensor lies.
#include "format/gguf.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/foreign.h"
#include "base/sizes.h"

enum { MAGIC_BYTES = 4, MAX_RANK = 4, DEFAULT_ALIGNMENT = 32, MAX_ALIGNMENT = 1 << 30 };

// By the number that a file gives each.
static const struct {
    gguf_kind kind;
    uint8_t size;
    bool is_signed;
} VALUE_TYPES[] = {
    {GGUF_INTEGER, 1, false}, {GGUF_INTEGER, 1, true},  {GGUF_INTEGER, 2, false},
    {GGUF_INTEGER, 2, true},  {GGUF_INTEGER, 4, false}, {GGUF_INTEGER, 4, true},
    {GGUF_FLOAT, 4, true},    {GGUF_BOOL, 1, false},    {GGUF_STRING, 0, false},
    {GGUF_ARRAY, 0, false},   {GGUF_INTEGER, 8, false}, {GGUF_INTEGER, 8, true},
    {GGUF_FLOAT, 8, true},
};

static const char *const TENSOR_TYPES[] = {
    "F32",   "F16",        "Q4_0",       "Q4_1",       "Q4_2",     "Q4_3",     "Q5_0",
    "Q5_1",  "Q8_0",       "Q8_1",       "Q2_K",       "Q3_K",     "Q4_K",     "Q5_K",
    "Q6_K",  "Q8_K",       "IQ2_XXS",    "IQ2_XS",     "IQ3_XXS",  "IQ1_S",    "IQ4_NL",
    "IQ3_S", "IQ2_S",      "IQ4_XS",     "I8",         "I16",      "I32",      "I64",
    "F64",   "IQ1_M",      "BF16",       "Q4_0_4_4",   "Q4_0_4_8", "Q4_0_8_8", "TQ1_0",
    "TQ2_0", "IQ4_NL_4_4", "IQ4_NL_4_8", "IQ4_NL_8_8", "MXFP4",    "NVFP4",    "Q1_0",
    "Q2_0",  "F8_E4M3",
};

unsigned gguf_value_number(const gguf_array *values) {
    unsigned number = 0;
    while (number + 1 < COUNT_OF(VALUE_TYPES) &&
           (VALUE_TYPES[number].kind != values->kind ||
            VALUE_TYPES[number].size != values->item_size ||
            VALUE_TYPES[number].is_signed != values->is_signed)) {
        number++;
    }
    return number;
}

unsigned gguf_tensor_number(block_type type) {
    unsigned number = 0;
    while (number + 1 < COUNT_OF(TENSOR_TYPES) && tensor_type_named(TENSOR_TYPES[number]) != type) {
        number++;
    }
    return number;
}

typedef struct parser {
    gguf_file *file;
    cursor input;
    tl_error *error;
} parser;

static tl_status check_complete(const parser *self) {
    if (self->input.overrun) {
        return FAIL(self->error, TL_ERR_FORMAT,
                    "%s: the file is incomplete: it ends within its header; download it again",
                    self->file->path);
    }
    return TL_OK;
}

bool gguf_has_magic(const void *data, size_t size) {
    return size > 0 && memcmp(data, "GGUF", MIN(size, MAGIC_BYTES)) == 0;
}

static tl_status check_magic(const gguf_file *file, tl_error *error) {
    const mapped_file *mapping = &file->mapping;
    if (gguf_has_magic(mapping->data, mapping->size)) {
        return TL_OK;
    }
    const char *foreign = foreign_content(mapping->data, mapping->size);
    return FAIL(error, TL_ERR_FORMAT, "%s: not a GGUF file%s%s", file->path,
                foreign ? ": it is " : "", foreign ? foreign : "");
}

static tl_status read_version(parser *self) {
    cursor_take(&self->input, MAGIC_BYTES, 1);
    const uint64_t version = cursor_unsigned(&self->input, 4);
    TRY(check_complete(self));
    if (version != 0 && version % (1 << 24) == 0) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED,
                    "%s: big-endian GGUF is not supported; use the little-endian file",
                    self->file->path);
    }
    if (version != 2 && version != 3) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED,
                    "%s: GGUF version %" PRIu64 " is not supported, only 2 and 3", self->file->path,
                    version);
    }
    return TL_OK;
}

static tl_status read_name(parser *self, const char **name) {
    const uint64_t size = cursor_unsigned(&self->input, 8);
    const uint8_t *bytes = cursor_take(&self->input, size, 1);
    TRY(check_complete(self));
    if (size > GGUF_MAX_NAME) {
        return FAIL(self->error, TL_ERR_FORMAT,
                    "%s: the name at byte %td is damaged, or past the limit of %d bytes",
                    self->file->path, bytes - self->file->mapping.data, GGUF_MAX_NAME);
    }
    if (memchr(bytes, 0, (size_t)size)) {
        return FAIL(self->error, TL_ERR_FORMAT, "%s: the name at byte %td is damaged",
                    self->file->path, bytes - self->file->mapping.data);
    }
    *name = arena_copy(&self->file->memory, bytes, (size_t)size);
    return *name ? TL_OK : FAIL_MEMORY(self->error);
}

static tl_status read_value_type(parser *self, const char *key, gguf_array *values) {
    const uint64_t type = cursor_unsigned(&self->input, 4);
    if (type >= COUNT_OF(VALUE_TYPES)) {
        return FAIL(self->error, TL_ERR_FORMAT, "%s: %s has the unknown value type %" PRIu64,
                    self->file->path, key, type);
    }
    values->kind = VALUE_TYPES[type].kind;
    values->item_size = VALUE_TYPES[type].size;
    values->is_signed = VALUE_TYPES[type].is_signed;
    return TL_OK;
}

static void skip_plain_items(cursor *input, const gguf_array *values, uint64_t count) {
    if (values->kind != GGUF_STRING) {
        cursor_take(input, count, values->item_size);
        return;
    }
    for (uint64_t i = 0; i < count && !input->overrun; i++) {
        cursor_take(input, cursor_unsigned(input, 8), 1);
    }
}

static tl_status skip_inner_arrays(parser *self, const char *key, uint64_t count) {
    uint64_t left[GGUF_MAX_NESTING - 1] = {count};  // arrays still to come at each depth
    size_t depth = 0;
    while (!self->input.overrun && (depth > 0 || left[0] > 0)) {
        if (left[depth] == 0) {
            depth--;
            continue;
        }
        left[depth]--;
        gguf_array inner = {0};
        TRY(read_value_type(self, key, &inner));
        const uint64_t inner_count = cursor_unsigned(&self->input, 8);
        if (inner.kind != GGUF_ARRAY) {
            skip_plain_items(&self->input, &inner, inner_count);
        } else if (++depth < COUNT_OF(left)) {
            left[depth] = inner_count;
        } else {
            return FAIL(self->error, TL_ERR_LIMIT, "%s: %s nests more than %d arrays",
                        self->file->path, key, GGUF_MAX_NESTING);
        }
    }
    return TL_OK;
}

static tl_status read_entry(parser *self, gguf_entry *entry) {
    gguf_array *values = &entry->values;
    TRY(read_name(self, &entry->key));
    TRY(read_value_type(self, entry->key, values));
    uint64_t count = 1;
    entry->is_array = values->kind == GGUF_ARRAY;
    if (entry->is_array) {
        TRY(read_value_type(self, entry->key, values));
        count = cursor_unsigned(&self->input, 8);
    }
    values->items = self->input;
    if (values->kind == GGUF_ARRAY) {
        TRY(skip_inner_arrays(self, entry->key, count));
    } else {
        skip_plain_items(&self->input, values, count);
    }
    values->items.left -= self->input.left;
    values->count = (size_t)count;
    return check_complete(self);
}

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const gguf_entry *)left)->key, ((const gguf_entry *)right)->key);
}

static tl_status read_entries(parser *self, size_t count) {
    gguf_file *file = self->file;
    file->entries = arena_allocate(&file->memory, count, sizeof *file->entries);
    if (!file->entries) {
        return FAIL_MEMORY(self->error);
    }
    file->entry_count = count;
    for (size_t i = 0; i < count; i++) {
        TRY(read_entry(self, &file->entries[i]));
    }
    qsort(file->entries, count, sizeof *file->entries, compare_keys);
    for (size_t i = 1; i < count; i++) {
        if (compare_keys(&file->entries[i - 1], &file->entries[i]) == 0) {
            return FAIL(self->error, TL_ERR_FORMAT, "%s: %s comes twice", file->path,
                        file->entries[i].key);
        }
    }
    return TL_OK;
}

const gguf_entry *gguf_find(const gguf_file *self, const char *key) {
    const gguf_entry wanted = {.key = key};
    return bsearch(&wanted, self->entries, self->entry_count, sizeof wanted, compare_keys);
}

static tl_status read_tensor(parser *self, uint64_t *offset) {
    tensor item = {.path = self->file->path, .file = self->file->mapping};
    TRY(read_name(self, &item.name));
    const uint64_t rank = cursor_unsigned(&self->input, 4);
    if (rank > MAX_RANK) {
        return FAIL(self->error, TL_ERR_FORMAT,
                    "%s: tensor %s has %" PRIu64 " dimensions; GGUF allows %d", item.path,
                    item.name, rank, MAX_RANK);
    }
    item.rank = (int)rank;
    for (int i = item.rank - 1; i >= 0; i--) {
        item.shape[i] = cursor_unsigned(&self->input, 8);
    }
    const uint64_t type = cursor_unsigned(&self->input, 4);
    *offset = cursor_unsigned(&self->input, 8);
    TRY(check_complete(self));
    if (type >= COUNT_OF(TENSOR_TYPES)) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED, "%s: tensor %s has the unknown type %" PRIu64,
                    item.path, item.name, type);
    }
    item.type_name = TENSOR_TYPES[type];
    item.type = tensor_type_named(item.type_name);
    return tensor_list_add(&self->file->tensors, &item, self->error);
}

// Offsets count from the first aligned byte after the header.
static tl_status place_tensors(parser *self, const uint64_t *offsets) {
    gguf_file *file = self->file;
    int64_t alignment = DEFAULT_ALIGNMENT;
    TRY(gguf_get_integer(file, "general.alignment", &alignment, self->error));
    if (alignment < 1 || alignment > MAX_ALIGNMENT) {
        return FAIL(self->error, TL_ERR_FORMAT, "%s: general.alignment cannot be %" PRId64,
                    file->path, alignment);
    }
    const size_t header_size = file->mapping.size - self->input.left;
    const size_t start = ROUND_UP(header_size, (size_t)alignment);
    for (size_t i = 0; i < file->tensors.count; i++) {
        tensor *item = &file->tensors.items[i];
        if (offsets[i] % (uint64_t)alignment != 0) {
            return FAIL(self->error, TL_ERR_FORMAT, "%s: the offset of tensor %s is not aligned",
                        file->path, item->name);
        }
        if (item->type != BLOCK_TYPE_COUNT) {
            TRY(tensor_place(item, start, offsets[i], self->error));
        }
    }
    return TL_OK;
}

static tl_status read_tensors(parser *self, size_t count) {
    uint64_t *offsets = arena_allocate(&self->file->memory, count, sizeof *offsets);
    if (!offsets) {
        return FAIL_MEMORY(self->error);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(read_tensor(self, &offsets[i]));
    }
    TRY(place_tensors(self, offsets));
    return tensor_list_sort(&self->file->tensors, self->error);
}

static tl_status parse(gguf_file *file, const char *path, tl_error *error) {
    file->path = arena_copy(&file->memory, path, strlen(path));
    if (!file->path) {
        return FAIL_MEMORY(error);
    }
    TRY(file_map(&file->mapping, path, error));
    TRY(check_magic(file, error));
    parser self = {file, {.next = file->mapping.data, .left = file->mapping.size}, error};
    TRY(read_version(&self));
    const uint64_t tensor_count = cursor_unsigned(&self.input, 8);
    const uint64_t key_count = cursor_unsigned(&self.input, 8);
    TRY(check_complete(&self));
    if (tensor_count > TENSOR_MAX_COUNT || key_count > GGUF_MAX_KEYS) {
        return FAIL(error, TL_ERR_LIMIT,
                    "%s: declares %" PRIu64 " tensors and %" PRIu64
                    " keys; the limits are %d and %d",
                    path, tensor_count, key_count, TENSOR_MAX_COUNT, GGUF_MAX_KEYS);
    }
    TRY(read_entries(&self, (size_t)key_count));
    return read_tensors(&self, (size_t)tensor_count);
}

tl_status gguf_open(gguf_file *out, const char *path, tl_error *error) {
    *out = (gguf_file){0};
    const tl_status status = parse(out, path, error);
    if (status != TL_OK) {
        gguf_close(out);
    }
    return status;
}

void gguf_close(gguf_file *self) {
    tensor_list_free(&self->tensors);
    file_unmap(&self->mapping);
    arena_free(&self->memory);
    *self = (gguf_file){0};
}
