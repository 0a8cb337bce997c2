// Lays out the keys and the list of tensors of a GGUF file.
#include "format/gguf_writer.h"

#include "base/sizes.h"

enum { VERSION = 3 };

static void add_bytes(gguf_writer *self, const void *bytes, size_t size) {
    self->failed |= !buffer_append(&self->entries, bytes, size);
}

static void add_unsigned(gguf_writer *self, uint64_t value, size_t size) {
    add_bytes(self, &value, size);
}

void gguf_add_integer(gguf_writer *self, gguf_type type, int32_t value) {
    add_bytes(self, &value, type == GGUF_TYPE_BOOL ? 1 : sizeof value);
}

void gguf_add_float(gguf_writer *self, float value) {
    add_bytes(self, &value, sizeof value);
}

void gguf_add_string(gguf_writer *self, gguf_string text) {
    add_unsigned(self, text.size, 8);
    add_bytes(self, text.data, text.size);
}

static void put_key(gguf_writer *self, const char *key, unsigned type) {
    add_unsigned(self, strlen(self->prefix) + strlen(key), 8);
    add_bytes(self, self->prefix, strlen(self->prefix));
    add_bytes(self, key, strlen(key));
    add_unsigned(self, type, 4);
    self->count++;
}

void gguf_put_integer(gguf_writer *self, const char *key, gguf_type type, int32_t value) {
    put_key(self, key, type);
    gguf_add_integer(self, type, value);
}

void gguf_put_float(gguf_writer *self, const char *key, double value) {
    put_key(self, key, GGUF_TYPE_FLOAT32);
    gguf_add_float(self, (float)value);
}

void gguf_put_bytes(gguf_writer *self, const char *key, gguf_string text) {
    put_key(self, key, GGUF_TYPE_STRING);
    gguf_add_string(self, text);
}

void gguf_put_string(gguf_writer *self, const char *key, const char *text) {
    gguf_put_bytes(self, key, (gguf_string){text, strlen(text)});
}

static void start_array(gguf_writer *self, const char *key, unsigned type, size_t count) {
    put_key(self, key, GGUF_TYPE_ARRAY);
    add_unsigned(self, type, 4);
    add_unsigned(self, count, 8);
}

void gguf_put_array(gguf_writer *self, const char *key, gguf_type type, size_t count) {
    start_array(self, key, type, count);
}

void gguf_put_copy(gguf_writer *self, const gguf_entry *entry) {
    const gguf_array *values = &entry->values;
    if (entry->is_array) {
        start_array(self, entry->key, gguf_value_number(values), values->count);
    } else {
        put_key(self, entry->key, gguf_value_number(values));
    }
    add_bytes(self, values->items.next, values->items.left);
}

static void add_tensor(gguf_writer *self, const tensor *item, uint64_t offset) {
    gguf_add_string(self, (gguf_string){item->name, strlen(item->name)});
    add_unsigned(self, (uint64_t)item->rank, 4);
    for (int i = item->rank - 1; i >= 0; i--) {
        add_unsigned(self, item->shape[i], 8);
    }
    add_unsigned(self, gguf_tensor_number(item->type), 4);
    add_unsigned(self, offset, 8);
}

tl_status gguf_finish(buffer *out, const gguf_writer *self, const tensor_list *tensors,
                      tl_error *error) {
    gguf_writer whole = {.entries = *out, .failed = self->failed};
    add_bytes(&whole, "GGUF", 4);
    add_unsigned(&whole, VERSION, 4);
    add_unsigned(&whole, tensors->count, 8);
    add_unsigned(&whole, self->count, 8);
    add_bytes(&whole, self->entries.data, self->entries.size);
    uint64_t offset = 0;
    for (size_t i = 0; i < tensors->count; i++) {
        add_tensor(&whole, &tensors->items[i], offset);
        offset += ROUND_UP(tensors->items[i].size, GGUF_ALIGNMENT);
    }
    while (!whole.failed && whole.entries.size % GGUF_ALIGNMENT != 0) {
        add_unsigned(&whole, 0, 1);
    }
    *out = whole.entries;
    return whole.failed ? FAIL_MEMORY(error) : TL_OK;
}
