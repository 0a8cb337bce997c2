// Takes the place of http.c and blob.c in a build without downloads. The cache is still read.
#include "hub/blob.h"

static tl_status refuse(tl_error *error) {
    return FAIL(error, TL_ERR_UNSUPPORTED,
                "this build leaves out downloads (TOKENLOOM_DOWNLOADS); fetch the files another "
                "way and give their path");
}

tl_status http_open(http_client *out, const tl_hub_options *options, tl_error *error) {
    (void)out;
    (void)options;
    return refuse(error);
}

void http_close(http_client *self) {
    (void)self;
}

tl_status http_get(http_client *self, const char *address, http_sink *sink, tl_error *error) {
    (void)self;
    (void)address;
    (void)sink;
    return refuse(error);
}

tl_status blob_fetch(const store *cache, const listed_file *file, http_client *client,
                     const char *address, tl_error *error) {
    (void)cache;
    (void)file;
    (void)client;
    (void)address;
    return refuse(error);
}
