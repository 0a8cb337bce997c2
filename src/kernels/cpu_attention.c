// Attention on the CPU device: cuts the reading of the cache into tasks.
//
// A query's result is the merge, in ascending order, of its partials over spans of SPAN_TOKENS
// entries, first the far ones and then the near. Whether one task does them all or each is a task
// of its own changes no bit.
#include <string.h>

#include "base/sizes.h"
#include "kernels/arithmetic.h"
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
    size_t out_stride;  // when observing
} attention_job;

static int most_tile_rows(const attention_shape *shape) {
    return MAX(1, TILE_QUERIES / group_size(shape));
}

static int plan_tiles(cpu_device *self, const attention *job, const kv_place *places, int count) {
    return tiles_plan(self->tiles, job, places, count, SPAN_TOKENS, most_tile_rows(&self->shape));
}

// The floats of one tile's partials for one KV head.
static size_t tile_floats(const attention_shape *shape, int rows) {
    return (size_t)rows * group_size(shape) * partial_size(shape->head_size);
}

// Queries, two sets of partials, and the weights of a span.
size_t cpu_attention_workspace(const attention_shape *shape) {
    const int rows = most_tile_rows(shape);
    return 3 * tile_floats(shape, rows) + (size_t)rows * group_size(shape) * SPAN_TOKENS;
}

// Here and below, `index` counts the spans that the tile sees.
static view_kind kind_of(const query_tile *tile, int index) {
    return index < tile->spans[VIEW_FAR].count ? VIEW_FAR : VIEW_NEAR;
}

static int span_start(const query_tile *tile, int index) {
    const view_kind kind = kind_of(tile, index);
    const int before = kind == VIEW_NEAR ? tile->spans[VIEW_FAR].count : 0;
    return (tile->spans[kind].first + index - before) * SPAN_TOKENS;
}

// Puts the tile's queries for one KV head in `queries`, as [row, group, head_size].
static void gather_queries(const attention_job *job, const query_tile *tile, int head, int index,
                           float *queries) {
    const attention_shape *shape = &job->cpu->shape;
    const int size = shape->head_size;
    const float *turns =
        job->of.turns[kind_of(tile, index) == VIEW_FAR ? TURN_FAR_QUERY : TURN_OWN];
    for (int i = 0; i < tile->count; i++) {
        const int row = job->places[tile->first + i].row;
        const size_t first = (size_t)row * shape->head_count + (size_t)head * group_size(shape);
        for (int member = 0; member < group_size(shape); member++, queries += size) {
            const float *query = job->of.queries + (first + member) * size;
            cpu_turn_head(job->cpu, &job->of, job->of.query_norm, turns, row, query, queries);
            job->cpu->kernels->scale(queries, job->of.query_scale, size, queries);
        }
    }
}

static void find_pages(span *part, const attention_job *job, const query_tile *tile, int head,
                       int index) {
    const attention_shape *shape = &job->cpu->shape;
    const kv_place *last = &job->places[tile->first + tile->count - 1];
    const view_kind kind = kind_of(tile, index);
    const bool grouped = kind == VIEW_FAR && shape->has_grouped_keys;
    const size_t keys = page_part_offset(shape, head, grouped ? PART_GROUPED_KEYS : PART_KEYS);
    const size_t values = page_part_offset(shape, head, PART_VALUES);
    const int start = span_start(tile, index);
    const int tokens = MIN(SPAN_TOKENS, view_of(&job->of, last, kind).end - start);
    for (int i = 0; i < DIVIDE_UP(tokens, PAGE_TOKENS); i++) {
        const uint8_t *page = place_page(last, shape, job->of.layer, start + i * PAGE_TOKENS);
        part->keys[i] = page + keys;
        part->values[i] = page + values;
    }
}

