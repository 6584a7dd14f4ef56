/* Runs the feature path without Python, so that it can be built for any CPU or sanitizer.
 *
 * usage: driver             lists the kernel sets that this CPU runs
 *        driver SET THREADS reads jobs from stdin, and writes their results to stdout
 *
 * driver.py writes the jobs and reads the results. */
#include "front.h"
#include "novelty.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ARENA_BYTES = 1 << 30, TERMS = 3 };

static uint8_t *arena;
static size_t arena_used;

static void require(int condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "driver: %s\n", what);
        exit(1);
    }
}

/* Memory that touches a forbidden page at its end, or else at its start. */
static void *fenced(size_t bytes, int at_end) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), whole = (bytes + page - 1) / page * page;
    if (!arena)
        arena = mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *start = arena + arena_used + page;
    arena_used += whole + page;
    require(arena != MAP_FAILED && arena_used < ARENA_BYTES &&
                !mprotect(start, whole, PROT_READ | PROT_WRITE),
            "out of memory");
    return at_end ? start + whole - bytes : start;
}

#if defined(FENCE_ALLOCATIONS)
/* Sanitizers do not see into assembly, so the library's own buffers are fenced too. */
void __real_free(void *memory);

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    *memory = fenced((bytes + alignment - 1) / alignment * alignment, 1);
    return 0;
}

void __wrap_free(void *memory) {
    if ((uintptr_t)memory - (uintptr_t)arena >= ARENA_BYTES)
        __real_free(memory);
}
#endif

static void get(void *target, size_t bytes) {
    require(fread(target, 1, bytes, stdin) == bytes, "the job is cut short");
}

static int get_int(void) {
    int32_t value;
    get(&value, sizeof value);
    return value;
}

static void *get_array(int at_end) {
    size_t bytes = (size_t)get_int();
    void *array = fenced(bytes, at_end);
    get(array, bytes);
    return array;
}

static Picture get_picture(void) {
    const uint8_t *bytes = get_array(get_int());
    int32_t v[7];
    get(v, sizeof v);
    return (Picture){bytes + v[0], v[1], v[2], v[3], v[4], v[5], v[6]};
}

static void put(const void *source, size_t bytes) { fwrite(source, 1, bytes, stdout); }

static void classify(Front *front, Histogram *histogram, Scorer *scorer, const Novelty *novelty) {
    Size sizes[MAX_LEVELS];
    get(sizes, front->level_count * sizeof *sizes);
    front->planar = get_int();
    for (int i = 0; i < (front->planar ? 3 : 1); i++)
        front->sources[i] = get_picture();

    require(front_prepare(front, sizes), "out of memory");
    pool_stay_awake(front->pool, 1);
    front_pyramid(front);
    front_cells(front);
    front_words(front);
    histogram_count(histogram, front->pool, front->maps);

    for (const WordMap *map = front->maps; map < front->maps + front->map_count; map++)
        for (int y = 0; y < map->rows; y++)
            put(map->words + y * map->stride, map->columns * sizeof *map->words);
    put(&(int){front_detail(front)}, sizeof(int));
    put(&histogram->count, sizeof(int));
    put(histogram->bins, histogram->count * sizeof *histogram->bins);
    put(histogram->values, histogram->count * sizeof *histogram->values);
    for (int term = 0; term < TERMS; term++) {
        scorer->term = (Term)term;
        histogram_score(histogram, front->pool, scorer);
        put(scorer->sums, scorer->classes * sizeof *scorer->sums);
    }
    put(&(float){novelty_of(novelty, histogram)}, sizeof(float));
    pool_stay_awake(front->pool, 0);
}

static void run_job(const Kernels *kernels, Pool *pool) {
    Front front = {.kernels = kernels, .pool = pool};
    front.depth = get_int();
    front.floor = get_int();
    front.level_count = get_int();
    front.grain_step = get_int();
    front.cast_limit = get_int();
    front.tree = get_array(1);

    Histogram histogram;
    int blocks = get_int();
    require(histogram_create(&histogram, get_array(1), blocks), "out of memory");

    Scorer scorer = {.kernels = kernels, .classes = get_int()};
    scorer.weights = get_array(1);
    scorer.scales = get_array(1);
    scorer.sums = fenced(SCORE_PARTS * (scorer.classes + SCORE_LANES) * sizeof(float), 1);

    Novelty novelty;
    novelty.slot_count = get_int();
    novelty.prototype_count = get_int();
    novelty.slots = get_array(1);
    const float **tables[] = {&novelty.gains,  &novelty.centre,    &novelty.axes,   &novelty.shrink,
                              &novelty.points, &novelty.residuals, &novelty.reaches,
                              &novelty.strangeness};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        *tables[i] = get_array(1);
    novelty.scratch = fenced((novelty.slot_count + 1 + novelty.prototype_count) * sizeof(float), 1);

    for (int images = get_int(); images > 0; images--)
        classify(&front, &histogram, &scorer, &novelty);
    front_free(&front);
    histogram_free(&histogram);
}

int main(int count, char **arguments) {
    const Kernels *kernels;
    for (int i = 0; (kernels = kernels_available(i)); i++)
        if (count < 3)
            puts(kernels->name);
        else if (!strcmp(kernels->name, arguments[1]))
            break;
    if (count < 3)
        return 0;
    Pool *pool = pool_create(atoi(arguments[2]));
    require(kernels && pool, "no such kernels, or no threads");
    for (int jobs = get_int(); jobs > 0; jobs--)
        run_job(kernels, pool);
    pool_destroy(pool);
    return 0;
}
