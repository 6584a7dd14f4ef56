/* Runs the engine without Python, so that it can be built for any CPU or sanitizer.
 *
 * usage: driver             lists the kernel sets that this CPU runs
 *        driver SET THREADS reads jobs from stdin, and writes their results to stdout
 *
 * driver.py writes the jobs and reads the results. */
#include "../pool.h"
#include "engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FENCED_BYTES = 1 << 30 };

static uint8_t *arena;
static size_t arena_used;

static void insist(int condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "driver: %s\n", what);
        exit(1);
    }
}

/* Memory that touches a forbidden page at its end, or else at its start. */
static void *fenced(size_t bytes, int at_end) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), whole = (bytes + page - 1) / page * page;
    if (!arena)
        arena = mmap(NULL, FENCED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *start = arena + arena_used + page;
    arena_used += whole + page;
    insist(arena != MAP_FAILED && arena_used < FENCED_BYTES &&
               !mprotect(start, whole, PROT_READ | PROT_WRITE),
           "out of memory");
    return at_end ? start + whole - bytes : start;
}

static void get(void *target, size_t bytes) {
    insist(fread(target, 1, bytes, stdin) == bytes, "the job is cut short");
}

static int get_int(void) {
    int32_t value;
    get(&value, sizeof value);
    return value;
}

static const uint8_t *get_array(int at_end, size_t *size) {
    *size = (size_t)get_int();
    void *array = fenced(*size, at_end);
    get(array, *size);
    return array;
}

static Picture get_picture(void) {
    size_t size;
    const uint8_t *bytes = get_array(get_int(), &size);
    int32_t v[7];
    get(v, sizeof v);
    return (Picture){bytes + v[0], v[1], v[2], v[3], v[4], v[5], v[6], 0};
}

static void put(const void *source, size_t bytes) { fwrite(bytes ? source : "", 1, bytes, stdout); }
static void put_int(int32_t value) { put(&value, sizeof value); }

static void put_frame(const Frame *frame) {
    /* A head has no words, and gives its network's outputs as one map. */
    const HeadState *head = &frame->head;
    int rows = output_blocks(&frame->model->head.network) * head->rows;
    put_int(rows ? 1 : frame->map_count);
    if (rows) {
        put_int(rows), put_int(head->columns * FILTERS / 2);
        put(head->outputs, (size_t)rows * head->columns * FILTERS);
    }
    for (const WordMap *map = frame->maps; map < frame->maps + frame->map_count; map++) {
        put_int(map->rows), put_int(map->columns);
        for (int y = 0; y < map->rows; y++)
            put(map->words + y * map->stride, map->columns * sizeof *map->words);
    }
    put_int(frame->detail), put_int(frame->result.label), put_int(frame->histogram.count);
    put(frame->histogram.bins, frame->histogram.count * sizeof(uint32_t));
    put(frame->histogram.values, frame->histogram.count * sizeof(float));
    put(frame->scores, frame->model->class_count * sizeof(double));
    put(&frame->novelty, sizeof(double));
}

/* Sanitizers do not see into assembly, so the arena too ends at a fence. It starts as rubbish. */
static void *new_arena(size_t size) { return memset(fenced(size, 1), (int)(size / 64), size); }

/* A picture with any strides, as Python hands it in, or else one of the public formats. */
static void classify(const nsvm_model *model, const nsvm_options *options) {
    nsvm_zone corners, *zone = get_int() ? &corners : NULL;
    get(&corners, zone ? sizeof corners : 0);
    Image image = {.count = get_int()};
    const nsvm_result *result = NULL;
    size_t size;
    if (image.count) {
        for (int i = 0; i < image.count; i++)
            image.planes[i] = get_picture();
        Input input = {.image = &image, .zone = zone};
        uint64_t need;
        Frame *frame;
        nsvm_run((const Model *)model, &input, options, NULL, 0, &need, &frame);
        if (!nsvm_run((const Model *)model, &input, options, new_arena(need), need, &need, &frame))
            result = &frame->result;
    } else {
        int32_t v[4];
        get(v, sizeof v);
        nsvm_picture picture = {(nsvm_format)v[0], v[1], v[2], {get_array(1, &size)}, {v[3]}};
        size = nsvm_arena_size(model, &picture, zone, options);
        void *arena = new_arena(size);
        insist(nsvm_classify(model, &picture, zone, options, arena, size - 1, &result) ==
                   NSVM_SMALL_ARENA,
               "too small an arena was taken");
        nsvm_classify(model, &picture, zone, options, arena, size, &result);
        nsvm_gate gate = {{0}};
        insist(nsvm_gate_passes(&gate, model, &picture, zone, 8) &&
                   !nsvm_gate_passes(&gate, model, &picture, zone, 0),
               "the gate is wrong");
        insist(nsvm_explain(result, 0).rows > 0, "there is no evidence");
    }
    insist(result != NULL, "a picture was refused");
    put_frame((const Frame *)result);
}

static void share_tasks(void *pool, nsvm_task task, void *data, int count) {
    pool_stay_awake(pool, 1);
    pool_run(pool, task, data, count);
    pool_stay_awake(pool, 0);
}

int main(int count, char **arguments) {
    nsvm_options options = nsvm_default_options();
    for (const char *name; (name = nsvm_kernels_name(options.kernels)); options.kernels++)
        if (count < 3)
            puts(name);
        else if (!strcmp(name, arguments[1]))
            break;
    if (count < 3)
        return 0;
    options.threads = atoi(arguments[2]);
    options.run = share_tasks, options.context = pool_create(options.threads);
    for (int jobs = get_int(); jobs; jobs--) {
        nsvm_model model;
        size_t size;
        const uint8_t *bytes = get_array(1, &size);
        insist(!nsvm_open(&model, bytes, size), "a model was refused");
        for (int images = get_int(); images; images--)
            classify(&model, &options);
    }
    pool_destroy(options.context);
    return 0;
}
