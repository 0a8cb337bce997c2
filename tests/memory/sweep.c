// Compares the runs in which an allocation fails with one in which none does.
#include "memory/sweep.h"

#include <string.h>

#include "fuzz/exact_mappings.h"
#include "memory/failing.h"
#include "tokenloom/common.h"

enum { MOST_FAULTS = 3 };

void answer_add(answer *self, const void *data, size_t size) {
    assert_true(size < sizeof self->data - self->size);
    if (size > 0) {
        memcpy(self->data + self->size, data, size);
    }
    self->size += size;
    self->data[self->size] = '\0';
}

void answer_take(answer *self, char *text) {
    if (text) {
        answer_add(self, text, strlen(text));
    }
    tl_free(text);
}

typedef struct outcome {
    answer given;
    tl_error error;
    tl_status status;
    size_t allocations;
} outcome;

static void attempt(outcome *out, scenario *run, const void *given, size_t number, bool for_good,
                    bool traced) {
    const size_t regions = large_region_count();
    out->given.size = 0;
    out->error = (tl_error){0};
    failing_start(number, for_good, traced);
    out->status = run(&out->given, given, &out->error);
    out->allocations = failing_stop();
    assert_int_equal(large_region_count(), regions);
}

static bool is_right(const outcome *got, const outcome *wanted) {
    if (got->status != TL_OK) {
        return got->status == TL_ERR_MEMORY && got->error.status == TL_ERR_MEMORY;
    }
    return got->given.size == wanted->given.size &&
           memcmp(got->given.data, wanted->given.data, got->given.size) == 0;
}

void sweep(scenario *run, const void *given) {
    static outcome wanted;
    static outcome got;
    attempt(&wanted, run, given, 0, false, false);
    check_status(wanted.status, &wanted.error, TL_OK, "", __FILE__, __LINE__);
    assert_true(wanted.given.size > 0);
    size_t refusals = 0;
    int faults = 0;
    for (size_t turn = 0; turn < 2 * wanted.allocations && faults < MOST_FAULTS; turn++) {
        const size_t number = turn / 2 + 1;
        attempt(&got, run, given, number, turn % 2, false);
        refusals += got.status != TL_OK;
        if (!is_right(&got, &wanted)) {
            print_error("allocation %zu%s: status %d: %.600s\n", number, turn % 2 ? " on" : "",
                        got.status, got.status == TL_OK ? got.given.data : got.error.message);
            attempt(&got, run, given, number, turn % 2, true);
            faults++;
        }
    }
    print_message("%zu allocations\n", wanted.allocations);
    assert_int_equal(faults, 0);
    assert_true(refusals > 0);
}
