// The KV cache on the Vulkan device: writing it, attending to it, and evicting from it.
#include <string.h>

#include "gpu/operations.h"

enum {
    SPAN_TABLE = GPU_SPAN / PAGE_TOKENS,  // the pages of a span
    HEADS_STORED = GPU_THREADS / 32,      // by one workgroup
    MOST_AT_ONCE = 1 << 15,               // places or tiles of a dispatch
    PARTIALS_BYTES = 32 << 20,            // unless one tile has more
};

static program cache_program(const gpu_device *self, shader which) {
    const attention_shape *shape = &self->shape;
    program what = {.shader = which};
    what.constants[HEADS_CODING] = gpu_coding(shape->kv_type);
    what.constants[HEADS_SIZE] = shape->head_size;
    what.constants[HEADS_KV_COUNT] = shape->kv_head_count;
    what.constants[HEADS_GROUP] = group_size(shape);
    what.constants[HEADS_PARTS] = page_part_count(shape);
    return what;
}

// Also gives `what` its constants for that.
static struct head_turning turning_of(program *what, const gpu_device *self, const attention *job,
                                      const norm *how, turn_use far) {
    what->constants[HEADS_ROTARY] = job->turns[TURN_OWN] ? job->rotary_size : 0;
    what->constants[HEADS_NORM] = gpu_norm(how);
    return (struct head_turning){gpu_norm_weights(self, how), address_of(job->turns[TURN_OWN]),
                                 address_of(job->turns[far]), .turn_stride = job->turn_stride};
}

static void store_some(gpu_device *self, const attention *job, const kv_place *places, int count) {
    program what = cache_program(self, SHADER_STORE);
    struct store_arguments storing = {turning_of(&what, self, job, job->key_norm, TURN_GROUPED_KEY),
                                      .keys = address_of(job->keys),
                                      .values = address_of(job->values)};
    const size_t size = (size_t)count * sizeof(struct store_place);
    if (!stream_prepare(self->stream, (stream_needs){.sent = stream_size(size)})) {
        return;
    }
    struct store_place *sent = stream_send(self->stream, size, &storing.places);
    int stored = 0;
    for (const kv_place *place = places; place < places + count; place++) {
        const int slot = place_slot(place, job->layer);
        if (place_is_stored(place, slot)) {
            const uint8_t *page = place_page(place, &self->shape, job->layer, slot);
            sent[stored++] = (struct store_place){address_of(page), slot % PAGE_TOKENS, place->row};
        }
    }
    STREAM_DISPATCH(self->stream, &what, storing, stored,
                    DIVIDE_UP(self->shape.kv_head_count, HEADS_STORED),
                    page_part_count(&self->shape), .joins = false);
}

void gpu_store(device *base, const attention *job, const kv_place *places, int count) {
    for (int first = 0; first < count; first += MOST_AT_ONCE) {
        store_some((gpu_device *)base, job, places + first, MIN(MOST_AT_ONCE, count - first));
    }
}

// A table has whole spans, so that its size changes as rarely as the count of workgroups does.
static size_t table_bytes(int last_slot) {
    return (size_t)(last_slot / GPU_SPAN + 1) * SPAN_TABLE * sizeof(uint64_t);
}

// The last page stands in for those that follow it.
static uint64_t send_table(gpu_device *self, const kv_place *in, int layer_index, int last_slot) {
    const size_t size = table_bytes(last_slot);
    uint64_t address = 0;
    uint64_t *table = stream_send(self->stream, size, &address);
    for (int page = 0; page < (int)(size / sizeof *table); page++) {
        const int slot = MIN(page * PAGE_TOKENS, last_slot);
        table[page] = address_of(place_page(in, &self->shape, layer_index, slot));
    }
    return address;
}

// Neighbouring tiles whose partials fit the scratch buffer together.
typedef struct tile_batch {
    gpu_device *device;
    const attention *job;
    const kv_place *places;
    bool observing;
    const query_tile *all_end;
    const query_tile *first;
    const query_tile *end;
    int most_rows;  // of a tile
    int most_spans;
    stream_needs needs;
} tile_batch;

