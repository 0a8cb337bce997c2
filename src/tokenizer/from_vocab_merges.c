// Configures the pipeline from vocab.json and merges.txt, by putting together the tokenizer.json
// that they stand for. How text is cut is known only from the name of the tokenizer's class.
#include <stdlib.h>

#include "base/file.h"
#include "base/foreign.h"
#include "base/json_checked.h"
#include "base/sizes.h"
#include "tokenizer/characters.h"
#include "tokenizer/folder_settings.h"
#include "tokenizer/json_fields.h"
#include "tokenizer/lines.h"
#include "tokenizer/sources.h"
#include "tokenizer/user_pattern.h"

enum { MOST_NAMES = 10, MOST_DEFAULTS = 6 };

typedef struct family {
    const char *names[MOST_NAMES];       // classes and model types; both lists end with NULL
    const char *special[MOST_DEFAULTS];  // those of them that the vocabulary has
    const char *regex;
    bool nfc;
    bool framed;  // a text goes between the first two special tokens
} family;

static const family families[] = {
    {.names = {"GPT2Tokenizer", "CodeGenTokenizer", "gpt2", "gpt_neo", "gptj", "gpt_bigcode",
               "codegen", "phi"},
     .special = {"<|endoftext|>"},
     .regex = GPT2_PATTERN},
    {.names = {"Qwen2Tokenizer", "qwen2", "qwen2_moe", "qwen3", "qwen3_moe"},
     .special = {"<|endoftext|>"},
     .regex = QWEN2_PATTERN,
     .nfc = true},
    {.names = {"RobertaTokenizer", "BartTokenizer", "roberta", "bart"},
     .special = {"<s>", "</s>", "<unk>", "<pad>", "<mask>"},
     .regex = GPT2_PATTERN,
     .framed = true},
};

typedef struct assembly {
    const char *folder;
    json_t *settings;
    const family *kind;
    json_t *vocab;
    json_t *merges;
    json_t *added;  // content -> an entry of "added_tokens"
    tl_error *error;
} assembly;

static const family *family_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const char *const *known = families[i].names; *known; known++) {
            const size_t size = strlen(*known);
            if (strncmp(name, *known, size) == 0 &&
                (name[size] == '\0' || strcmp(name + size, "Fast") == 0)) {
                return &families[i];
            }
        }
    }
    return NULL;
}

static tl_status find_family(assembly *self, bool has_pattern) {
    json_t *config = NULL;
    const char *name = json_string_value(field_get(self->settings, "tokenizer_class"));
    if (!name) {
        TRY(folder_read_object(&config, self->folder, "config.json", true, self->error));
        name = json_string_value(field_get(config, "model_type"));
    }
    const family *found = name ? family_named(name) : &families[0];
    self->kind = found ? found : &families[0];
    const tl_status status =
        found || has_pattern
            ? TL_OK
            : FAIL(self->error, TL_ERR_UNSUPPORTED,
                   "%s: vocab.json and merges.txt do not say how \"%.80s\" cuts text into words; "
                   "add its tokenizer.json, or give its pattern (--pattern)",
                   self->folder, name);
    json_decref(config);
    return status;
}

static tl_status add_merges(assembly *self, const mapped_file *file, const char *path) {
    const char *foreign = foreign_content(file->data, file->size);
    if (foreign) {
        return FAIL(self->error, TL_ERR_FORMAT, "%s: it is %s", path, foreign);
    }
    line_reader lines = lines_of(file->data, file->size);
    for (fragment line; lines_next(&lines, &line);) {
        if (line.size >= 8 && memcmp(line.data, "#version", 8) == 0 && lines.number == 1) {
            continue;
        }
        if (!memchr(line.data, ' ', line.size) || valid_prefix(line.data, line.size) < line.size) {
            return FAIL(self->error, TL_ERR_FORMAT,
                        "%s: line %zu: expected two tokens in UTF-8 with a space between them",
                        path, lines.number);
        }
        if (json_array_append_new(self->merges, json_stringn_nocheck(line.data, line.size)) != 0) {
            return FAIL_MEMORY(self->error);
        }
    }
    return TL_OK;
}

static tl_status read_merges(assembly *self) {
    char *path = path_join(self->folder, "merges.txt");
    mapped_file file = {0};
    tl_status status = path ? file_map(&file, path, self->error) : FAIL_MEMORY(self->error);
    if (status == TL_OK) {
        status = add_merges(self, &file, path);
    }
    file_unmap(&file);
    free(path);
    return status;
}

// Adds `fields` to the entry of the token `content`, where it does not have them yet. Takes over
// the reference to `fields`.
static tl_status describe(assembly *self, const char *content, json_t *fields) {
    json_t *entry = json_object_get(self->added, content);
    if (!entry) {
        entry = json_pack("{ss}", "content", content);
        entry = json_object_set_new(self->added, content, entry) == 0 ? entry : NULL;
    }
    const bool failed = !json_add_missing(entry, fields);
    json_decref(fields);
    return failed ? FAIL_MEMORY(self->error) : TL_OK;
}

static tl_status add_described_tokens(assembly *self) {
    const char *id = NULL;
    json_t *fields = NULL;
    json_t *described = field_get(self->settings, "added_tokens_decoder");
    json_object_foreach (described, id, fields) {
        const char *content = json_string_value(field_get(fields, "content"));
        char *end = NULL;
        const json_int_t token = strtoll(id, &end, 10);
        if (!content || end == id || *end != '\0') {
            return FAIL(self->error, TL_ERR_FORMAT,
                        "%s: tokenizer_config.json: added_tokens_decoder: \"%.80s\" must be an id "
                        "and have a \"content\"",
                        self->folder, id);
        }
        TRY(describe(self, content, json_pack("{sI}", "id", token)));
        TRY(describe(self, content, json_incref(fields)));
    }
    return TL_OK;
}

