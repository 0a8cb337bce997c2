// tokenloom data pack: gathers documents until a buffer is full, then writes them as blocks.
#include <stdio.h>
#include <stdlib.h>

#include "console.h"
#include "data_stream.h"

enum { DEFAULT_BLOCK_SIZE = 2048, DEFAULT_BUFFER_BLOCKS = 1000, MOST_BUFFER_BLOCKS = 1 << 24 };

typedef struct packer {
    size_t block_size;
    size_t buffer_tokens;
    text_buffer tokens;   // of tl_token
    text_buffer lengths;  // of size_t
    tl_token *column;     // [block_size]
} packer;

// The first token of a document has nothing of its own to be predicted from.
static void print_block(const packer *self, const tl_packed *packed, size_t start, size_t end) {
    const id_list column = {self->column, end - start};
    const size_t *positions = packed->positions + start;
    data_print_list("{\"input_ids\"", (id_list){packed->tokens + start, column.count}, (frame){0},
                    false);
    for (size_t i = 0; i < column.count; i++) {
        column.items[i] = positions[i] == 0 ? TL_NO_LABEL : packed->tokens[start + i];
    }
    data_print_list(",\"labels\"", column, (frame){0}, false);
    for (size_t i = 0; i < column.count; i++) {
        column.items[i] = (tl_token)positions[i];
    }
    data_print_list(",\"position_ids\"", column, (frame){0}, false);
    for (size_t i = 0; i < column.count; i++) {
        column.items[i] = i == 0 ? 0 : column.items[i - 1] + (positions[i] == 0);
    }
    data_print_list(",\"document_ids\"", column, (frame){0}, false);
    puts("}");
}

static int flush(packer *self) {
    tl_packed packed;
    tl_error error;
    if (tl_pack(&packed, (const tl_token *)self->tokens.data, (const size_t *)self->lengths.data,
                self->lengths.size / sizeof(size_t), self->block_size, &error) != TL_OK) {
        return FAILURE("%s", error.message);
    }
    for (size_t i = 0; i < packed.block_count && !interrupted() && !ferror(stdout); i++) {
        print_block(self, &packed, i > 0 ? packed.block_ends[i - 1] : 0, packed.block_ends[i]);
    }
    tl_packed_free(&packed);
    self->tokens.size = 0;
    self->lengths.size = 0;
    return EXIT_DONE;
}

static int gather(void *context, id_list document, frame around) {
    packer *self = context;
    const id_list parts[] = {around.before, document, around.after};
    size_t length = 0;
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
        if (parts[i].count > 0) {
            text_add_bytes(&self->tokens, (const char *)parts[i].items,
                           parts[i].count * sizeof(tl_token));
        }
        length += parts[i].count;
    }
    text_add_bytes(&self->lengths, (const char *)&length, sizeof length);
    if (self->tokens.failed || self->lengths.failed) {
        return FAILURE("out of memory");
    }
    return self->tokens.size / sizeof(tl_token) >= self->buffer_tokens ? flush(self) : EXIT_DONE;
}

static int run(const arguments *given) {
    int block_size = DEFAULT_BLOCK_SIZE;
    int buffer_blocks = DEFAULT_BUFFER_BLOCKS;
    if (flag_integer(given, "block-size", 1, MOST_BLOCK_SIZE, &block_size) != EXIT_DONE ||
        flag_integer(given, "buffer-blocks", 1, MOST_BUFFER_BLOCKS, &buffer_blocks) != EXIT_DONE) {
        return EXIT_USAGE;
    }
    packer self = {(size_t)block_size, .buffer_tokens = (size_t)block_size * (size_t)buffer_blocks};
    self.column = calloc(self.block_size, sizeof *self.column);
    if (!self.column) {
        return FAILURE("out of memory");
    }
    data_stream stream;
    int status = data_stream_open(&stream, given, true);
    status = status == EXIT_DONE ? data_stream_read(&stream, gather, &self) : status;
    status = status == EXIT_DONE ? flush(&self) : status;
    data_stream_close(&stream);
    free(self.tokens.data);
    free(self.lengths.data);
    free(self.column);
    return status;
}

static const flag FLAGS[] = {
    {"block-size", "N", "The most tokens in a block. Default: 2048."},
    {"buffer-blocks", "N", "Pack about this many blocks at a time. Default: 1000."},
    DATA_STREAM_FLAGS,
    {0},
};

const command DATA_PACK_COMMAND = {
    .name = "data pack",
    .operands = "VOCAB [IN]",
    .most_operands = 2,
    .summary = "Pack documents into blocks",
    .description =
        "Reads a document a line from IN or stdin, as \"text\" or \"input_ids\", and packs them by "
        "first-fit decreasing. Prints a block a line: input_ids, labels, position_ids, which "
        "restart in each document, and document_ids.",
    .example = "tokenloom data pack openai-community/gpt2 corpus.jsonl --block-size 1024",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB,
    .run = run,
};
