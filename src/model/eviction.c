// A stop: counts the attention of the rows that have waited, and evicts what the rule selects.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "model/runner.h"

typedef struct settling {
    runner *runner;
    kv_sequence *sequence;
    bool evicts;
    const kv_query **queries;  // in order
    int query_count;
    size_t stride;     // the most entries of a layer
    float *attention;  // [KV head, stride], of one layer
    int32_t *kept;     // the slots that the entries of `next` come from, laid out as they are
    kv_ledger *next;
} settling;

static size_t query_width(const tl_model *model) {
    return (size_t)model->shape.head_count * model->shape.head_size;
}

// A waiting row holds its turn of each kind, and then its queries in each layer.
size_t query_offset(const tl_model *model, int layer_index) {
    return (size_t)model->rotation_count * model->rotary_size + layer_index * query_width(model);
}

void query_keep_turns(runner *self, int index) {
    const size_t size = (size_t)self->model->rotary_size;
    for (int kind = 0; kind < self->model->rotation_count; kind++) {
        memcpy(self->waiting[index] + kind * size,
               self->planned_turns + turn_offset(self->model, index, kind, TURN_OWN),
               size * sizeof(float));
    }
}

void query_keep_layer(runner *self, int rows, int layer_index) {
    const size_t width = query_width(self->model);
    for (int i = 0; i < rows; i++) {
        if (self->waiting[i]) {
            self->device->operations->read(
                self->device, self->waiting[i] + query_offset(self->model, layer_index),
                self->queries + i * width, width * sizeof(float));
        }
    }
}

static tl_status observe_layer(const settling *self, int layer_index, tl_error *error) {
    runner *memory = self->runner;
    device *on = memory->device;
    const tl_model *model = memory->model;
    const attention heads = runner_attention(memory, layer_index);
    const size_t size = (size_t)model->rotary_size;
    const layer_reach kind = model->layers[layer_index].rotation;
    for (int first = 0; first < self->query_count; first += memory->batch_size) {
        const int count = MIN(memory->batch_size, self->query_count - first);
        for (int i = 0; i < count; i++) {
            const kv_query *query = self->queries[first + i];
            memory->places[i] = place_in(self->sequence, query->position, i);
            on->operations->write(on, memory->queries + i * query_width(model),
                                  query->values + query_offset(model, layer_index),
                                  query_width(model) * sizeof(float));
            if (heads.turns[TURN_OWN]) {
                memcpy(memory->planned_turns + turn_offset(model, i, kind, TURN_OWN),
                       query->values + kind * size, size * sizeof(float));
            }
        }
        runner_send_turns(memory, count);
        on->operations->observe(on, &heads, memory->places, count, self->attention, self->stride);
        TRY(on->operations->finish(on, error));
    }
    return TL_OK;
}

static size_t ledger_row(const runner *self, const kv_ledger *ledger, int layer_index, int head) {
    return ((size_t)layer_index * self->model->shape.kv_head_count + head) * ledger->stride;
}

int runner_position(const runner *self, const kv_sequence *sequence, int layer_index, int head,
                    int slot) {
    const kv_ledger *ledger = sequence->ledger;
    const int position = slot + sequence->length - cache_held(sequence, layer_index);
    return ledger && position < ledger->length
               ? ledger->positions[ledger_row(self, ledger, layer_index, head) + slot]
               : position;
}

// The entries that a sliding window has left behind get no attention, so they do not compete.
static int candidate_count(const settling *self, int layer_index) {
    const int window = self->runner->model->layers[layer_index].window;
    const int held = cache_held(self->sequence, layer_index);
    return self->evicts && self->sequence->rule->observed > 0 && window > 0 ? MIN(held, window)
                                                                            : held;
}

static int kept_count(const settling *self, int layer_index) {
    const kv_rule *rule = self->sequence->rule;
    return MIN(candidate_count(self, layer_index),
               self->evicts ? rule->budget(rule, layer_index) : INT_MAX);
}

