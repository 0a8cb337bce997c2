// Whole files mapped for reading.
#ifndef BASE_WINDOWS_SYS_MMAN_H
#define BASE_WINDOWS_SYS_MMAN_H

#include <sys/types.h>

enum { PROT_READ = 1, MAP_PRIVATE = 2, MADV_DONTNEED = 4, _SC_PAGESIZE = 30 };
#define MAP_FAILED NULL

void *mmap(void *wanted, size_t size, int protection, int flags, int descriptor, off_t offset);
int munmap(void *start, size_t size);
int madvise(void *start, size_t size, int advice);
long sysconf(int name);

#endif
