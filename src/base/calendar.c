// The local time, on POSIX.
#include "base/calendar.h"

struct tm calendar_now(void) {
    const time_t seconds = time(NULL);
    struct tm now = {0};
    localtime_r(&seconds, &now);
    return now;
}
