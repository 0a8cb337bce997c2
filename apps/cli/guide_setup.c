// The guide protocol's init and reset.
#include <stdlib.h>
#include <string.h>

#include "guide.h"

static void setup_free(guide_setup *self) {
    tl_guide_state_free(self->start);
    tl_guide_free(self->guide);
    json_decref(self->schema);
    free(self->mask);
}

static void walk_free(guide_walk *self) {
    tl_guide_state_free(self->state);
    free(self->tokens);
}

void guide_session_free(guide_session *self) {
    walk_free(&self->walk);
    setup_free(&self->setup);
    tl_tokenizer_free(self->sent);
    tl_tokenizer_free(self->vocabulary);
}

static bool read_options(tl_options *options, const json_t *request, tl_error *error) {
    json_t *fields = json_copy((json_t *)request);
    json_object_del(fields, "tokenizer");
    json_object_del(fields, "max_tokens");
    const json_t *whitespace = json_object_get(request, "whitespace");
    const char *word = json_is_true(whitespace) ? "free" : "compact";
    const bool spelt = !json_is_boolean(whitespace) ||
                       json_object_set_new(fields, "whitespace", json_string(word)) == 0;
    char *text = spelt ? json_dumps(fields, JSON_COMPACT) : NULL;
    const bool read = text && !tl_options_set_json(options, text, strlen(text), error);
    free(text);
    json_decref(fields);
    return read;
}

static bool read_tokenizer(tl_tokenizer **out, const json_t *text, tl_error *error) {
    if (!json_is_string(text)) {
        guide_refuse(error, "tokenizer: expected the text of a tokenizer.json");
        return false;
    }
    return !tl_tokenizer_from_text(out, json_string_value(text), json_string_length(text), NULL,
                                   error);
}

static bool compile(guide_setup *self, int64_t *elapsed, const json_t *request, tl_error *error) {
    int64_t max_tokens = -1;
    tl_options *options = NULL;
    bool done = guide_integer(&max_tokens, request, "max_tokens", INT32_MAX, error) &&
                !tl_options_new(&options, error) && read_options(options, request, error);
    self->max_tokens = max_tokens < 0 ? TL_NO_BUDGET : (size_t)max_tokens;
    const int64_t start = nanoseconds_now();
    done = done && !tl_guide_from_options(&self->guide, self->tokenizer, options, NULL, 0, error) &&
           !tl_guide_start(&self->start, self->guide, self->max_tokens, error);
    *elapsed = nanoseconds_now() - start;
    tl_options_free(options);
    return done;
}

static bool finish_setup(guide_setup *self, const json_t *request) {
    const bool any_json = json_is_true(json_object_get(request, "json_object"));
    self->schema = any_json ? json_string("true") : json_incref(json_object_get(request, "schema"));
    self->words = tl_guide_mask_words(self->guide);
    self->mask = calloc(self->words, sizeof *self->mask);
    return self->mask && (self->schema || !any_json);
}

static json_t *init_reply(const tl_guide *guide, int64_t elapsed) {
    json_t *notes = json_array();
    for (size_t i = 0; tl_guide_note(guide, i); i++) {
        if (json_array_append_new(notes, json_string(tl_guide_note(guide, i)))) {
            json_decref(notes);
            return NULL;
        }
    }
    return json_pack("{sI so}", "compile_ns", (json_int_t)elapsed, "notes", notes);
}

json_t *guide_init(guide_session *self, const json_t *request, tl_error *error) {
    const json_t *text = json_object_get(request, "tokenizer");
    tl_tokenizer *sent = NULL;
    if (text && !read_tokenizer(&sent, text, error)) {
        return NULL;
    }
    const tl_tokenizer *known = self->vocabulary ? self->vocabulary : self->sent;
    guide_setup setup = {.tokenizer = sent ? sent : known};
    if (!setup.tokenizer) {
        return guide_refuse(error, "init needs \"tokenizer\", since the command has no VOCAB");
    }
    guide_walk walk = {0};
    int64_t elapsed = 0;
    const bool ready = compile(&setup, &elapsed, request, error) && finish_setup(&setup, request) &&
                       !tl_guide_fork(&walk.state, setup.start, error);
    json_t *reply = ready ? init_reply(setup.guide, elapsed) : NULL;
    guide_session unwanted = {.sent = sent, .setup = setup, .walk = walk};
    if (reply) {
        unwanted = (guide_session){NULL, sent ? self->sent : NULL, self->setup, self->walk};
        *self = (guide_session){self->vocabulary, sent ? sent : self->sent, setup, walk};
    }
    guide_session_free(&unwanted);
    return reply;
}

json_t *guide_reset(guide_session *self, const json_t *request, tl_error *error) {
    (void)request;
    guide_walk walk = {0};
    json_t *reply = json_pack("{sb}", "accepting", tl_guide_accepting(self->setup.start));
    if (!reply || tl_guide_fork(&walk.state, self->setup.start, error)) {
        json_decref(reply);
        return NULL;
    }
    walk_free(&self->walk);
    self->walk = walk;
    return reply;
}
