// The clock, entropy, CPUs and memory, on Windows.
#include "base/system.h"

#include <windows.h>

double system_milliseconds(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (double)ticks.QuadPart * 1e3 / (double)per_second.QuadPart;
}

void sleep_milliseconds(int milliseconds) {
    Sleep((DWORD)milliseconds);
}

tl_status system_entropy(uint64_t *bits, tl_error *error) {
    if (getentropy(bits, sizeof *bits) != 0) {
        return FAIL(error, TL_ERR_IO, "cannot draw a random seed; give one");
    }
    return TL_OK;
}

uint64_t system_memory(const char *root) {
    (void)root;
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    return GlobalMemoryStatusEx(&memory) ? memory.ullTotalPhys : UINT64_MAX;
}

// Those of the process's own processor group, which has 64 at most.
int system_default_threads(void) {
    DWORD_PTR allowed = 0;
    DWORD_PTR all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    return allowed ? __builtin_popcountll(allowed) : 1;
}
