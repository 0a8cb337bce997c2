// Leaks a buffer on purpose. ctest passes this only if the validation layer reports that, so the
// silence of the other tests means something.
#include "gpu/context.h"
#include "support/testing.h"

int main(void) {
    gpu_context gpu;
    gpu_buffer leaked;
    ASSERT_OK(gpu_open(&gpu, "vulkan", &error));
    ASSERT_OK(gpu_buffer_new(&leaked, &gpu, BUFFER_ON_DEVICE, 64, &error));
    gpu_close(&gpu);
    return 0;
}
