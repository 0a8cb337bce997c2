// Downloading one file's content into the cache.
#ifndef HUB_BLOB_H
#define HUB_BLOB_H

#include "hub/http.h"
#include "hub/store.h"

// Makes the blob of `file` exist, with the listed size and hash. Goes on from a part that an
// earlier run left, and waits if another process is at the same work.
tl_status blob_fetch(const store *cache, const listed_file *file, http_client *client,
                     const char *address, tl_error *error);

#endif
