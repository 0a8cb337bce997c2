// The plan of a pass: which row goes where in the cache, and what it sees there.
#include "model/rope.h"
#include "model/runner.h"

static bool starts_branch(const row *rows, int index) {
    return rows[index].parent >= 0 && rows[rows[index].parent].sequence != rows[index].sequence;
}

static tl_status check_row(const runner *self, const row *rows, int index, tl_error *error) {
    const model_shape *shape = &self->model->shape;
    const row *it = &rows[index];
    if (it->token < 0 || it->token >= shape->vocabulary_size) {
        return FAIL(error, TL_ERR_ARGUMENT, "token %d is outside the vocabulary of %d", it->token,
                    shape->vocabulary_size);
    }
    const bool follows =
        it->parent < 0 || (it->parent < index && rows[it->parent].position + 1 == it->position);
    if (!follows || it->sequence->length != (starts_branch(rows, index) ? 0 : it->position)) {
        return FAIL(error, TL_ERR_ARGUMENT, "row %d at position %d does not continue its sequence",
                    index, it->position);
    }
    const kv_rule *rule = rows[it->parent < 0 ? index : it->parent].sequence->rule;
    const int context =
        context_under(self->model, rule, extended_context(self->model, self->self_extend));
    if (it->position >= context) {
        return FAIL(error, TL_ERR_ARGUMENT, "position %d is past the model's context of %d",
                    it->position, context);
    }
    if (it->parent >= 0 && rule_next_stop(rule, it->position - 1) == it->position) {
        return FAIL(error, TL_ERR_ARGUMENT, "row %d goes past a stop of its cache at position %d",
                    index, it->position);
    }
    return TL_OK;
}

static tl_status extend(runner *self, kv_sequence *sequence, int index, tl_error *error) {
    self->waiting[index] = NULL;
    if (rule_observes(sequence->rule, sequence->length)) {
        const size_t count = query_offset(self->model, self->model->shape.layer_count);
        if (!queries_add(&sequence->queries, sequence->length, count)) {
            return FAIL_MEMORY(error);
        }
        self->waiting[index] = sequence->queries->values;
    }
    return cache_extend(self->cache, sequence, error);
}

static tl_status admit_row(runner *self, const row *rows, int index, tl_error *error) {
    TRY(check_row(self, rows, index, error));
    const row *it = &rows[index];
    const int length = it->sequence->length;
    if (starts_branch(rows, index)) {
        TRY(cache_fork(self->cache, it->sequence, rows[it->parent].sequence, it->position, error));
    }
    TRY(runner_settle(self, it->sequence, error));
    const tl_status status = extend(self, it->sequence, index, error);
    if (status != TL_OK) {
        cache_roll_back(self->cache, it->sequence, length);
    }
    return status;
}

void runner_withdraw(runner *self, const row *rows, int count) {
    for (int i = count - 1; i >= 0; i--) {
        const int length = starts_branch(rows, i) ? 0 : rows[i].position;
        cache_roll_back(self->cache, rows[i].sequence, length);
    }
}

static tl_status admit_rows(runner *self, const row *rows, int count, tl_error *error) {
    for (int i = 0; i < count; i++) {
        const tl_status status = admit_row(self, rows, i, error);
        if (status != TL_OK) {
            runner_withdraw(self, rows, i);
            return status;
        }
    }
    return TL_OK;
}

static void fill_turns(runner *self, turn_use use, int index, int position) {
    for (int kind = 0; kind < self->model->rotation_count; kind++) {
        rope_turn(self->model, kind, position,
                  self->planned_turns + turn_offset(self->model, index, kind, use));
    }
}

// Rotation gives only distances. So for sinks no key is turned anew: a query meets them from the
// last slot of the cache, and the recent keys from its own position.
static void place_row(runner *self, const row *it, int index) {
    const kv_rule *rule = it->sequence->rule;
    const extension *by = &self->self_extend;
    kv_place *place = &self->places[index];
    *place = place_in(it->sequence, it->position, index);
    place->biases = it->biases;
    fill_turns(self, TURN_OWN, index, it->position);
    if (by->group > 0) {
        const int grouped = it->position / by->group;
        place->near_count = by->window;
        place->far_count = it->position;
        fill_turns(self, TURN_GROUPED_KEY, index, grouped);
        fill_turns(self, TURN_FAR_QUERY, index, grouped + by->window - by->window / by->group);
    } else if (rule && rule->recent > 0 && it->position >= rule_intact_length(rule)) {
        place->near_count = rule->recent;
        place->far_count = rule->sinks;
        fill_turns(self, TURN_FAR_QUERY, index, rule_intact_length(rule) - 1);
    }
    if (self->waiting[index]) {
        query_keep_turns(self, index);
    }
}

// A branch has copied its last page before this pass filled it.
static void place_ancestors(runner *self, const row *rows, int index) {
    for (int i = rows[index].parent, lead = 1; i >= 0 && lead < PAGE_TOKENS;
         i = rows[i].parent, lead++) {
        self->places[self->place_count] = place_in(rows[index].sequence, rows[i].position, i);
        self->places[self->place_count++].lead = lead;
    }
}

tl_status runner_plan(runner *self, const row *rows, int count, tl_error *error) {
    if (count < 1 || count > self->batch_size) {
        return FAIL(error, TL_ERR_ARGUMENT, "a pass takes 1 to %d rows, not %d", self->batch_size,
                    count);
    }
    TRY(admit_rows(self, rows, count, error));
    int logit_count = 0;
    self->wanted_count = 0;
    self->place_count = count;
    for (int i = 0; i < count; i++) {
        self->tokens[i] = rows[i].token;
        self->adapters[i] = rows[i].adapter;
        self->positions[i] = rows[i].position;
        place_row(self, &rows[i], i);
        if (starts_branch(rows, i)) {
            place_ancestors(self, rows, i);
        }
        if (rows[i].wants_logits) {
            self->masks[logit_count++] = rows[i].mask;
        }
        if (rows[i].wants_logits || taps_final_state(self, &rows[i].hidden)) {
            self->wanted[self->wanted_count++] = i;
        }
    }
    runner_send_turns(self, count);
    return TL_OK;
}
