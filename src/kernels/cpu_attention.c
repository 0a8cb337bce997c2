// Attention on the CPU device: writing the cache, and cutting the reading of it into tasks.
//
// A query's result is the merge, in ascending order, of its partials over spans of SPAN_TOKENS
// positions. Whether one task does them all or each is a task of its own changes no bit.
#include <string.h>

#include "base/sizes.h"
#include "kernels/cpu.h"

enum {
    TILE_QUERIES = 48,     // unless one row has more for a KV head
    TASKS_PER_THREAD = 8,  // with fewer, spans become tasks
};

typedef struct attention_job {
    const cpu_device *cpu;
    attention of;
    const kv_place *places;
    int count;  // of places
    int tile_count;
    float *out;
} attention_job;

static int group_size(const attention_shape *shape) {
    return shape->head_count / shape->kv_head_count;
}

static int most_tile_rows(const attention_shape *shape) {
    return MAX(1, TILE_QUERIES / group_size(shape));
}

// The floats of one tile's partials for one KV head.
static size_t tile_floats(const attention_shape *shape, int rows) {
    return (size_t)rows * group_size(shape) * partial_size(shape->head_size);
}

size_t cpu_attention_workspace(const attention_shape *shape) {
    return 3 * tile_floats(shape, most_tile_rows(shape));  // queries and two sets of partials
}

static uint8_t *page_keys(const attention_job *job, const kv_place *place, int page, int head) {
    const attention_shape *shape = &job->cpu->shape;
    kv_page *holder = place->pages[(size_t)page * shape->layer_count + job->of.layer];
    return holder->data + 2 * kv_half_bytes(shape) * head;
}

// Normalises and rotates one head of a row. Returns where the result is: `x` or `room`.
static const float *place_head(const attention_job *job, const norm *how, int row, const float *x,
                               float *room) {
    const int size = job->cpu->shape.head_size;
    if (how->gain) {
        job->cpu->kernels->normalize(how, x, size, room);
        x = room;
    }
    if (job->of.turns) {
        const int turned = job->of.rotary_size;
        job->cpu->kernels->rotate(x, job->of.turns + (size_t)row * turned, turned / 2, room);
        if (turned < size) {
            memmove(room + turned, x + turned, (size_t)(size - turned) * sizeof *x);
        }
        x = room;
    }
    return x;
}

// `both` is a key and then a value, each `padded` elements of `size` bytes.
INLINE void scatter(size_t size, const void *both, size_t padded, uint8_t *keys, size_t slot) {
    const uint8_t *from = both;
    uint8_t *values = keys + padded * PAGE_TOKENS * size;
    for (size_t i = 0; i < padded; i++) {
        memcpy(keys + (i * PAGE_TOKENS + slot) * size, from + i * size, size);
    }
    for (size_t i = 0; i < padded; i += PANEL_ROWS) {
        memcpy(values + (i * PAGE_TOKENS + slot * PANEL_ROWS) * size, from + (padded + i) * size,
               PANEL_ROWS * size);
    }
}

static void store_head(const attention_job *job, const kv_place *place, int head, float *room) {
    const attention_shape *shape = &job->cpu->shape;
    const size_t padded = (size_t)padded_head_size(shape->head_size);
    const size_t bytes = shape->head_size * sizeof(float);
    const size_t at = ((size_t)place->row * shape->kv_head_count + head) * shape->head_size;
    memset(room, 0, 2 * padded * sizeof(float));
    memmove(room, place_head(job, job->of.key_norm, place->row, job->of.keys + at, room), bytes);
    memcpy(room + padded, job->of.values + at, bytes);

    uint8_t *keys = page_keys(job, place, place->position / PAGE_TOKENS, head);
    const size_t slot = (size_t)place->position % PAGE_TOKENS;
    if (shape->kv_type == BLOCK_F32) {
        scatter(sizeof(float), room, padded, keys, slot);
    } else {
        uint16_t *halves = (uint16_t *)(room + 2 * padded);
        job->cpu->kernels->narrow(room, (int)(2 * padded), halves);
        scatter(sizeof *halves, halves, padded, keys, slot);
    }
}

