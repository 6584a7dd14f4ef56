#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

struct Pool {
    pthread_t workers[MAX_THREADS];
    int threads;
    pid_t owner; /* a forked child has no workers to wake or join */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    nsvm_task task;
    void *context;
    int count;
    atomic_int unclaimed, unfinished, awake, stopping, named;
};

/* The job cannot change between a claim and its end, since pool_run waits for `unfinished`. */
static void work(Pool *pool, int worker) {
    int left = atomic_load(&pool->unclaimed);
    while (left > 0)
        if (atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1)) {
            pool->task(pool->context, pool->count - left, worker);
            atomic_fetch_sub(&pool->unfinished, 1);
            left = atomic_load(&pool->unclaimed);
        }
}

static void *serve(void *argument) {
    Pool *pool = argument;
    int worker = atomic_fetch_add(&pool->named, 1) + 1;
    while (!pool->stopping) {
        pthread_mutex_lock(&pool->lock);
        while (!pool->awake && !pool->stopping)
            pthread_cond_wait(&pool->wake, &pool->lock);
        pthread_mutex_unlock(&pool->lock);
        for (; pool->awake && !pool->stopping; sched_yield())
            work(pool, worker);
    }
    return NULL;
}

static void announce(Pool *pool, atomic_int *flag) {
    pthread_mutex_lock(&pool->lock);
    *flag = 1;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
}

Pool *pool_create(int threads) {
    Pool *pool = threads >= 1 && threads <= MAX_THREADS ? calloc(1, sizeof *pool) : NULL;
    if (!pool)
        return NULL;
    pool->owner = getpid();
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    /* Workers inherit a full mask, so signals go to the program's own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pool->threads = 1; pool->threads < threads; pool->threads++)
        if (pthread_create(&pool->workers[pool->threads], NULL, serve, pool))
            break;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (pool->threads == threads)
        return pool;
    pool_destroy(pool);
    return NULL;
}

void pool_destroy(Pool *pool) {
    if (pool && pool->owner == getpid()) {
        announce(pool, &pool->stopping);
        for (int i = 1; i < pool->threads; i++)
            pthread_join(pool->workers[i], NULL);
        pthread_mutex_destroy(&pool->lock);
        pthread_cond_destroy(&pool->wake);
    }
    free(pool);
}

void pool_stay_awake(Pool *pool, int awake) {
    if (awake && pool->threads > 1 && pool->owner == getpid())
        announce(pool, &pool->awake);
    else
        pool->awake = 0;
}

void pool_run(Pool *pool, nsvm_task task, void *context, int count) {
    pool->task = task;
    pool->context = context;
    pool->count = count;
    pool->unfinished = count;
    pool->unclaimed = count;
    work(pool, 0);
    while (pool->unfinished)
        sched_yield();
}
