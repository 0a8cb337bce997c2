// The forward pass of every architecture.
#include "model/forward.h"

#include "base/sizes.h"
#include "model/adapter_packed.h"
#include "model/runner.h"

typedef struct pass {
    runner *memory;
    device *device;
    const device_operations *run;
    int rows;  // of x
} pass;

static bool takes_blocks(const linear *by) {
    return by->weight.data && is_quantized(by->weight.type);
}

// `room`, without its blocks if no matrix would read them.
static operand blocks_if(bool needed, operand room) {
    room.blocks = needed ? room.blocks : NULL;
    return room;
}

static operand normalize(const pass *p, const norm *how, bool blocks) {
    const operand normed = blocks_if(blocks, p->memory->normed);
    p->run->normalize(p->device, how, p->memory->x, p->rows, &normed);
    return normed;
}

static void embed(const pass *p, const tl_model *model, const row *rows) {
    runner *memory = p->memory;
    p->run->embed(p->device, &model->token_embedding, memory->tokens, p->rows,
                  model->scales.embedding, false, memory->x);
    const size_t width = (size_t)model->shape.width;
    for (int i = 0; i < p->rows; i++) {
        if (rows[i].embedding) {
            p->run->write(p->device, memory->x + i * width, rows[i].embedding,
                          width * sizeof(float));
        }
    }
    if (model->position_embedding.data) {
        p->run->embed(p->device, &model->position_embedding, memory->positions, p->rows, 1, true,
                      memory->x);
    }
    if (model->embedding_norm.gain) {
        const operand in_place = {model->shape.width, .values = memory->x};
        p->run->normalize(p->device, &model->embedding_norm, memory->x, p->rows, &in_place);
    }
}

// Computes queries, keys and values, and puts the keys and values in the cache.
static attention remember(const pass *p, const layer *l, int index) {
    runner *memory = p->memory;
    const bool blocks = takes_blocks(&l->query) || takes_blocks(&l->key) || takes_blocks(&l->value);
    const operand normed = normalize(p, &l->attention_norm, blocks);
    const projection parts[] = {
        {&l->query, .out = memory->queries},
        {&l->key, .out = memory->keys},
        {&l->value, .out = memory->values},
    };
    p->run->project(p->device, &normed, p->rows, parts, 3);
    query_keep_layer(memory, p->rows, index);
    const attention heads = runner_attention(memory, index);
    p->run->store(p->device, &heads, memory->places, memory->place_count);
    return heads;
}

// Once the last layer's keys and values are stored, a row matters only if it is wanted.
static void keep_wanted_rows(pass *p) {
    runner *memory = p->memory;
    p->rows = memory->wanted_count;
    p->run->keep(p->device, memory->x, memory->model->shape.width, memory->wanted, p->rows);
    for (int i = 0; i < p->rows; i++) {
        memory->places[i] = memory->places[memory->wanted[i]];
        memory->adapters[i] = memory->adapters[memory->wanted[i]];
    }
}

// x += by * in, which first passes `after` if the layer has that norm.
static void add_to_x(const pass *p, const linear *by, const operand *in, const norm *after) {
    runner *memory = p->memory;
    if (!after->gain) {
        p->run->project(p->device, in, p->rows, &(projection){by, memory->x, .add = true}, 1);
        return;
    }
    p->run->project(p->device, in, p->rows, &(projection){by, .out = memory->normed.values}, 1);
    p->run->add_normalized(p->device, after, &memory->normed, p->rows, memory->x);
}

static void attend(const pass *p, const layer *l, const attention *heads) {
    const operand mixed = blocks_if(takes_blocks(&l->attention_output), p->memory->mixed);
    p->run->attend(p->device, heads, p->memory->places, p->rows, &mixed);
    add_to_x(p, &l->attention_output, &mixed, &l->attention_output_norm);
}

static void feed_forward(const pass *p, const layer *l) {
    const bool blocks = takes_blocks(&l->gate) || takes_blocks(&l->up);
    const operand normed = normalize(p, &l->mlp_norm, blocks);
    operand expanded = blocks_if(takes_blocks(&l->down), p->memory->expanded);
    expanded.values = expanded.blocks && !l->down.updates ? NULL : expanded.values;
    p->run->expand(p->device, &normed, p->rows, &l->gate, &l->up, p->memory->model->activation,
                   &expanded);
    add_to_x(p, &l->down, &expanded, &l->mlp_output_norm);
}