// Tasks go head by head here and below, so that a thread mostly reads what it wrote itself.
static void store_task(void *context, int task, int thread) {
    const attention_job *job = context;
    const int runs = DIVIDE_UP(job->count, PAGE_TOKENS);
    const int first = task % runs * PAGE_TOKENS;
    for (int i = first; i < MIN(job->count, first + PAGE_TOKENS); i++) {
        store_head(job, &job->places[i], task / runs, cpu_workspace(job->cpu, thread));
    }
}

void cpu_store(device *base, const attention *job, const kv_place *places, int count) {
    cpu_device *self = (cpu_device *)base;
    attention_job shared = {self, *job, places, .count = count};
    pool_run(self->pool, store_task, &shared,
             self->shape.kv_head_count * DIVIDE_UP(count, PAGE_TOKENS));
}

static int first_seen(int position, int window) {
    return window > 0 ? MAX(0, position + 1 - window) : 0;
}

// Fills self->tiles, with one more that only has `first_span`, and returns how many there are.
static int plan_tiles(cpu_device *self, const kv_place *places, int count, int window) {
    int tiles = 0;
    int spans = 0;
    for (int i = 0; i < count; i++) {
        const int skipped = first_seen(places[i].position, window) / SPAN_TOKENS;
        const bool joins = i > 0 && skipped == self->tiles[tiles - 1].skipped_spans &&
                           places[i].pages == places[i - 1].pages &&
                           places[i].position / SPAN_TOKENS == places[i - 1].position / SPAN_TOKENS;
        if (joins && self->tiles[tiles - 1].count < most_tile_rows(&self->shape)) {
            self->tiles[tiles - 1].count++;
        } else {
            self->tiles[tiles++] = (query_tile){i, 1, skipped, spans};
            spans += places[i].position / SPAN_TOKENS + 1 - skipped;
        }
    }
    self->tiles[tiles].first_span = spans;
    return tiles;
}

static int span_count(const query_tile *tile) {
    return tile[1].first_span - tile->first_span;
}

// Puts the tile's queries for one KV head in `queries`, as [row, group, head_size].
static void gather_queries(const attention_job *job, const query_tile *tile, int head,
                           float *queries) {
    const attention_shape *shape = &job->cpu->shape;
    const int size = shape->head_size;
    for (int i = 0; i < tile->count; i++) {
        const int row = job->places[tile->first + i].row;
        const size_t first = (size_t)row * shape->head_count + (size_t)head * group_size(shape);
        for (int member = 0; member < group_size(shape); member++, queries += size) {
            const float *query = job->of.queries + (first + member) * size;
            query = place_head(job, job->of.query_norm, row, query, queries);
            job->cpu->kernels->scale(query, job->of.query_scale, size, queries);
        }
    }
}

// `index` counts the spans that the tile sees.
static void attend_span(const attention_job *job, const query_tile *tile, int head, int index,
                        const float *queries, float *partials) {
    const attention_shape *shape = &job->cpu->shape;
    const kv_place *places = job->places + tile->first;
    const int group = group_size(shape);
    const int start = (tile->skipped_spans + index) * SPAN_TOKENS;
    int visible[TILE_QUERIES];
    int hidden[TILE_QUERIES];
    int positions[TILE_QUERIES];
    float slopes[TILE_QUERIES];
    span part = {shape->kv_type, shape->head_size, .visible = visible, .cap = job->of.score_cap};
    part.hidden = job->of.window > 0 ? hidden : NULL;
    part.slopes = job->of.slopes ? slopes : NULL;
    part.positions = positions;
    const int tokens = MIN(SPAN_TOKENS, places[tile->count - 1].position + 1 - start);
    for (int page = 0; page < DIVIDE_UP(tokens, PAGE_TOKENS); page++) {
        part.keys[page] = page_keys(job, places, start / PAGE_TOKENS + page, head);
        part.values[page] = part.keys[page] + kv_half_bytes(shape);
    }
    for (int first = 0; first < tile->count * group; first += TILE_QUERIES) {
        part.query_count = MIN(TILE_QUERIES, tile->count * group - first);
        for (int q = 0; q < part.query_count; q++) {
            const int position = places[(first + q) / group].position;
            positions[q] = position - start;
            visible[q] = MIN(SPAN_TOKENS, position + 1 - start);
            hidden[q] = MAX(0, first_seen(position, job->of.window) - start);
            slopes[q] = job->of.slopes ? job->of.slopes[head * group + (first + q) % group] : 0;
        }
        part.queries = queries + (size_t)first * shape->head_size;
        part.partials = partials + first * partial_size(shape->head_size);
        job->cpu->kernels->attend(&part);
    }
}

