// Reads and writes the cache in the layout of huggingface_hub.
#include "hub/store.h"

#include <string.h>

#include "base/buffer.h"
#include "base/disk.h"
#include "base/file.h"
#include "base/sizes.h"
#include "hub/environment.h"

tl_status store_locate(store *out, const hub_name *name, tl_error *error) {
    location cache;
    TRY(environment_cache_folder(&cache, error));
    const location folder = location_of("models--%s--%s", name->owner, name->repository);
    out->folder = location_of("%s/%s", cache.text, folder.text);
    out->locks = location_of("%s/.locks/%s", cache.text, folder.text);
    return TL_OK;
}

location store_blob(const store *self, const listed_file *file) {
    return location_of("%s/blobs/%s", self->folder.text, file->hash);
}

location store_lock(const store *self, const listed_file *file) {
    return location_of("%s/%s.lock", self->locks.text, file->hash);
}

location store_snapshot(const store *self, const char *commit, const char *path) {
    return location_of("%s/snapshots/%s%s%s", self->folder.text, commit, path ? "/" : "",
                       path ? path : "");
}

static location ref_path(const store *self, const char *revision) {
    return location_of("%s/refs/%s", self->folder.text, revision);
}

static location listing_path(const store *self, const char *commit) {
    return location_of("%s/.tokenloom/%s", self->folder.text, commit);
}

static location line_at(const mapped_file *file, size_t start) {
    const int size = (int)MIN(file->size - start, LONGEST_PATH + 1);
    location line = location_of("%.*s", size, (const char *)file->data + start);
    line.text[strcspn(line.text, "\r\n")] = '\0';
    return line;
}

void store_read_ref(char commit[COMMIT_DIGITS + 1], const store *self, const char *revision) {
    location found = location_of("%s", revision);
    mapped_file file;
    if (!is_hex(revision, COMMIT_DIGITS) &&
        file_map(&file, ref_path(self, revision).text, NULL) == TL_OK) {
        found = line_at(&file, 0);
        file_unmap(&file);
    }
    commit[0] = '\0';
    if (is_hex(found.text, COMMIT_DIGITS)) {
        memcpy(commit, found.text, COMMIT_DIGITS + 1);
    }
}

tl_status store_write_ref(const store *self, const char *revision, const char *commit,
                          tl_error *error) {
    // No newline: the Python client takes the whole file as the commit.
    return disk_write(ref_path(self, revision).text, commit, COMMIT_DIGITS, error);
}

static tl_status add_path(void *files, const char *path, tl_error *error) {
    return listing_add(files, (listed_file){.path = path}, error);
}

tl_status store_load_listing(listing *files, const store *self, tl_error *error) {
    tl_status status = TL_OK;
    mapped_file saved;
    if (file_map(&saved, listing_path(self, files->commit).text, NULL) == TL_OK) {
        for (size_t start = 0; status == TL_OK && start < saved.size;) {
            const location line = line_at(&saved, start);
            status = add_path(files, line.text, error);
            start += strlen(line.text) + 1;
        }
        file_unmap(&saved);
    } else {
        status = disk_walk(store_snapshot(self, files->commit, NULL).text, add_path, files, error);
    }
    listing_sort(files);
    return status;
}

tl_status store_save_listing(const store *self, const listing *files, tl_error *error) {
    buffer text = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < files->count; i++) {
        fits = buffer_printf(&text, "%s\n", files->files[i].path);
    }
    const location path = listing_path(self, files->commit);
    tl_status status = fits ? TL_OK : FAIL_MEMORY(error);
    if (fits && !disk_has_file(path.text, text.size)) {
        status = disk_write(path.text, text.data, text.size, error);
    }
    buffer_free(&text);
    return status;
}

tl_status store_link(const store *self, const char *commit, const listed_file *file,
                     tl_error *error) {
    location target = location_of("../../blobs/%s", file->hash);
    for (const char *slash = strchr(file->path, '/'); slash; slash = strchr(slash + 1, '/')) {
        target = location_of("../%s", target.text);
    }
    return disk_link(store_snapshot(self, commit, file->path).text, target.text, error);
}
