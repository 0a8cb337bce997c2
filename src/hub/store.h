// One repository's part of the Hugging Face cache:
//
//   models--OWNER--NAME/blobs/HASH               a file's content; HASH.incomplete until whole
//   models--OWNER--NAME/snapshots/COMMIT/PATH    a relative link to a blob
//   models--OWNER--NAME/refs/REVISION            the commit of a branch or tag
//   models--OWNER--NAME/.tokenloom/COMMIT        ours alone: every path of the commit, one a line
//   .locks/models--OWNER--NAME/HASH.lock         held while a blob is written
#ifndef HUB_STORE_H
#define HUB_STORE_H

#include "hub/listing.h"

typedef struct store {
    location folder;
    location locks;
} store;

// Touches no file.
tl_status store_locate(store *out, const hub_name *name, tl_error *error);

location store_blob(const store *self, const listed_file *file);
location store_lock(const store *self, const listed_file *file);

// The snapshot's folder if `path` is NULL.
location store_snapshot(const store *self, const char *commit, const char *path);

// The commit that `revision` was when it was last fetched; empty if it never was.
void store_read_ref(char commit[COMMIT_DIGITS + 1], const store *self, const char *revision);
tl_status store_write_ref(const store *self, const char *revision, const char *commit,
                          tl_error *error);

// Adds the paths of `files->commit`: those saved by store_save_listing, else those in its snapshot.
tl_status store_load_listing(listing *files, const store *self, tl_error *error);
tl_status store_save_listing(const store *self, const listing *files, tl_error *error);

// Links the blob of `file` into the snapshot.
tl_status store_link(const store *self, const char *commit, const listed_file *file,
                     tl_error *error);

#endif
