// Reads a commit and its tree from the hub's JSON interface, trusting nothing in them.
#include "hub/api.h"

#include <string.h>

#include "base/buffer.h"
#include "base/json.h"

enum { LARGEST_ANSWER_MEGABYTES = 32, MOST_PAGES = 2000 };

static tl_status append_text(void *user, const void *bytes, size_t size, tl_error *error) {
    buffer *text = user;
    if (text->size + size > (size_t)LARGEST_ANSWER_MEGABYTES << 20) {
        return FAIL(error, TL_ERR_LIMIT, "the hub's answer is larger than %d MiB",
                    LARGEST_ANSWER_MEGABYTES);
    }
    return buffer_append(text, bytes, size) ? TL_OK : FAIL_MEMORY(error);
}

static tl_status clear_text(void *user, tl_error *error) {
    (void)error;
    buffer_truncate(user, 0);
    return TL_OK;
}

// Replaces `address` with that of the next page.
static tl_status get_json(json_t **out, http_client *client, location *address, tl_error *error) {
    buffer text = {0};
    http_sink sink = {.user = &text, .append = append_text, .clear = clear_text};
    tl_status status = http_get(client, address->text, &sink, error);
    if (status == TL_OK) {
        status = json_parse(out, text.data ? text.data : "", text.size, "the hub's answer", error);
    }
    buffer_free(&text);
    *address = sink.next_page;
    return status;
}

// Empty for anything but a string without a NUL.
static const char *text_in(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : "";
}

static location model_address(const http_client *client, const hub_name *name) {
    return location_of("%s/api/models/%s/%s", client->settings.endpoint.text, name->owner,
                       name->repository);
}

static tl_status find_commit(listing *out, http_client *client, const hub_name *name,
                             tl_error *error) {
    location address = location_of("%s/revision/%s", model_address(client, name).text,
                                   location_escape(name->revision, "").text);
    json_t *model = NULL;
    TRY(get_json(&model, client, &address, error));
    const char *commit = text_in(model, "sha");
    const bool is_right =
        is_hex(commit, COMMIT_DIGITS) &&
        (!is_hex(name->revision, COMMIT_DIGITS) || strcmp(commit, name->revision) == 0);
    if (is_right) {
        memcpy(out->commit, commit, sizeof out->commit);
    }
    json_decref(model);
    return is_right ? TL_OK
                    : FAIL(error, TL_ERR_NETWORK, "the hub's answer does not name the commit of %s",
                           name->revision);
}

static tl_status add_page(listing *out, const json_t *page, tl_error *error) {
    if (!json_is_array(page)) {
        return FAIL(error, TL_ERR_NETWORK, "the hub's answer is not a list of files");
    }
    for (size_t i = 0; i < json_array_size(page); i++) {
        const json_t *entry = json_array_get(page, i);
        if (strcmp(text_in(entry, "type"), "file") != 0) {
            continue;
        }
        const json_t *large = json_object_get(entry, "lfs");
        const json_t *content = json_is_object(large) ? large : entry;
        const size_t digits = json_is_object(large) ? LONGEST_HASH : COMMIT_DIGITS;
        const json_t *size = json_object_get(content, "size");
        listed_file file = {.path = text_in(entry, "path")};
        if (is_hex(text_in(content, "oid"), digits) && json_is_integer(size) &&
            json_integer_value(size) >= 0) {
            memcpy(file.hash, text_in(content, "oid"), digits);
            file.size = (uint64_t)json_integer_value(size);
        }
        TRY(listing_add(out, file, error));
    }
    return TL_OK;
}

tl_status api_list_files(listing *out, http_client *client, const hub_name *name, tl_error *error) {
    TRY(find_commit(out, client, name, error));
    location address =
        location_of("%s/tree/%s?recursive=true", model_address(client, name).text, out->commit);
    for (int pages = 0; address.text[0]; pages++) {
        if (pages == MOST_PAGES) {
            return FAIL(error, TL_ERR_LIMIT, "the list of files has more than %d pages", pages);
        }
        json_t *page = NULL;
        TRY(get_json(&page, client, &address, error));
        const tl_status status = add_page(out, page, error);
        json_decref(page);
        TRY(status);
    }
    listing_sort(out);
    return TL_OK;
}

location api_file_address(const http_client *client, const hub_name *name, const char *commit,
                          const char *path) {
    return location_of("%s/%s/%s/resolve/%s/%s", client->settings.endpoint.text, name->owner,
                       name->repository, commit, location_escape(path, "/").text);
}
