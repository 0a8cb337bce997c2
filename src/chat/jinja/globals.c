// The functions that every template can call.
#include "chat/jinja/builtins.h"

static value make_range(machine *m, const call *c) {
    const bool counted = c->at[1].kind == IS_ABSENT;
    const int64_t start = counted ? 0 : expect_integer(m, c->at[0]);
    const int64_t stop = expect_integer(m, c->at[counted ? 0 : 1]);
    const int64_t step = optional_integer(m, c->at[2], 1);
    if (step == 0) {
        RAISE(m, "the step of a range cannot be zero");
    }
    uint64_t count = 0;
    if (step > 0 && stop > start) {
        count = ((uint64_t)stop - (uint64_t)start - 1) / (uint64_t)step + 1;
    } else if (step < 0 && stop < start) {
        count = ((uint64_t)start - (uint64_t)stop - 1) / -(uint64_t)step + 1;
    }
    if (count > LONGEST_RANGE) {
        REFUSE(m, "a range has more than %d items", LONGEST_RANGE);
    }
    return (value){.kind = IS_RANGE, .integer = start, .step = step, .size = count};
}

static void add_pairs(machine *m, dict *target, value pairs) {
    for (size_t i = 0; i < pairs.size; i++) {
        const value pair = access_items(m, list_at(pairs, i));
        if (pair.size != 2) {
            RAISE(m, "a dict is made of pairs, not of %zu values", pair.size);
        }
        dict_set(m, target, list_at(pair, 0), list_at(pair, 1));
    }
}

static value make_dict(machine *m, const call *c) {
    const value made = dict_new(m, c->variant);
    if (c->rest.positional.size > 1) {
        RAISE(m, "a dict or namespace takes at most one unnamed argument");
    }
    if (c->rest.positional.size == 1) {
        const value source = list_at(c->rest.positional, 0);
        expect_defined(m, source);
        add_pairs(m, made.dict,
                  source.kind == IS_DICT ? dict_pairs(m, source.dict) : access_items(m, source));
    }
    if (c->rest.keywords) {
        add_pairs(m, made.dict, dict_pairs(m, c->rest.keywords));
    }
    return made;
}

// Its state is `content` and a counter.
static value make_counter(machine *m, value_kind kind, value content) {
    value *state = machine_allocate(m, 2, sizeof *state);
    state[0] = content;
    state[1] = python_integer(0);
    return (value){.kind = kind, .state = state};
}

static value make_cycler(machine *m, const call *c) {
    if (c->rest.positional.size == 0) {
        RAISE(m, "'cycler' needs an argument");
    }
    return make_counter(m, IS_CYCLER, arguments_keep(m, c->rest, 0));
}

static value make_joiner(machine *m, const call *c) {
    return make_counter(m, IS_JOINER, c->at[0].kind == IS_ABSENT ? string_of(", ") : c->at[0]);
}

static value move_cycler(machine *m, const call *c) {
    (void)m;
    value *state = c->self.state;
    const size_t index = (size_t)state[1].integer;
    state[1].integer = c->variant ? (int64_t)((index + 1) % state[0].size) : 0;
    return c->variant ? list_at(state[0], index) : python_none();
}

static value raise_exception(machine *m, const call *c) {
    const value message = python_str(m, c->at[0]);
    RAISE(m, "%.*s", SHOWN(message));
}

// One conversion, such as "%-d". Python's `now()` has no zone, and here no microseconds.
static void append_time(machine *m, value *out, value conversion, const struct tm *now) {
    const char letter = conversion.bytes[conversion.size - 1];
    char pattern[8] = {0};
    char text[128];
    if (letter == 'f' || letter == 'z' || letter == 'Z') {
        string_append_text(m, out, letter == 'f' ? "000000" : "");
        return;
    }
    memcpy(pattern, conversion.bytes, conversion.size);
    machine_spend(m, 16);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    const size_t size = strftime(text, sizeof text, pattern, now);
#pragma GCC diagnostic pop
    string_append_copy(m, out, text, size, string_untrusted(conversion, 0));
}

static value strftime_now(machine *m, const call *c) {
    const value format = expect_string(m, c->at[0]);
    struct tm now = *m->now;
    timegm(&now);  // fills in the days of the week and of the year
    value result = string_of("");
    size_t copied = 0;
    for (size_t start = 0; (start = string_find(m, format, string_of("%"), copied)) != NOWHERE;) {
        size_t end = start + 1;
        while (end < format.size && end < start + 4 &&
               strchr("-_^#EO0123456789", format.bytes[end])) {
            end++;
        }
        end += end < format.size && (uint8_t)format.bytes[end] < 0x80;
        string_append(m, &result, string_part(format, copied, start));
        append_time(m, &result, string_part(format, start, end), &now);
        copied = end;
    }
    string_append(m, &result, string_part(format, copied, format.size));
    return result;
}

const builtin JINJA_GLOBALS[] = {
    {"range", "start stop? step?", make_range, 0},
    {"dict", "**", make_dict, IS_DICT},
    {"namespace", "**", make_dict, IS_NAMESPACE},
    {"cycler", "*", make_cycler, 0},
    {"joiner", "sep?", make_joiner, 0},
    {"raise_exception", "message", raise_exception, 0},
    {"strftime_now", "format", strftime_now, 0},
    {0},
};

const builtin JINJA_CYCLER_METHODS[] = {
    {"next", "", move_cycler, true},
    {"reset", "", move_cycler, false},
    {0},
};
