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
        const int turned = job->rotary_size;
        self->kernels->rotate(out, turns + (size_t)row * turned, turned / 2, out);
    }
}

// `room` is a padded head that ends in zeros.
static void store_head(const store_job *job, const kv_place *place, int head, float *room) {
    const attention_shape *shape = &job->cpu->shape;
    const attention *of = job->of;
    const int slot = place_slot(place, of->layer);
    if ((slot + place->lead) / PAGE_TOKENS != slot / PAGE_TOKENS) {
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
