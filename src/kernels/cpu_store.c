// Writing the KV cache on the CPU device.
#include <string.h>

#include "base/sizes.h"
#include "kernels/cpu.h"

typedef struct store_job {
    const cpu_device *cpu;
    const attention *of;
    const kv_place *places;
    int count;
} store_job;

void cpu_turn_head(const cpu_device *self, const attention *job, const norm *how,
                   const float *turns, int row, const float *x, float *out) {
    const int size = self->shape.head_size;
    if (how->gain) {
        self->kernels->normalize(how, x, size, out);
    } else {
        memcpy(out, x, (size_t)size * sizeof *x);
    }
    if (turns) {
        turns += (size_t)row * job->turn_stride;
        self->kernels->rotate(out, turns, job->rotary_size / 2, out);
    }
}

// `room` is a padded head that ends in zeros.
static void store_head(const store_job *job, const kv_place *place, int head, float *room) {
    const attention_shape *shape = &job->cpu->shape;
    const attention *of = job->of;
    const int slot = place_slot(place, of->layer);
    if (!place_is_stored(place, slot)) {
        return;
    }
    const size_t at = ((size_t)place->row * shape->kv_head_count + head) * shape->head_size;
    uint8_t *page = place_page(place, shape, of->layer, slot);
    for (page_part part = 0; (int)part < page_part_count(shape); part++) {
        if (part == PART_VALUES) {
            memcpy(room, of->values + at, shape->head_size * sizeof *room);
        } else {
            const float *turns = of->turns[part == PART_KEYS ? TURN_OWN : TURN_GROUPED_KEY];
            cpu_turn_head(job->cpu, of, of->key_norm, turns, place->row, of->keys + at, room);
        }
        page_write(shape, job->cpu->kernels, page, head, part, slot % PAGE_TOKENS, room);
    }
}

// Tasks go head by head, as attention's do, so that a thread mostly reads what it wrote itself.
static void store_task(void *context, int task, int thread) {
    const store_job *job = context;
    const int runs = DIVIDE_UP(job->count, PAGE_TOKENS);
    const int first = task % runs * PAGE_TOKENS;
    float *room = cpu_workspace(job->cpu, thread);
    memset(room, 0, padded_head_size(job->cpu->shape.head_size) * sizeof *room);
    for (int i = first; i < MIN(job->count, first + PAGE_TOKENS); i++) {
        store_head(job, &job->places[i], task / runs, room);
    }
}

void cpu_store(device *base, const attention *job, const kv_place *places, int count) {
    cpu_device *self = (cpu_device *)base;
    store_job shared = {self, job, places, count};
    pool_run(self->pool, store_task, &shared,
             self->shape.kv_head_count * DIVIDE_UP(count, PAGE_TOKENS));
}

// Entries only move down, so none is overwritten before it is read. Neighbours move together.
void cpu_compact(device *base, kv_page *const *pages, int layer_index, const int32_t *kept,
                 size_t stride, int count) {
    const attention_shape *shape = &((cpu_device *)base)->shape;
    const kv_place in = {.pages = pages};
    for (int head = 0; head < shape->kv_head_count; head++, kept += stride) {
        for (int to = 0, run = 1; to < count; to += run) {
            const int from = kept[to];
            const int room = PAGE_TOKENS - MAX(to % PAGE_TOKENS, from % PAGE_TOKENS);
            for (run = 1; run < MIN(room, count - to) && kept[to + run] == from + run;) {
                run++;
            }
            if (from != to) {
                page_move(shape, head, place_page(&in, shape, layer_index, to), to % PAGE_TOKENS,
                          place_page(&in, shape, layer_index, from), from % PAGE_TOKENS, run);
            }
        }
    }
}