static tl_status settle_head(const settling *self, int layer_index, int head, tl_error *error) {
    const kv_rule *rule = self->sequence->rule;
    const int candidates = candidate_count(self, layer_index);
    const int skipped = cache_held(self->sequence, layer_index) - candidates;
    const int count = kept_count(self, layer_index);
    const size_t first = ledger_row(self->runner, self->next, layer_index, head);
    const float *paid = self->attention + head * self->stride;
    int32_t *kept = self->kept + first;
    if (count < candidates) {
        TRY(rule->select(rule, kept, paid + skipped, candidates, count, error));
    }
    const bool carries = !self->evicts || rule->observed == OBSERVE_ALL;
    for (int i = 0; i < count; i++) {
        kept[i] = skipped + (count < candidates ? kept[i] : i);
        self->next->positions[first + i] =
            runner_position(self->runner, self->sequence, layer_index, head, kept[i]);
        self->next->attention[first + i] = carries ? paid[kept[i]] : 0;
    }
    return TL_OK;
}

static tl_status settle_layer(const settling *self, int layer_index, tl_error *error) {
    const kv_ledger *last = self->sequence->ledger;
    const int heads = self->runner->model->shape.kv_head_count;
    memset(self->attention, 0, heads * self->stride * sizeof(float));
    for (int head = 0; last && head < heads; head++) {
        memcpy(self->attention + head * self->stride,
               last->attention + ledger_row(self->runner, last, layer_index, head),
               (size_t)(last->length - last->evicted[layer_index]) * sizeof(float));
    }
    TRY(observe_layer(self, layer_index, error));
    for (int head = 0; head < heads; head++) {
        TRY(settle_head(self, layer_index, head, error));
    }
    self->next->evicted[layer_index] = self->sequence->length - kept_count(self, layer_index);
    return TL_OK;
}

static bool allocate(settling *self) {
    const model_shape *shape = &self->runner->model->shape;
    size_t most_kept = 1;
    for (int layer_index = 0; layer_index < shape->layer_count; layer_index++) {
        self->stride = MAX(self->stride, (size_t)cache_held(self->sequence, layer_index));
        most_kept = MAX(most_kept, (size_t)kept_count(self, layer_index));
    }
    for (const kv_query *it = self->sequence->queries; it; it = it->previous) {
        self->query_count++;
    }
    const size_t heads = (size_t)shape->kv_head_count;
    self->queries = calloc((size_t)self->query_count + 1, sizeof(kv_query *));
    self->attention = calloc(heads * self->stride, sizeof *self->attention);
    self->kept = calloc(shape->layer_count * heads * most_kept, sizeof *self->kept);
    self->next = ledger_new(shape->layer_count, shape->kv_head_count, most_kept);
    return self->queries && self->attention && self->kept && self->next;
}

static tl_status settle(settling *self, tl_error *error) {
    kv_sequence *sequence = self->sequence;
    if (!allocate(self)) {
        return FAIL_MEMORY(error);
    }
    int index = self->query_count;
    for (const kv_query *it = sequence->queries; it; it = it->previous) {
        self->queries[--index] = it;
    }
    for (int layer_index = 0; layer_index < self->runner->model->shape.layer_count; layer_index++) {
        TRY(settle_layer(self, layer_index, error));
    }
    self->next->length = sequence->length;
    return cache_evict(self->runner->cache, sequence, self->next, self->kept, error);
}

tl_status runner_settle(runner *self, kv_sequence *sequence, tl_error *error) {
    const int length = sequence->length;
    if (length == cache_settled_length(sequence) ||
        rule_next_stop(sequence->rule, length - 1) != length) {
        return TL_OK;
    }
    settling work = {self, sequence, .stride = 1};
    work.evicts = rule_next_eviction(sequence->rule, length - 1) == length;
    const tl_status status = settle(&work, error);
    ledger_release(work.next);
    free(work.queries);
    free(work.attention);
    free(work.kept);
    return status;
}