// `weights` is NULL, or as in `span`.
static void attend_span(const attention_job *job, const query_tile *tile, int head, int index,
                        const float *queries, float *partials, float *weights) {
    const attention_shape *shape = &job->cpu->shape;
    const int group = group_size(shape);
    const int start = span_start(tile, index);
    int visible[TILE_QUERIES];
    int hidden[TILE_QUERIES];
    int positions[TILE_QUERIES];
    float slopes[TILE_QUERIES];
    const float *biases[TILE_QUERIES];
    span part = {shape->kv_type, shape->head_size, .visible = visible, .cap = job->of.score_cap};
    part.slopes = job->of.slopes ? slopes : NULL;
    part.positions = positions;
    part.biases = biases;
    find_pages(&part, job, tile, head, index);
    for (int first = 0; first < tile->count * group; first += TILE_QUERIES) {
        part.query_count = MIN(TILE_QUERIES, tile->count * group - first);
        for (int q = 0; q < part.query_count; q++) {
            const kv_place *place = &job->places[tile->first + (first + q) / group];
            const view seen = view_of(&job->of, place, kind_of(tile, index));
            positions[q] = seen.from - start;
            visible[q] = MIN(SPAN_TOKENS, seen.end - start);
            hidden[q] = MAX(0, seen.first - start);
            biases[q] = place->biases ? place->biases + start : NULL;
            part.hidden = hidden[q] > 0 ? hidden : part.hidden;
            slopes[q] = job->of.slopes ? job->of.slopes[head * group + (first + q) % group] : 0;
        }
        part.queries = queries + (size_t)first * shape->head_size;
        part.partials = partials + first * partial_size(shape->head_size);
        part.weights = weights ? weights + (size_t)first * SPAN_TOKENS : NULL;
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

typedef struct workspace {
    float *queries;
    float *total;
    float *next;
    float *weights;
} workspace;

static workspace workspace_for(const attention_job *job, const query_tile *tile, int thread) {
    const size_t size = tile_floats(&job->cpu->shape, tile->count);
    float *start = cpu_workspace(job->cpu, thread);
    return (workspace){start, start + size, start + 2 * size, start + 3 * size};
}

// Leaves the partials over all the tile's spans in `total`.
static void attend_spans(const attention_job *job, const query_tile *tile, int head,
                         const workspace *in) {
    for (int index = 0; index < span_count(tile); index++) {
        if (index == 0 || index == tile->spans[VIEW_FAR].count) {
            gather_queries(job, tile, head, index, in->queries);
        }
        attend_span(job, tile, head, index, in->queries, index > 0 ? in->next : in->total,
                    in->weights);
        if (index > 0) {
            merge_span(job, tile, in->total, in->next);
        }
    }
}

static void whole_task(void *context, int task, int thread) {
    const attention_job *job = context;
    const query_tile *tile = &job->cpu->tiles[task % job->tile_count];
    const int head = task / job->tile_count;
    workspace in = workspace_for(job, tile, thread);
    in.weights = NULL;
    attend_spans(job, tile, head, &in);
    finish_tile(job, tile, head, in.total);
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
    gather_queries(job, tile, head, index - tile->first_span, queries);
    attend_span(job, tile, head, index - tile->first_span, queries,
                (float *)job->cpu->partials.data + task * slot_floats(job), NULL);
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
    const int tiles = plan_tiles(self, job, places, count);
    attention_job shared = {self, *job, places, count, tiles, .out = out->values};
    if (spans_should_be_tasks(&shared)) {
        pool_run(self->pool, span_task, &shared, heads * total_spans(&shared));
        pool_run(self->pool, merge_task, &shared, heads * tiles);
    } else {
        pool_run(self->pool, whole_task, &shared, heads * tiles);
    }
    cpu_quantize(self, out, count);
}

// A weight is known only once every span has given its sum, so each span is scored twice.
static void observe_tile(const attention_job *job, const query_tile *tile, int head, int thread) {
    const attention_shape *shape = &job->cpu->shape;
    const workspace in = workspace_for(job, tile, thread);
    const int end = place_slot(&job->places[tile->first + tile->count - 1], job->of.layer) + 1;
    memset(in.total, 0, 2 * tile_floats(shape, tile->count) * sizeof(float));
    attend_spans(job, tile, head, &in);
    for (int index = 0; index < span_count(tile); index++) {
        const int start = span_start(tile, index);
        float *paid = job->out + head * job->out_stride + start;
        attend_span(job, tile, head, index, in.queries, in.next, in.weights);
        for (size_t q = 0; q < (size_t)tile->count * group_size(shape); q++) {
            const size_t at =
                q * partial_size(shape->head_size) + padded_head_size(shape->head_size);
            const float factor = exponential(in.next[at] - in.total[at]) / in.total[at + 1];
            const float *weights = in.weights + q * SPAN_TOKENS;
            for (int key = 0; key < MIN(SPAN_TOKENS, end - start); key++) {
                paid[key] += weights[key] * factor;
            }
        }
    }
}

static void observe_task(void *context, int head, int thread) {
    const attention_job *job = context;
    for (int i = 0; i < job->tile_count; i++) {
        observe_tile(job, &job->cpu->tiles[i], head, thread);
    }
}

void cpu_observe(device *base, const attention *job, const kv_place *places, int count, float *paid,
                 size_t stride) {
    cpu_device *self = (cpu_device *)base;
    attention_job shared = {self, *job, places, count, .out_stride = stride};
    shared.tile_count = plan_tiles(self, job, places, count);
    shared.out = paid;
    pool_run(self->pool, observe_task, &shared, self->shape.kv_head_count);
}
