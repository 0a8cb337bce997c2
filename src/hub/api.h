// The hub's addresses, and what it answers there.
#ifndef HUB_API_H
#define HUB_API_H

#include "hub/http.h"
#include "hub/listing.h"

// Asks which commit the revision of `name` is now, and which files that has.
tl_status api_list_files(listing *out, http_client *client, const hub_name *name, tl_error *error);

location api_file_address(const http_client *client, const hub_name *name, const char *commit,
                          const char *path);

#endif
