/* Runs an exported library on a bare core. A Cortex-M traps every unaligned access.
 *
 * It reads the file `jobs` and writes `results` through semihosting. emulation.py has their other
 * ends. It uses no heap and no printf, so whatever else is linked in is the library's need. */
#include "edge_nsvm.h"
#include "nsvm_frame.h"

#include <semihost.h>
#include <unistd.h>

#if defined(__riscv)
#define COUNT_DOWN "1: addi %0, %0, -1\n\tbnez %0, 1b"
#define READ_STACK "mv %0, sp"
static void start_core(void) {}
static uint32_t clock_ticks(void) {
    uint32_t retired;
    __asm__ volatile(".option arch, +zicsr\n\trdinstret %0" : "=r"(retired));
    return retired;
}
#else
#define COUNT_DOWN ".syntax unified\n1: subs %0, #1\n\tbne 1b"
#define READ_STACK "mov %0, sp"
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define CONFIGURATION REGISTER(0xE000ED14)
#define UNALIGNED_TRAP 8
static void start_core(void) {
    SYSTICK_RELOAD = 0xFFFFFF, SYSTICK_VALUE = 0, SYSTICK_CONTROL = 5;
    CONFIGURATION |= UNALIGNED_TRAP;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
}
static uint32_t clock_ticks(void) { return -SYSTICK_VALUE; }
#endif

enum { TICK_MASK = 0xFFFFFF, STACK_WORDS = 8192, CALIBRATION_LOOPS = 500000 };
enum { SENSE = -2 }; /* all that a sensor does with a frame; the last zone's result is put */
#define UNTOUCHED 0xA5C3A5C3u

typedef struct {
    int32_t model, kernels, format, width, height, offset, bytes;
    int32_t zone; /* an index into nsvm_zones, or -1, or SENSE */
} Job;

static uint8_t pixels[1 << 20] __attribute__((aligned(8))), arena[2 << 20];
static uint32_t ticks[NSVM_STAGES], last_tick;
static int jobs, results;

static void insist(int condition, const char *cause) {
    if (!condition) {
        sys_semihost_write0(cause);
        _exit(1);
    }
}

static void put(const void *source, size_t bytes) { sys_semihost_write(results, source, bytes); }
static void put_int(int32_t value) { put(&value, sizeof value); }

/* Under QEMU's -icount the clock advances by the same time for each instruction. */
static uint32_t ticks_since_last(void) {
    uint32_t now = clock_ticks(), passed = (now - last_tick) & TICK_MASK;
    last_tick = now;
    return passed;
}

static void lap(void *context, nsvm_stage stage) {
    (void)context;
    ticks[stage] += ticks_since_last();
}

static void calibrate(void) {
    uint32_t loops = CALIBRATION_LOOPS;
    ticks_since_last();
    __asm__ volatile(COUNT_DOWN : "+r"(loops) : : "cc");
    uint32_t passed = ticks_since_last();
    put_int(2 * CALIBRATION_LOOPS), put_int((int32_t)passed);
}

static void put_result(const nsvm_model *model, const nsvm_result *result) {
    const Histogram *histogram = &((const Frame *)result)->histogram;
    put_int(result->label), put_int(nsvm_class_count(model)), put_int(histogram->count);
    put(result->scores, nsvm_class_count(model) * sizeof(float));
    put(histogram->bins, histogram->count * sizeof(uint32_t));
    put(histogram->values, histogram->count * sizeof(float));
    put_int(result->object_count);
    for (int i = 0; i < result->object_count; i++) {
        const nsvm_object *object = &result->objects[i];
        put((float[]){(float)object->label, object->x, object->y, object->confidence}, 16);
    }
}

static const nsvm_result *result;

static void report(void *context, int zone, const nsvm_model *model, const nsvm_result *found) {
    (void)context, (void)zone, (void)model, result = found;
}

static void run(const Job *job) {
    insist(job->offset + job->bytes <= (int)sizeof pixels &&
               !sys_semihost_read(jobs, pixels + job->offset, (size_t)job->bytes),
           "the frame is too large");
    nsvm_picture picture = {
        (nsvm_format)job->format, job->width, job->height, {pixels + job->offset}, {0}};
    const nsvm_zone *zone = job->zone < 0 ? NULL : &nsvm_zones[job->zone].zone;
    nsvm_options options = nsvm_default_options();
    options.kernels = job->kernels, options.lap = lap;
    static nsvm_model model;
    insist(!nsvm_open_exported(&model, job->model), "the model was refused");
    size_t need =
        job->zone == SENSE ? NSVM_SENSOR_BYTES : nsvm_arena_size(&model, &picture, zone, &options);
    insist(need + 8 <= sizeof arena, "the arena is too large");
    memset(arena, 0xA5, need + 8);
    nsvm_sensor *sensor = NULL;
    insist(job->zone != SENSE || !nsvm_start_exported(&sensor, arena + job->offset, need),
           "the sensor did not start");
    memset(ticks, 0, sizeof ticks);

    volatile uint32_t *top;
    __asm__ volatile(READ_STACK : "=r"(top));
    for (int i = 1; i <= STACK_WORDS; i++)
        top[-i] = UNTOUCHED;
    ticks_since_last();
    nsvm_status status = sensor ? nsvm_sense(sensor, &picture, 0, report, NULL)
                                : nsvm_classify(&model, &picture, zone, &options,
                                                arena + job->offset, need, &result);
    lap(NULL, NSVM_DECISION);
    int depth = STACK_WORDS;
    while (top[-depth] == UNTOUCHED)
        depth--;
    insist(!status, nsvm_status_text(status));
    insist(arena[job->offset + need] == 0xA5, "the arena was overrun");

    const char *name = nsvm_kernels_name(job->kernels);
    put_int((int32_t)strlen(name)), put(name, strlen(name));
    put(ticks, sizeof ticks), put_int((int32_t)need), put_int(4 * depth);
    put_result(&model, result);
}

int main(void) {
    start_core();
#if defined(MISALIGN) /* to show that the trap is armed */
    __asm__ volatile("ldr r0, [%0]" : : "l"(pixels + 1) : "r0");
#endif
    jobs = sys_semihost_open("jobs", SH_OPEN_R_B);
    results = sys_semihost_open("results", SH_OPEN_W_B);
    calibrate();
    for (Job job; !sys_semihost_read(jobs, &job, sizeof job);)
        run(&job);
    sys_semihost_close(results);
    return 0;
}
