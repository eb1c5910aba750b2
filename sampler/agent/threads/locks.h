// What the wrappers of conditions need of mutexes.
#pragma once
#include <pthread.h>

#include "core/stack.h"

// mutex_note_release records the Unlock with which a wait for a condition begins, if another thread waits for that.
void mutex_note_release(pthread_mutex_t *mutex, const void *function, struct caller caller);
