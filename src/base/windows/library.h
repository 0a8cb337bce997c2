// What the C library of Windows lacks for strings, times and locales. The build puts this before
// every source file.
#ifndef BASE_WINDOWS_LIBRARY_H
#define BASE_WINDOWS_LIBRARY_H

#include <locale.h>
#include <stddef.h>
#include <time.h>

void *memmem(const void *text, size_t size, const void *needle, size_t needle_size);
void *memrchr(const void *text, int byte, size_t size);
char *stpcpy(char *to, const char *from);
char *strndup(const char *text, size_t most);
int getentropy(void *bytes, size_t size);

time_t timegm(struct tm *time);

// With the conversions and flags of the GNU C library, but for %s, %z and %Z.
size_t windows_strftime(char *text, size_t room, const char *format, const struct tm *time);
#define strftime windows_strftime

// A thread cannot have a locale of its own under msvcrt.dll, so the program's is used.
typedef const char *locale_t;
#define LC_ALL_MASK 0
locale_t newlocale(int mask, const char *name, locale_t base);
locale_t uselocale(locale_t locale);
void freelocale(locale_t locale);

#endif
