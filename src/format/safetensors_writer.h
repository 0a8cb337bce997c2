// Building the header of a safetensors file.
#ifndef FORMAT_SAFETENSORS_WRITER_H
#define FORMAT_SAFETENSORS_WRITER_H

#include "base/buffer.h"
#include "format/tensor.h"

// Fills an empty buffer, for tensors of floats that follow in the order of the list with no gaps.
// Their names must need no escapes in JSON.
tl_status safetensors_header(buffer *out, const tensor_list *tensors, tl_error *error);

#endif
