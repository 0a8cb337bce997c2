// Picking one GGUF file of a repository by a tag such as Q4_0.
#ifndef HUB_TAGS_H
#define HUB_TAGS_H

#include "hub/listing.h"

// Whether any file is a GGUF model.
bool tags_any_model(const listing *files);

// Finds the one model that `tag` names, or the only model if `tag` is NULL. Fails with
// TL_ERR_ARGUMENT, listing the choices. Of a split model it gives the first part.
tl_status tags_pick(const listed_file **out, const listing *files, const char *tag,
                    tl_error *error);

#endif
