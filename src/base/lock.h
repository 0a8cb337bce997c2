// Mutual exclusion.
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <pthread.h>

typedef pthread_mutex_t lock;

static inline void lock_start(lock *self) {
    pthread_mutex_init(self, NULL);
}

static inline void lock_end(lock *self) {
    pthread_mutex_destroy(self);
}

static inline void lock_take(lock *self) {
    pthread_mutex_lock(self);
}

static inline void lock_release(lock *self) {
    pthread_mutex_unlock(self);
}

#endif
