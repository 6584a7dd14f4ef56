/* Threads that share one frame's work. Tasks write apart, so no result depends on the count. */
#ifndef NSVM_POOL_H
#define NSVM_POOL_H

#include "frame.h"

typedef struct Pool Pool;

/* `threads` counts the caller. NULL where they cannot be started. */
Pool *pool_create(int threads);
void pool_destroy(Pool *pool);

/* A wake-up costs as much as a stage, so workers stay awake through a frame, and sleep between. */
void pool_stay_awake(Pool *pool, int awake);

/* Runs task(context, 0 .. count - 1, worker), and returns when all are done. */
void pool_run(Pool *pool, nsvm_task task, void *context, int count);

#endif
