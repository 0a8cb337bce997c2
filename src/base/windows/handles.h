// What the calls on paths and on descriptors share.
#ifndef BASE_WINDOWS_HANDLES_H
#define BASE_WINDOWS_HANDLES_H

#include <windows.h>

static inline HANDLE handle_of(int descriptor) {
    return (HANDLE)_get_osfhandle(descriptor);
}

// Sets errno from the last error of Windows, and gives -1.
int handle_failure(void);

int handle_facts(HANDLE handle, struct stat *facts);

#endif
