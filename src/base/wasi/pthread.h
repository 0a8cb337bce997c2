// What lock.h needs. There is one thread, so a lock has nothing to do.
#ifndef BASE_WASI_PTHREAD_H
#define BASE_WASI_PTHREAD_H

#define pthread_mutex_t char
#define pthread_mutex_init(mutex, attributes) ((void)(mutex))
#define pthread_mutex_destroy(mutex) ((void)(mutex))
#define pthread_mutex_lock(mutex) ((void)(mutex))
#define pthread_mutex_unlock(mutex) ((void)(mutex))

#endif
