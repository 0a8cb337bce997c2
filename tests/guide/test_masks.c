// Seeded walks through many guides. At each step the mask must equal the verdicts on the tokens one
// by one, which use no trie and no cache; and each walk must end, in time, with a valid document.
#include <jansson.h>

#include "guide/harness.h"
#include "tokenloom/validate.h"

// Refuses duplicate keys, but also huge exponents and keys with an escaped NUL.
enum { STRICT_JSON = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES };

static const char *const SCHEMAS[] = {
    "{}",
    "{'type':'object'}",
    "{'type':'string','minLength':2,'maxLength':5}",
    "{'type':'string','pattern':'^[a-c]{2,9}(1|ab)[^a]*$','maxLength':14}",
    "{'type':'string','pattern':'b1'}",
    "{'type':'number','minimum':-1.5,'maximum':120,'multipleOf':0.1}",
    ("{'type':'object','properties':{'a':{'type':'string'},'ab':{'type':'integer'},'é':{'enum':"
     "['a','ab',1,null]}},'required':['ab']}"),
    ("{'type':'object','properties':{'a':{},'b':{'type':'null'}},'additionalProperties':false,"
     "'minProperties':1}"),
    "{'type':'object','additionalProperties':{'type':'integer'},'maxProperties':3}",
    "{'type':'object','propertyNames':{'enum':['a','b','ab']},'additionalProperties':{'const':1}}",
    "{'type':'object','patternProperties':{'^a+$':{'const':''}},'additionalProperties':false}",
    "{'type':'array','items':{'enum':['a','ab','',1,11]},'uniqueItems':true}",
    "{'type':'array','items':{'type':'string'},'uniqueItems':true,'maxItems':4}",
    "{'type':'array','items':{'type':'integer'},'uniqueItems':true}",
    "{'type':'array','prefixItems':[{'const':1},{'type':'string'}],'items':{'$ref':'#'}}",
    "{'type':'array','contains':{'const':1},'minContains':2,'maxContains':3,'maxItems':5}",
    ("{'anyOf':[{'type':'array','items':{'$ref':'#'},'maxItems':2},{'type':'array','items':"
     "{'$ref':'#'},'minItems':2},{'type':'boolean'}]}"),
};

// Their shortest documents need names or items that differ.
static const char *const DISTINCT_SCHEMAS[] = {
    "{'type':'object','minProperties':3,'additionalProperties':{'const':1}}",
    "{'type':'object','minProperties':3,'propertyNames':{'enum':['a','b','ab']}}",
    "{'type':'object','minProperties':3,'propertyNames':{'enum':['','a','b','ab','aba','abab']}}",
    "{'type':'object','not':{'additionalProperties':{'type':'string'}}}",
    "{'type':'array','items':{'type':['string','integer']},'uniqueItems':true,'minItems':3}",
    "{'type':'array','items':{'enum':['a','ab','',1]},'uniqueItems':true,'minItems':4}",
};

static const char *const PATTERNS[] = {
    "[a-c]{1,7}(,[a-c]{1,7})*", "[^\"]{0,6}\"1+",    "(a|b)*a(a|b){3}",
    "([a-z]+ ?){2,3}1",         "(ab|a){2,5}[b-z]*", "é+|[^a]{3}",
};

// Runs of JSON's punctuation, which cross from one lexeme into the next, and hundreds of words.
static tl_tokenizer *awkward_vocabulary(int last_byte) {
    static const char *const PIECES[] = {
        "\"", "\"", "\"", "\"", ",", ",", ":", ": ", ", ", "{", "}",  "[",   "]",    "a",   "a",
        "b",  "ab", "1",  "1",  "0", "-", ".", " ",  "\n", "é", "\\", "\\n", "null", "\xC3"};
    ranks made = ranks_of(WORDS("\":1,\"a\"", "\",\"a\"", "\",\"\"", ",1,", "a\":1,\""), last_byte);
    uint64_t random = random_start(3);
    while (made.count < 1500) {
        buffer word = {0};
        const bool plain = made.count % 2 == 0;
        for (uint64_t left = 1 + random_next(&random) % 6; left > 0; left--) {
            const uint64_t draw = random_next(&random);
            assert_true(plain ? buffer_append(&word, &"abcdefg"[draw % 7], 1)
                              : buffer_append_text(&word, PIECES[draw % COUNT_OF(PIECES)]));
        }
        add_rank(&made, word.data, word.size);
        buffer_free(&word);
    }
    return load_ranks(&made);
}

typedef struct walk {
    const tl_tokenizer *tokenizer;
    const char *source;
    bool exact;  // else a mask near the limit may leave out tokens that would fit
    uint64_t random;
    buffer text;
} walk;

