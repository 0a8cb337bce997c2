// The filters that make or change text.
#include "chat/jinja/builtins.h"
#include "tokenizer/characters.h"

static value to_string(machine *m, const call *c) {
    return python_str(m, c->self);
}

static value mark_safe(machine *m, const call *c) {
    value text = python_str(m, c->self);
    text.markup = true;
    return text;
}

static value escape(machine *m, const call *c) {
    value text = python_str(m, c->self);
    text.markup = text.markup && !c->variant;
    return string_escape(m, text);
}

static value or_default(machine *m, const call *c) {
    (void)m;
    if (c->self.kind != IS_UNDEFINED && (!python_truth(c->at[1]) || python_truth(c->self))) {
        return c->self;
    }
    return c->at[0].kind == IS_ABSENT ? string_of("") : c->at[0];
}

static value recase(machine *m, const call *c) {
    return string_recase(m, python_str(m, c->self), c->variant);
}

static value trim(machine *m, const call *c) {
    return string_strip(m, python_str(m, c->self), c->at[0], SIDE_BOTH);
}

static value replace(machine *m, const call *c) {
    return string_replace(m, python_str(m, c->self), python_str(m, c->at[0]),
                          python_str(m, c->at[1]), optional_integer(m, c->at[2], -1));
}

static value center(machine *m, const call *c) {
    const value width = python_integer(optional_integer(m, c->at[0], 80));
    return builtin_call_method(m, python_str(m, c->self), "center", width);
}

static value format(machine *m, const call *c) {
    if (c->rest.keywords && c->rest.positional.size > 0) {
        RAISE(m, "'format' takes named or unnamed arguments, not both");
    }
    const value named = {.kind = IS_DICT, .dict = c->rest.keywords};
    return python_percent(m, python_str(m, c->self), named.dict ? named : c->rest.positional);
}

// A string as it is, or so many spaces.
static value indentation(machine *m, value width) {
    return width.kind == IS_STRING
               ? width
               : string_repeat(m, string_of(" "), optional_integer(m, width, 4));
}

static value indent(machine *m, const call *c) {
    const value margin = indentation(m, c->at[0]);
    value text = expect_string(m, c->self);
    string_append_text(m, &text, "\n");
    const value lines = string_lines(m, text, false);
    value result = python_truth(c->at[1]) ? margin : string_of("");
    for (size_t i = 0; i < lines.size; i++) {
        const value line = list_at(lines, i);
        if (i > 0) {
            const value previous = list_at(lines, i - 1);
            value newline = string_of("\n");
            newline.untrusted = string_untrusted(previous, previous.size);  // the end it replaces
            string_append(m, &result, newline);
        }
        if (i > 0 && (line.size > 0 || python_truth(c->at[2]))) {
            string_append(m, &result, margin);
        }
        string_append(m, &result, line);
    }
    result.markup = c->self.markup;
    return result;
}

static value shorten(machine *m, const call *c) {
    const int64_t length = optional_integer(m, c->at[0], 255);
    const value end = c->at[2].kind == IS_ABSENT ? string_of("...") : expect_string(m, c->at[2]);
    const int64_t leeway = optional_integer(m, c->at[3], 5);
    const int64_t end_length = (int64_t)string_length(m, end);
    if (length < end_length || leeway < 0) {
        RAISE(m, "'truncate' needs room for its end, and a leeway of 0 or more");
    }
    if ((int64_t)access_length(m, c->self) - leeway <= length) {
        return c->self;
    }
    value text = expect_string(m, c->self);
    text.size = string_offset(m, text, length - end_length);
    const size_t space = string_find_last(m, text, string_of(" "));
    text.size = python_truth(c->at[1]) || space == NOWHERE ? text.size : space;
    string_append(m, &text, end);
    return text;
}

static value count_words(machine *m, const call *c) {
    const value text = python_str(m, c->self);
    int64_t count = 0;
    bool in_word = false;
    machine_spend(m, text.size);
    for (size_t at = 0; at < text.size;) {
        const bool word = character_is_word(string_next(text, &at));
        count += word && !in_word;
        in_word = word;
    }
    return python_integer(count);
}

static value to_json(machine *m, const call *c) {
    const bool indented = is_given(c->at[1]);
    json_style style = {
        .ascii = python_truth(c->at[0]),
        .indent = indented ? indentation(m, c->at[1]) : (value){0},
        .comma = string_of(indented ? "," : ", "),
        .colon = string_of(": "),
        .sorted = python_truth(c->at[3]),
    };
    if (is_given(c->at[2])) {
        const value separators = access_items(m, c->at[2]);
        if (separators.size != 2) {
            RAISE(m, "'tojson' needs two separators");
        }
        style.comma = expect_string(m, list_at(separators, 0));
        style.colon = expect_string(m, list_at(separators, 1));
    }
    return python_json(m, c->self, &style);
}

const builtin JINJA_TEXT_FILTERS[] = {
    {"string", "", to_string, 0},
    {"safe", "", mark_safe, 0},
    {"escape", "", escape, false},
    {"e", "", escape, false},
    {"forceescape", "", escape, true},
    {"default", "default_value? boolean?", or_default, 0},
    {"d", "default_value? boolean?", or_default, 0},
    {"lower", "", recase, CASE_LOWER},
    {"upper", "", recase, CASE_UPPER},
    {"capitalize", "", recase, CASE_CAPITALIZED},
    {"title", "", recase, CASE_WORDS},
    {"trim", "chars?", trim, 0},
    {"replace", "old new count?", replace, 0},
    {"center", "width?", center, 0},
    {"format", "**", format, 0},
    {"indent", "width? first? blank?", indent, 0},
    {"truncate", "length? killwords? end? leeway?", shorten, 0},
    {"wordcount", "", count_words, 0},
    {"tojson", "ensure_ascii? indent? separators? sort_keys?", to_json, 0},
    {0},
};