static tile_batch plan(gpu_device *self, const attention *job, const kv_place *places, int count) {
    const int rows = MAX(1, GPU_TILE_QUERIES / group_size(&self->shape));
    const int tiles = tiles_plan(self->tiles, job, places, count, GPU_SPAN, rows);
    return (tile_batch){self, job, places, .all_end = self->tiles + tiles, .end = self->tiles};
}

static const kv_place *last_place(const tile_batch *self, const query_tile *tile) {
    return &self->places[tile->first + tile->count - 1];
}

// The tiles of one sequence share the table of the last.
static bool has_own_table(const tile_batch *self, const query_tile *tile) {
    return tile + 1 == self->end ||
           self->places[tile->first].pages != last_place(self, tile + 1)->pages;
}

static size_t partials_bytes(const tile_batch *self, const query_tile *last, int spans) {
    const attention_shape *shape = &self->device->shape;
    const size_t floats = 4 + (self->observing ? GPU_SPAN : padded_head_size(shape->head_size));
    const size_t rows = (size_t)(last->first + last->count - self->first->first);
    return rows * spans * shape->head_count * floats * sizeof(float);
}

static size_t bias_bytes(const kv_place *place) {
    return place->biases ? ((size_t)place->position + 1) * sizeof(float) : 0;
}

// Moves on to the next tiles, if there are any.
static bool next_batch(tile_batch *self) {
    self->first = self->end;
    self->most_rows = 0;
    self->most_spans = 0;
    for (; self->end < self->all_end && self->end - self->first < MOST_AT_ONCE; self->end++) {
        const int spans = MAX(self->most_spans, span_count(self->end));
        const size_t bytes = partials_bytes(self, self->end, spans);
        if (bytes > PARTIALS_BYTES && self->end > self->first) {
            break;
        }
        self->most_rows = MAX(self->most_rows, self->end->count);
        self->most_spans = spans;
        self->needs.scratch = bytes;
    }
    self->needs.sent =
        stream_size((size_t)(self->end - self->first) * sizeof(struct attention_tile));
    for (const query_tile *tile = self->first; tile < self->end; tile++) {
        const int slot = place_slot(last_place(self, tile), self->job->layer);
        self->needs.sent += has_own_table(self, tile) ? stream_size(table_bytes(slot)) : 0;
        for (int i = 0; i < tile->count; i++) {
            self->needs.sent += stream_size(bias_bytes(&self->places[tile->first + i]));
        }
    }
    return self->end > self->first;
}

static struct attention_tile describe_tile(const tile_batch *self, const query_tile *tile,
                                           uint64_t table) {
    struct attention_tile made = {table, .first = tile->first, .count = tile->count};
    for (int i = 0; i < tile->count; i++) {
        const kv_place *place = &self->places[tile->first + i];
        if (place->biases) {
            made.biases[i] =
                stream_send_copy(self->device->stream, place->biases, bias_bytes(place));
        }
    }
    for (view_kind kind = 0; kind < VIEW_COUNT; kind++) {
        made.first_spans[kind] = tile->spans[kind].first;
        made.span_counts[kind] = tile->spans[kind].count;
        for (int i = 0; i < tile->count; i++) {
            const kv_place *place = &self->places[tile->first + i];
            const view seen = view_of(self->job, place, kind);
            made.views[kind][i] = (struct tile_view){seen.first, seen.end, seen.from, place->row};
        }
    }
    return made;
}

static struct tile_list send_tiles(const tile_batch *self) {
    stream *through = self->device->stream;
    struct tile_list list = {.partials = through->scratch.address,
                             .count = (int)(self->end - self->first),
                             .first_row = self->first->first,
                             .most_spans = self->most_spans};
    struct attention_tile *sent = stream_send(through, list.count * sizeof *sent, &list.tiles);
    uint64_t table = 0;
    for (int i = list.count - 1; i >= 0; i--) {
        const query_tile *tile = self->first + i;
        if (has_own_table(self, tile)) {
            const kv_place *last = last_place(self, tile);
            const int index = self->job->layer;
            table = send_table(self->device, last, index, place_slot(last, index));
        }
        sent[i] = describe_tile(self, tile, table);
    }
    return list;
}

