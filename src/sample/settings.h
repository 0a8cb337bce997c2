// Which values of tl_sampling can work.
#ifndef SAMPLE_SETTINGS_H
#define SAMPLE_SETTINGS_H

#include "tokenloom/sample.h"

// Fails with TL_ERR_ARGUMENT, naming the setting, or both if two do not go together.
tl_status settings_check(const tl_sampling *sampling, size_t vocabulary_size, tl_error *error);

#endif
