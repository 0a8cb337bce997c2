// Downloads a blob under its lock, hashing it as it comes.
#include "hub/blob.h"

#include <inttypes.h>
#include <nettle/base16.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <string.h>

#include "base/disk.h"
#include "base/sizes.h"
#include "base/system.h"

enum { LOCK_POLL_MILLISECONDS = 100, READ_BYTES = 1 << 15 };

typedef struct download {
    const listed_file *file;
    http_client *client;
    partial_file part;
    bool is_large;  // which of the two hashes is in use
    struct sha256_ctx large_hash;
    struct sha1_ctx git_hash;
    bool has_old_bytes;  // from an earlier run
} download;

static void start_hash(download *self) {
    const location header = location_of("blob %" PRIu64, self->file->size);
    sha256_init(&self->large_hash);
    sha1_init(&self->git_hash);
    sha1_update(&self->git_hash, strlen(header.text) + 1, (const uint8_t *)header.text);
}

static void add_to_hash(download *self, const void *bytes, size_t size) {
    if (self->is_large) {
        sha256_update(&self->large_hash, size, bytes);
    } else {
        sha1_update(&self->git_hash, size, bytes);
    }
}

static bool hash_is_right(download *self) {
    const size_t size = self->is_large ? SHA256_DIGEST_SIZE : SHA1_DIGEST_SIZE;
    uint8_t digest[SHA256_DIGEST_SIZE];
    if (self->is_large) {
        sha256_digest(&self->large_hash, size, digest);
    } else {
        sha1_digest(&self->git_hash, size, digest);
    }
    char digits[LONGEST_HASH + 1] = "";
    base16_encode_update(digits, size, digest);
    return strcmp(digits, self->file->hash) == 0;
}

static tl_status clear_part(void *user, tl_error *error) {
    download *self = user;
    start_hash(self);
    self->has_old_bytes = false;
    return partial_clear(&self->part, error);
}

static tl_status append_part(void *user, const void *bytes, size_t size, tl_error *error) {
    download *self = user;
    if (size > self->file->size - self->part.size) {
        TRY(clear_part(self, error));
        return FAIL(error, TL_ERR_NETWORK, "the hub sent more than the %" PRIu64 " bytes it lists",
                    self->file->size);
    }
    add_to_hash(self, bytes, size);
    return partial_append(&self->part, bytes, size, error);
}

static tl_status report(const download *self, tl_error *error) {
    return http_report(self->client, self->file->path, self->part.size, self->file->size, error);
}

static tl_status take_up_old_bytes(download *self, tl_error *error) {
    if (self->part.size > self->file->size) {
        return clear_part(self, error);
    }
    start_hash(self);
    self->has_old_bytes = self->part.size > 0;
    for (uint64_t offset = 0; offset < self->part.size; offset += READ_BYTES) {
        uint8_t bytes[READ_BYTES];
        const size_t size = (size_t)MIN(self->part.size - offset, sizeof bytes);
        TRY(partial_read(&self->part, offset, bytes, size, error));
        add_to_hash(self, bytes, size);
        TRY(report(self, error));
    }
    return TL_OK;
}

static tl_status fetch_rest(download *self, const char *address, tl_error *error) {
    if (self->part.size == self->file->size) {
        return TL_OK;
    }
    TRY(partial_check_room(&self->part, self->file->size, error));
    http_sink sink = {.file = self->file->path,
                      .size = self->part.size,
                      .total = self->file->size,
                      .user = self,
                      .append = append_part,
                      .clear = clear_part};
    return http_get(self->client, address, &sink, error);
}

static tl_status complete_part(download *self, const char *address, const char *blob,
                               tl_error *error) {
    TRY(take_up_old_bytes(self, error));
    TRY(fetch_rest(self, address, error));
    while (!hash_is_right(self)) {
        const bool may_be_stale = self->has_old_bytes;
        TRY(clear_part(self, error));
        if (!may_be_stale) {
            return FAIL(error, TL_ERR_NETWORK,
                        "the download does not have the hash that the hub lists, and was "
                        "discarded; try again");
        }
        TRY(fetch_rest(self, address, error));
    }
    TRY(partial_finish(&self->part, blob, error));
    return report(self, error);
}

static tl_status fetch_locked(const char *blob, const listed_file *file, http_client *client,
                              const char *address, tl_error *error) {
    const location path = location_of("%s.incomplete", blob);
    download self = {.file = file, .client = client, .is_large = is_hex(file->hash, LONGEST_HASH)};
    TRY(partial_open(&self.part, path.text, error));
    const tl_status status = complete_part(&self, address, blob, error);
    partial_close(&self.part);
    return status;
}

static tl_status wait_for_lock(int *lock, const store *cache, const listed_file *file,
                               const http_client *client, tl_error *error) {
    const location path = store_lock(cache, file);
    const location part = location_of("%s.incomplete", store_blob(cache, file).text);
    TRY(disk_try_lock(lock, path.text, error));
    while (*lock < 0) {
        const uint64_t done = disk_file_size(part.text);
        TRY(http_report(client, file->path, MIN(done, file->size), file->size, error));
        sleep_milliseconds(LOCK_POLL_MILLISECONDS);
        TRY(disk_try_lock(lock, path.text, error));
    }
    return TL_OK;
}

tl_status blob_fetch(const store *cache, const listed_file *file, http_client *client,
                     const char *address, tl_error *error) {
    if (file->hash[0] == '\0') {
        return FAIL(error, TL_ERR_NETWORK,
                    "the hub lists no valid size and hash; if the model is gated, " GATED_ADVICE);
    }
    const location blob = store_blob(cache, file);
    int lock = -1;
    TRY(wait_for_lock(&lock, cache, file, client, error));
    const tl_status status = disk_has_file(blob.text, file->size)
                                 ? TL_OK
                                 : fetch_locked(blob.text, file, client, address, error);
    disk_unlock(lock);
    return status;
}
