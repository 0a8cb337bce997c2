// tokenloom inspect: describes a model without loading its weights.
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "console.h"
#include "loading.h"

enum { LABEL_WIDTH = 20 };

// Names come from strangers' files, so their control characters must not reach a terminal.
static int print_plain(const char *text) {
    output_put_name(text);
    return (int)strlen(text);
}

static void print_label(const char *key) {
    for (const char *letter = key; *letter; letter++) {
        putchar(*letter == '_' ? ' ' : *letter);
    }
    printf("%*s", LABEL_WIDTH - (int)strlen(key), "");
}

static void print_value(const json_t *value) {
    if (json_is_string(value)) {
        print_plain(json_string_value(value));
    } else if (json_is_integer(value)) {
        printf("%lld", json_integer_value(value));
    } else if (json_is_real(value)) {
        printf("%g", json_real_value(value));
    } else if (json_is_boolean(value)) {
        fputs(json_is_true(value) ? "yes" : "no", stdout);
    } else {
        fputs("none", stdout);
    }
}

static void print_list(const json_t *list, const char *separator) {
    print_value(json_array_get(list, 0));
    for (size_t i = 1; i < json_array_size(list); i++) {
        fputs(separator, stdout);
        print_value(json_array_get(list, i));
    }
}

static void print_field(const char *key, const json_t *value) {
    print_label(key);
    if (json_is_array(value)) {
        print_list(value, ", ");
    } else {
        print_value(value);
    }
    putchar('\n');
}

static void print_types(const json_t *types) {
    for (size_t i = 0; i < json_array_size(types); i++) {
        const json_t *type = json_array_get(types, i);
        print_label(i == 0 ? "weights" : "");
        printf("%s: %.1f MB in %lld tensors\n", json_string_value(json_object_get(type, "type")),
               json_number_value(json_object_get(type, "bytes")) / 1e6,
               json_integer_value(json_object_get(type, "tensors")));
    }
}

static void print_tensors(const json_t *tensors) {
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        fputs(i == 0 ? "\n" : "", stdout);
        const int name_size = print_plain(json_string_value(json_object_get(tensor, "name")));
        printf("%*s", name_size < 50 ? 52 - name_size : 2, "");
        const int type_size = print_plain(json_string_value(json_object_get(tensor, "type")));
        printf("%*s", type_size < 4 ? 6 - type_size : 2, "");
        print_list(json_object_get(tensor, "shape"), " x ");
        putchar('\n');
    }
}

static void print_cache(const json_t *cache, double weight_bytes) {
    const double bytes = json_number_value(json_object_get(cache, "bytes"));
    print_label("kv_cache");
    printf("%s, %s: %.1f MB for %lld tokens, %lld bytes for each that is held\n",
           json_string_value(json_object_get(cache, "type")),
           json_string_value(json_object_get(cache, "policy")), bytes / 1e6,
           json_integer_value(json_object_get(cache, "context")),
           json_integer_value(json_object_get(cache, "bytes_per_token")));
    print_label("memory");
    printf("%.1f MB for the weights as stored and that cache\n", (weight_bytes + bytes) / 1e6);
    if (json_object_get(cache, "note")) {
        print_field("note", json_object_get(cache, "note"));
    }
}

static void print_for_people(json_t *description) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (description, key, value) {
        if (!json_is_array(value) && !json_is_object(value)) {
            print_field(key, value);
        }
    }
    print_types(json_object_get(description, "weight_types"));
    print_cache(json_object_get(description, "kv_cache"),
                json_number_value(json_object_get(description, "weight_bytes")));
    json_t *generation = json_object_get(description, "generation");
    json_object_foreach (generation, key, value) {
        print_field(key, value);
    }
    const json_t *notes = json_object_get(description, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        print_field("note", json_array_get(notes, i));
    }
    print_tensors(json_object_get(description, "tensors"));
}

static int print_description(const char *json, const arguments *given) {
    json_t *description = json_loads(json, 0, NULL);
    if (!description) {
        return FAILURE("out of memory");
    }
    if (!flag_text(given, "tensors")) {
        json_object_del(description, "tensors");
    }
    if (flag_text(given, "json")) {
        json_dumpf(description, stdout, JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        print_for_people(description);
    }
    json_decref(description);
    return EXIT_DONE;
}

static void print_devices(const json_t *description) {
    const json_t *devices = json_object_get(description, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *it = json_array_get(devices, i);
        const char *lacks = json_string_value(json_object_get(it, "lacks"));
        printf("%-10s", json_string_value(json_object_get(it, "device")));
        print_value(json_object_get(it, "name"));
        printf(" (%s), %.1f GB%s%s\n", json_string_value(json_object_get(it, "kind")),
               json_number_value(json_object_get(it, "memory_bytes")) / 1e9,
               lacks ? "; cannot be used, as it lacks " : "", lacks ? lacks : "");
    }
    const json_t *notes = json_object_get(description, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        printf("no GPU: %s\n", json_string_value(json_array_get(notes, i)));
    }
}

static int list_devices(const arguments *given) {
    for (size_t i = 0; i < given->flag_count; i++) {
        const char *name = given->flags[i].name;
        if (given->flags[i].text && strcmp(name, "devices") != 0 && strcmp(name, "json") != 0) {
            return USAGE_ERROR("--%s describes a model, so it cannot go with --devices", name);
        }
    }
    char *json = NULL;
    json_t *description =
        tl_devices_describe(&json, NULL) == TL_OK ? json_loads(json, 0, NULL) : NULL;
    if (description && flag_text(given, "json")) {
        puts(json);
    } else if (description) {
        print_devices(description);
    }
    const int status = description ? EXIT_DONE : FAILURE("out of memory");
    json_decref(description);
    tl_free(json);
    return status;
}

static int run(const arguments *given) {
    const bool devices = flag_text(given, "devices") != NULL;
    if (devices == (given->operand_count > 0)) {
        return USAGE_ERROR("inspect takes MODEL or --devices; see tokenloom inspect --help");
    }
    if (devices) {
        return list_devices(given);
    }
    char *path = NULL;
    if (resolve_model(&path, given, false) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    char *json = NULL;
    tl_error error;
    const int status = tl_model_describe(&json, path, given->options, &error) == TL_OK
                           ? print_description(json, given)
                           : FAILURE("%s", error.message);
    tl_free(json);
    tl_free(path);
    return status;
}

static const flag FLAGS[] = {
    {"tensors", NULL, "List every tensor with its type and shape."},
    {"devices", NULL, "In place of a model, list what --device can name."},
    {"json", NULL, "Print one JSON object."},
    {0},
};

const command INSPECT_COMMAND = {
    .name = "inspect",
    .operands = "[MODEL]",
    .most_operands = 1,
    .summary = "Describe a model, or list the devices",
    .description =
        "Checks a model's files and shows its shape, weight types, generation settings and the "
        "memory that a context needs, without loading the weights.",
    .example = "tokenloom inspect HuggingFaceTB/SmolLM2-135M-Instruct --tensors",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_CACHE,
    .run = run,
};