static tl_status add_listed_tokens(assembly *self) {
    json_t *listed = NULL;
    TRY(folder_read_object(&listed, self->folder, "added_tokens.json", true, self->error));
    tl_status status = TL_OK;
    const char *content = NULL;
    json_t *id = NULL;
    json_object_foreach (listed, content, id) {
        status = status == TL_OK ? describe(self, content, json_pack("{sO}", "id", id)) : status;
    }
    json_decref(listed);
    return status;
}

// A token that has an id in no file is passed over.
static tl_status mark_special(assembly *self, const char *content) {
    json_t *id = content ? json_object_get(self->vocab, content) : NULL;
    if (id || (content && json_object_get(self->added, content))) {
        return describe(self, content, json_pack("{sO*sb}", "id", id, "special", true));
    }
    return TL_OK;
}

static tl_status mark_named(assembly *self, json_t *value) {
    const char *content = json_string_value(settings_token(value));
    TRY(mark_special(self, content));
    if (content && json_is_object(value) && json_object_get(self->added, content)) {
        return describe(self, content, json_incref(value));
    }
    return TL_OK;
}

static tl_status mark_special_tokens(assembly *self) {
    static const char *const keys[] = {"bos_token", "eos_token", "unk_token", "pad_token",
                                       "sep_token", "cls_token", "mask_token"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        TRY(mark_named(self, field_get(self->settings, keys[i])));
    }
    const json_t *others = field_get(self->settings, "additional_special_tokens");
    for (size_t i = 0; i < json_array_size(others); i++) {
        TRY(mark_named(self, json_array_get(others, i)));
    }
    for (const char *const *content = self->kind->special; *content; content++) {
        TRY(mark_special(self, *content));
    }
    if (self->kind->framed && json_object_get(self->added, "<mask>")) {
        return describe(self, "<mask>", json_pack("{sb}", "lstrip", true));
    }
    return TL_OK;
}

// NULL when out of memory.
static json_t *document_of(const assembly *self) {
    json_t *added = json_array();
    const char *content = NULL;
    json_t *entry = NULL;
    json_object_foreach (self->added, content, entry) {
        if (json_array_append(added, entry) != 0) {
            json_decref(added);
            return NULL;
        }
    }
    const bool prefix_space = json_is_true(field_get(self->settings, "add_prefix_space"));
    return json_pack("{so s{ss sb sb} s{ss sO sO}}", "added_tokens", added, "pre_tokenizer", "type",
                     "ByteLevel", "add_prefix_space", prefix_space, "use_regex", false, "model",
                     "type", "BPE", "vocab", self->vocab, "merges", self->merges);
}

static tl_status add_marker(const assembly *self, token_list *list, const char *key,
                            const char *otherwise) {
    const char *named = json_string_value(settings_token(field_get(self->settings, key)));
    const char *content = named ? named : otherwise;
    const json_t *id = json_object_get(self->vocab, content);
    id = id ? id : field_get(json_object_get(self->added, content), "id");
    if (!id) {
        return FAIL(self->error, TL_ERR_FORMAT, "the vocabulary lacks its %s \"%.80s\"", key,
                    content);
    }
    return token_list_push(list, (tl_token)json_integer_value(id), self->error);
}

static tl_status configure(tl_tokenizer *out, const assembly *self, const char *regex) {
    const family *kind = self->kind;
    json_t *document = document_of(self);
    const tl_status status =
        document ? pipeline_from_json(out, document, self->error) : FAIL_MEMORY(self->error);
    json_decref(document);
    TRY(status);
    if (kind->nfc) {
        TRY(stage_list_add(&out->normalizer, (stage){.kind = STAGE_NFC}, self->error));
    }
    TRY(regex ? user_pattern_add(&out->pre_tokenizer, regex, self->error)
              : stage_list_add(&out->pre_tokenizer, stage_isolate(kind->regex), self->error));
    if (kind->framed || json_is_true(field_get(self->settings, "add_bos_token"))) {
        TRY(add_marker(self, &out->prefix, "bos_token", kind->special[0]));
    }
    return kind->framed ? add_marker(self, &out->suffix, "eos_token", kind->special[1]) : TL_OK;
}

static tl_status assemble(tl_tokenizer *out, assembly *self, const char *regex) {
    TRY(find_family(self, regex != NULL));
    TRY(folder_read_object(&self->vocab, self->folder, "vocab.json", false, self->error));
    TRY(read_merges(self));
    TRY(add_described_tokens(self));
    TRY(add_listed_tokens(self));
    TRY(mark_special_tokens(self));
    const tl_status status = configure(out, self, regex);
    if (status != TL_OK) {
        error_prefix(self->error, "%s: vocab.json with merges.txt", self->folder);
    }
    return status;
}

tl_status pipeline_from_vocab_merges(tl_tokenizer *self, const char *folder, json_t *settings,
                                     const char *regex, tl_error *error) {
    assembly job = {.folder = folder,
                    .settings = settings,
                    .merges = json_array(),
                    .added = json_object(),
                    .error = error};
    const tl_status status =
        job.merges && job.added ? assemble(self, &job, regex) : FAIL_MEMORY(error);
    json_decref(job.vocab);
    json_decref(job.merges);
    json_decref(job.added);
    return status;
}
