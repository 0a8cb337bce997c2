// The date and the time of day.
#ifndef BASE_CALENDAR_H
#define BASE_CALENDAR_H

#include <time.h>

// In the machine's time zone.
struct tm calendar_now(void);

#endif