// Copies `state` to the row's place for that layer, if it has one.
static void tap(const pass *p, const row *it, int index, const float *state) {
    const size_t width = (size_t)p->memory->model->shape.width;
    for (int i = 0; i < it->hidden.count; i++) {
        if (it->hidden.layers[i] == index) {
            p->run->read(p->device, it->hidden.states + i * width, state, width * sizeof *state);
        }
    }
}

static void tap_input(const pass *p, const row *rows, int index) {
    for (int i = 0; i < p->rows; i++) {
        tap(p, &rows[i], index, p->memory->x + (size_t)i * p->memory->model->shape.width);
    }
}

// Hands out the final states, and leaves only the rows that want logits.
static operand finish_states(pass *p, const row *rows) {
    runner *memory = p->memory;
    const tl_model *model = memory->model;
    const operand normed = normalize(p, &model->final_norm, takes_blocks(&model->output));
    int kept = 0;
    for (int i = 0; i < p->rows; i++) {
        const row *it = &rows[memory->wanted[i]];
        tap(p, it, model->shape.layer_count, normed.values + (size_t)i * normed.width);
        if (it->wants_logits) {
            memory->adapters[kept] = it->adapter;
            memory->wanted[kept++] = i;
        }
    }
    if (kept == p->rows) {
        return normed;
    }
    p->rows = kept;
    p->run->keep(p->device, memory->x, model->shape.width, memory->wanted, kept);
    return normalize(p, &model->final_norm, takes_blocks(&model->output));
}

static void run_pass(runner *self, const row *rows, int count, float *logits) {
    const tl_model *model = self->model;
    pass p = {self, self->device, self->device->operations, count};

    embed(&p, model, rows);  // x [rows, width]
    for (int i = 0; i < model->shape.layer_count; i++) {
        const layer adapted = adapted_layer(model, i, self->adapters, count);
        const layer *l = &adapted;
        tap_input(&p, rows, i);
        const attention heads = remember(&p, l, i);  // norm(x) -> queries; keys, values -> cache
        if (i == model->shape.layer_count - 1) {
            keep_wanted_rows(&p);
        }
        if (p.rows == 0) {
            return;
        }
        attend(&p, l, &heads);  // x += attention(queries, cache)
        feed_forward(&p, l);    // x += mlp(norm(x))
    }
    const operand normed = finish_states(&p, rows);  // norm(x)
    const linear output = adapted_output(model, self->adapters, p.rows);
    projection out = {&output, .masks = self->masks, .cap = model->scales.logit_cap,
                      .to_host = true};
    out.out = logits;
    p.run->project(p.device, &normed, p.rows, &out, 1);
}

tl_status forward(runner *self, const row *rows, int count, float *logits, tl_error *error) {
    TRY(runner_plan(self, rows, count, error));
    run_pass(self, rows, count, logits);
    const tl_status status = self->device->operations->finish(self->device, error);
    if (status != TL_OK) {
        runner_withdraw(self, rows, count);
    }
    return status;
}

tl_status forward_exit(runner *self, const low_rank *adapter, const float *states, int count,
                       bool normed, float *logits, tl_error *error) {
    const device_operations *run = self->device->operations;
    const tl_model *model = self->model;
    const size_t width = (size_t)model->shape.width;
    const operand in = blocks_if(takes_blocks(&model->output), self->normed);
    for (int first = 0; first < count; first += self->batch_size) {
        const int rows = MIN(self->batch_size, count - first);
        for (int i = 0; i < rows; i++) {
            self->adapters[i] = adapter;
        }
        const linear output = adapted_output(model, self->adapters, rows);
        projection out = {.by = &output, .cap = model->scales.logit_cap, .to_host = true};
        out.out = logits + (size_t)first * model->shape.vocabulary_size;
        run->write(self->device, normed ? self->x : in.values, states + first * width,
                   rows * width * sizeof *states);
        run->normalize(self->device, normed ? &model->final_norm : NULL, self->x, rows, &in);
        run->project(self->device, &in, rows, &out, 1);
    }
    return run->finish(self->device, error);
}