static void merge_span(const attention_job *job, const query_tile *tile, float *total,
                       const float *next) {
    const attention_shape *shape = &job->cpu->shape;
    const size_t stride = partial_size(shape->head_size);
    for (size_t at = 0; at < tile_floats(shape, tile->count); at += stride) {
        job->cpu->kernels->merge(total + at, next + at, padded_head_size(shape->head_size));
    }
}

static void finish_tile(const attention_job *job, const query_tile *tile, int head,
                        const float *total) {
    const attention_shape *shape = &job->cpu->shape;
    const int size = shape->head_size;
    for (int i = tile->first; i < tile->first + tile->count; i++) {
        const size_t first = (size_t)i * shape->head_count + (size_t)head * group_size(shape);
        for (int member = 0; member < group_size(shape); member++, total += partial_size(size)) {
            const float sum = total[padded_head_size(size) + 1];
            job->cpu->kernels->scale(total, 1 / sum, size, job->out + (first + member) * size);
        }
    }
}

static void whole_task(void *context, int task, int thread) {
    const attention_job *job = context;
    const query_tile *tile = &job->cpu->tiles[task % job->tile_count];
    const int head = task / job->tile_count;
    float *queries = cpu_workspace(job->cpu, thread);
    float *total = queries + tile_floats(&job->cpu->shape, tile->count);
    float *next = total + tile_floats(&job->cpu->shape, tile->count);
    gather_queries(job, tile, head, queries);
    attend_span(job, tile, head, 0, queries, total);
    for (int index = 1; index < span_count(tile); index++) {
        attend_span(job, tile, head, index, queries, next);
        merge_span(job, tile, total, next);
    }
    finish_tile(job, tile, head, total);
}

// Room for the partials of one span task. Every tile gets what the widest could need.
static size_t slot_floats(const attention_job *job) {
    return tile_floats(&job->cpu->shape, MIN(job->count, most_tile_rows(&job->cpu->shape)));
}

static int total_spans(const attention_job *job) {
    return job->cpu->tiles[job->tile_count].first_span;
}

static void span_task(void *context, int task, int thread) {
    const attention_job *job = context;
    const int head = task / total_spans(job);
    const int index = task % total_spans(job);
    const query_tile *tile = job->cpu->tiles;
    while (tile[1].first_span <= index) {
        tile++;
    }
    float *queries = cpu_workspace(job->cpu, thread);
    gather_queries(job, tile, head, queries);
    attend_span(job, tile, head, index - tile->first_span, queries,
                (float *)job->cpu->partials.data + task * slot_floats(job));
}

static void merge_task(void *context, int task, int thread) {
    (void)thread;
    const attention_job *job = context;
    const query_tile *tile = &job->cpu->tiles[task % job->tile_count];
    const int head = task / job->tile_count;
    const size_t slot = (size_t)head * total_spans(job) + tile->first_span;
    float *total = (float *)job->cpu->partials.data + slot * slot_floats(job);
    for (int index = 1; index < span_count(tile); index++) {
        merge_span(job, tile, total, total + index * slot_floats(job));
    }
    finish_tile(job, tile, head, total);
}

static bool spans_should_be_tasks(const attention_job *job) {
    const int heads = job->cpu->shape.kv_head_count;
    const int threads = pool_size(job->cpu->pool);
    const size_t bytes = (size_t)heads * total_spans(job) * slot_floats(job) * sizeof(float);
    return threads > 1 && heads * job->tile_count < TASKS_PER_THREAD * threads &&
           total_spans(job) > job->tile_count && bytes <= job->cpu->partials.size;
}

void cpu_attend(device *base, const attention *job, const kv_place *places, int count,
                const operand *out) {
    cpu_device *self = (cpu_device *)base;
    const int heads = self->shape.kv_head_count;
    const int tiles = plan_tiles(self, places, count, job->window);
    attention_job shared = {self, *job, places, count, tiles, out->values};
    if (spans_should_be_tasks(&shared)) {
        pool_run(self->pool, span_task, &shared, heads * total_spans(&shared));
        pool_run(self->pool, merge_task, &shared, heads * tiles);
    } else {
        pool_run(self->pool, whole_task, &shared, heads * tiles);
    }
    cpu_quantize(self, out, count);
}