// Gives a random token of the mask, favouring punctuation so that walks get somewhere.
static tl_token check_mask(walk *self, tl_guide_state *at, unsigned flags) {
    uint32_t mask[MOST_WORDS];
    ASSERT_OK(tl_guide_mask(mask, at, flags, &error));
    tl_token chosen = -1;
    uint64_t weights = 0;
    for (tl_token token = 0; (size_t)token < tl_tokenizer_size(self->tokenizer); token++) {
        size_t size = 0;
        const char *bytes = tl_tokenizer_token_bytes(self->tokenizer, token, &size);
        const bool in_mask = mask[token / 32] >> token % 32 & 1;
        bool allowed = in_mask;
        if (in_mask || self->exact || flags == TL_GUIDE_IGNORE_BUDGET) {
            assert_int_equal(tl_guide_allows(&allowed, at, token, flags, NULL), TL_OK);
        }
        if (allowed != in_mask) {
            fail_msg("%s: after `%s`, the mask is wrong about `%.*s` under flags %u", self->source,
                     self->text.data, (int)size, bytes, flags);
        }
        const uint64_t weight = memchr(bytes, '"', size) || memchr(bytes, ',', size) ? 30 : 1;
        weights += in_mask ? weight : 0;
        chosen = in_mask && random_next(&self->random) % weights < weight ? token : chosen;
    }
    if (chosen < 0) {
        fail_msg("%s: `%s` is a dead end", self->source, self->text.data);
    }
    return chosen;
}

static void walk_to_the_end(walk *self, const tl_guide *guide, size_t max_tokens) {
    tl_guide_state *at = NULL;
    ASSERT_OK(tl_guide_start(&at, guide, max_tokens, &error));
    assert_true(buffer_append(&self->text, "", 0));
    buffer_truncate(&self->text, 0);
    for (size_t count = 0; !tl_guide_ended(at); count++) {
        check_mask(self, at, count % 4 == 3 ? TL_GUIDE_FINISH : TL_GUIDE_IGNORE_BUDGET);
        const tl_token token = check_mask(self, at, 0);
        ASSERT_OK(tl_guide_advance(at, token, &error));
        size_t size = 0;
        const char *bytes = tl_tokenizer_token_bytes(self->tokenizer, token, &size);
        assert_true(token == END ||
                    (count < max_tokens && buffer_append(&self->text, bytes, size)));
    }
    tl_guide_state_free(at);
}

static void walk_schemas(const char *const *schemas, size_t count, int last_byte, bool exact) {
    tl_tokenizer *tokenizer = awkward_vocabulary(last_byte);
    walk self = {tokenizer, .exact = exact, random_start(1)};
    for (size_t i = 0; i < count * 6; i++) {
        self.source = schemas[i / 6];
        buffer schema = {0};
        requote(&schema, self.source);
        tl_validator *validator = NULL;
        ASSERT_OK(tl_validator_new(&validator, schema.data, schema.size, NULL, &error));
        tl_guide *guide = schema_guide(tokenizer, self.source, OPTIONS(i % 3, i % 2));
        for (size_t max_tokens = 18; max_tokens < 40; max_tokens += 12) {
            walk_to_the_end(&self, guide, max_tokens);
            ASSERT_OK(tl_validator_check(validator, self.text.data, self.text.size, self.text.data,
                                         &error));
            json_t *document = json_loadb(self.text.data, self.text.size, STRICT_JSON, NULL);
            assert_true(document || !strchr(self.text.data, '{') ||
                        strpbrk(self.text.data, "\\eE"));
            json_decref(document);
        }
        tl_guide_free(guide);
        tl_validator_free(validator);
        buffer_free(&schema);
    }
    buffer_free(&self.text);
    tl_tokenizer_free(tokenizer);
}

TEST(schema_masks_equal_a_brute_force_walk) {
    walk_schemas(SCHEMAS, COUNT_OF(SCHEMAS), UINT8_MAX, true);
}

TEST(a_vocabulary_without_some_bytes_has_no_dead_ends) {
    walk_schemas(SCHEMAS, COUNT_OF(SCHEMAS), 0x7F, true);
}

TEST(names_and_items_that_must_differ_still_fit) {
    walk_schemas(DISTINCT_SCHEMAS, COUNT_OF(DISTINCT_SCHEMAS), UINT8_MAX, false);
}

TEST(regex_masks_equal_a_brute_force_walk) {
    tl_tokenizer *tokenizer = awkward_vocabulary(UINT8_MAX);
    walk self = {tokenizer, .exact = true, random_start(2)};
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++) {
        self.source = PATTERNS[i];
        tl_guide *guide = regex_guide(tokenizer, self.source);
        for (size_t max_tokens = 3; max_tokens < 20; max_tokens++) {
            walk_to_the_end(&self, guide, max_tokens);
        }
        tl_guide_free(guide);
    }
    buffer_free(&self.text);
    tl_tokenizer_free(tokenizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(schema_masks_equal_a_brute_force_walk),
        cmocka_unit_test(a_vocabulary_without_some_bytes_has_no_dead_ends),
        cmocka_unit_test(names_and_items_that_must_differ_still_fit),
        cmocka_unit_test(regex_masks_equal_a_brute_force_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
