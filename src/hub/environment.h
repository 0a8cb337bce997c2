// The environment variables of the Hugging Face client. An empty variable counts as unset.
#ifndef HUB_ENVIRONMENT_H
#define HUB_ENVIRONMENT_H

#include "hub/names.h"

typedef struct network_settings {
    location endpoint;         // without a slash at the end
    location token;            // empty if there is none
    const char *certificates;  // a file or a folder; NULL for the system's
    long stall_seconds;
} network_settings;

tl_status environment_cache_folder(location *out, tl_error *error);

// The name of the variable that forbids the network, or NULL if none does.
const char *environment_offline_switch(void);

tl_status environment_network(network_settings *out, tl_error *error);

#endif