// Leaves the partials of every span in the scratch buffer.
static struct tile_list attend_spans(const tile_batch *self) {
    const attention *job = self->job;
    const attention_shape *shape = &self->device->shape;
    const int queries = power_of_two_for(self->most_rows * group_size(shape), GPU_TILE_QUERIES);
    program what = cache_program(self->device, SHADER_ATTEND);
    what.constants[HEADS_AT_ONCE] = queries;
    what.constants[HEADS_OBSERVING] = self->observing;
    const struct attend_arguments attending = {
        turning_of(&what, self->device, job, job->query_norm, TURN_FAR_QUERY),
        send_tiles(self),
        address_of(job->queries),
        held_address(self->device, job->slopes),
        job->query_scale,
        job->score_cap,
    };
    const int chunks = DIVIDE_UP(group_size(shape), queries);
    STREAM_DISPATCH(self->device->stream, &what, attending, self->most_spans,
                    (size_t)shape->kv_head_count * chunks, attending.list.count, .joins = false);
    return attending.list;
}

void gpu_attend(device *base, const attention *job, const kv_place *places, int count,
                const operand *out) {
    gpu_device *self = (gpu_device *)base;
    const program what = cache_program(self, SHADER_MERGE);
    tile_batch batch = plan(self, job, places, count);
    while (next_batch(&batch) && stream_prepare(self->stream, batch.needs)) {
        const struct merge_arguments merging = {attend_spans(&batch), address_of(out->values),
                                                address_of(out->blocks)};
        STREAM_DISPATCH(self->stream, &what, merging, DIVIDE_UP(out->width, 4 * GPU_THREADS),
                        batch.most_rows, merging.list.count, .joins = false);
    }
}

// The sums start from what the host holds, so they do not depend on how the queries are cut up.
void gpu_observe(device *base, const attention *job, const kv_place *places, int count, float *paid,
                 size_t stride) {
    gpu_device *self = (gpu_device *)base;
    program what = cache_program(self, SHADER_OBSERVE);
    what.constants[HEADS_OBSERVING] = true;
    const size_t size = self->shape.kv_head_count * stride * sizeof *paid;
    tile_batch batch = plan(self, job, places, count);
    batch.observing = true;
    while (next_batch(&batch)) {
        batch.needs.sent += stream_size(size);
        batch.needs.fetched = stream_size(size);
        if (!stream_prepare(self->stream, batch.needs)) {
            return;
        }
        const uint64_t sums = stream_send_copy(self->stream, paid, size);
        const struct observe_arguments adding = {attend_spans(&batch), sums, .stride = (int)stride};
        STREAM_DISPATCH(self->stream, &what, adding, DIVIDE_UP(stride, GPU_SPAN),
                        self->shape.kv_head_count, 1, .joins = false);
        stream_read(self->stream, paid, sums, size);
        stream_finish(self->stream, NULL);
    }
}

void gpu_compact(device *base, kv_page *const *pages, int layer_index, const int32_t *kept,
                 size_t stride, int count) {
    gpu_device *self = (gpu_device *)base;
    const size_t heads = (size_t)self->shape.kv_head_count;
    const size_t size = heads * count * sizeof *kept;
    int last = 0;
    for (size_t head = 0; count > 0 && head < heads; head++) {
        last = MAX(last, kept[head * stride + count - 1]);
    }
    const stream_needs needs = {.sent = stream_size(size) + stream_size(table_bytes(last))};
    if (count == 0 || !stream_prepare(self->stream, needs)) {
        return;
    }
    struct compact_arguments job = {.count = count};
    job.pages = send_table(self, &(kv_place){.pages = pages}, layer_index, last);
    int32_t *sent = stream_send(self->stream, size, &job.kept);
    for (size_t head = 0; head < heads; head++) {
        memcpy(sent + head * count, kept + head * stride, count * sizeof *kept);
    }
    const program what = cache_program(self, SHADER_COMPACT);
    STREAM_DISPATCH(self->stream, &what, job, DIVIDE_UP(self->shape.head_size, PANEL_ROWS),
                    page_part_count(&self->shape), heads, .joins = false);
}
