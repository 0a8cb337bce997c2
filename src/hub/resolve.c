// From a name to a path: the file system first, then the cache, then the hub.
#include <stdlib.h>
#include <string.h>

#include "base/disk.h"
#include "base/file.h"
#include "hub/api.h"
#include "hub/blob.h"
#include "hub/needs.h"
#include "hub/store.h"
#include "tokenloom/hub.h"

typedef struct lookup {
    const tl_hub_options *options;
    hub_name name;
    store cache;
    char cached_commit[COMMIT_DIGITS + 1];  // empty if the cache does not know the revision
    listing files;
    http_client client;
    bool is_recorded;  // whether the cache has been told of this download
} lookup;

static tl_status find_file(location *path, void *user, const listed_file *file, tl_error *error) {
    const lookup *self = user;
    *path = store_snapshot(&self->cache, self->files.commit, file->path);
    if (path_kind_of(path->text) != PATH_FILE) {
        return FAIL(error, TL_ERR_IO, "%s is missing", file->path);
    }
    return TL_OK;
}

// Done before the first file, so that a download which is cut short is known to be incomplete. A
// revision that has a commit keeps it, and stays usable, until the new one is whole.
static tl_status record_download(lookup *self, tl_error *error) {
    if (self->is_recorded) {
        return TL_OK;
    }
    self->is_recorded = true;
    TRY(store_save_listing(&self->cache, &self->files, error));
    TRY(disk_make_folder(store_snapshot(&self->cache, self->files.commit, NULL).text, error));
    if (self->cached_commit[0]) {
        return TL_OK;
    }
    memcpy(self->cached_commit, self->files.commit, sizeof self->cached_commit);
    return store_write_ref(&self->cache, self->name.revision, self->files.commit, error);
}

static tl_status fetch_file(location *path, void *user, const listed_file *file, tl_error *error) {
    lookup *self = user;
    const char *commit = self->files.commit;
    *path = store_snapshot(&self->cache, commit, file->path);
    if (disk_has_file(path->text, file->size)) {
        return TL_OK;
    }
    TRY(record_download(self, error));
    const location address = api_file_address(&self->client, &self->name, commit, file->path);
    const tl_status status = blob_fetch(&self->cache, file, &self->client, address.text, error);
    if (status != TL_OK) {
        error_prefix(error, "%s", file->path);
        return status;
    }
    return store_link(&self->cache, commit, file, error);
}

static tl_status gather(location *result, lookup *self, bool may_fetch, tl_error *error) {
    const needs wanted = {&self->files,
                          self->name.tag,
                          self->options->skip_weights,
                          may_fetch ? fetch_file : find_file,
                          self,
                          self->options->adapter};
    const char *gguf = NULL;
    TRY(needs_meet(&gguf, &wanted, error));
    *result = store_snapshot(&self->cache, self->files.commit, gguf);
    return TL_OK;
}

static tl_status from_cache(location *result, lookup *self, tl_error *error) {
    if (self->cached_commit[0]) {
        memcpy(self->files.commit, self->cached_commit, sizeof self->files.commit);
        TRY(store_load_listing(&self->files, &self->cache, error));
    }
    if (self->files.count == 0) {
        return FAIL(error, TL_ERR_IO, "revision %s is not in the cache at %s", self->name.revision,
                    self->cache.folder.text);
    }
    const tl_status status = gather(result, self, false, error);
    if (status != TL_OK) {
        error_prefix(error, "the cached copy is incomplete");
    }
    return status;
}

// Files that did not change come along, so that pulling one tag loses no other from the cache.
static tl_status move_revision(lookup *self, tl_error *error) {
    const char *commit = self->files.commit;
    TRY(record_download(self, error));
    for (size_t i = 0; i < self->files.count; i++) {
        const listed_file *file = &self->files.files[i];
        if (file->hash[0] && disk_has_file(store_blob(&self->cache, file).text, file->size)) {
            TRY(store_link(&self->cache, commit, file, error));
        }
    }
    return store_write_ref(&self->cache, self->name.revision, commit, error);
}

static tl_status from_hub(location *result, lookup *self, tl_error *error) {
    listing_free(&self->files);
    TRY(http_open(&self->client, self->options, error));
    TRY(api_list_files(&self->files, &self->client, &self->name, error));
    TRY(gather(result, self, true, error));
    const bool has_moved = strcmp(self->cached_commit, self->files.commit) != 0;
    return has_moved ? move_revision(self, error) : TL_OK;
}

static tl_status look_up(location *result, lookup *self, const char *name, tl_error *error) {
    TRY(hub_name_parse(&self->name, name, self->options->revision, error));
    TRY(store_locate(&self->cache, &self->name, error));
    store_read_ref(self->cached_commit, &self->cache, self->name.revision);
    const char *offline_switch = environment_offline_switch();
    if (self->options->refresh && !offline_switch) {
        return from_hub(result, self, error);
    }
    tl_error miss;
    const tl_status status = from_cache(result, self, &miss);
    if (status == TL_OK) {
        return TL_OK;
    }
    if (status == TL_ERR_MEMORY) {
        return FAIL_MEMORY(error);
    }
    if (offline_switch) {
        return FAIL(error, TL_ERR_IO, "%s forbids a download, and %s", offline_switch,
                    miss.message);
    }
    return from_hub(result, self, error);
}

static tl_status resolve(char **path, const char *name, const tl_hub_options *options,
                         tl_error *error) {
    if (path_kind_of(name) != PATH_MISSING) {
        if (options->revision) {
            return FAIL(error, TL_ERR_ARGUMENT, "a local path has no revisions");
        }
        *path = strdup(name);
        return *path ? TL_OK : FAIL_MEMORY(error);
    }
    lookup self = {.options = options};
    location result;
    const tl_status status = look_up(&result, &self, name, error);
    listing_free(&self.files);
    http_close(&self.client);
    TRY(status);
    *path = strdup(result.text);
    return *path ? TL_OK : FAIL_MEMORY(error);
}

tl_status tl_hub_resolve(char **path, const char *name, const tl_hub_options *options,
                         tl_error *error) {
    static const tl_hub_options DEFAULTS = {.size = sizeof DEFAULTS};
    if (!path || !name) {
        return FAIL(error, TL_ERR_ARGUMENT, "tl_hub_resolve: path and name must not be NULL");
    }
    *path = NULL;
    TRY(options ? CHECK_SIZE(options, tl_hub_options, error) : TL_OK);
    if (*name == '\0') {
        return FAIL(error, TL_ERR_ARGUMENT, "the model's name is empty");
    }
    const tl_status status = resolve(path, name, options ? options : &DEFAULTS, error);
    if (status != TL_OK) {
        error_prefix(error, "%s", name);
    }
    return status;
}
