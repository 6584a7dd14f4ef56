/* Dot products of 128-value descriptors with a node's children, for NEON without sdot.
 *
 * A widening multiply-add does 8 products. Four in a row fit 16 bits (4 * 127 * 63 = 32004), and
 * one pairwise add then widens them, so a node takes 256 + 64 instructions and its loads. The A53
 * loads only 8 bytes a cycle, so 4 descriptors share each load of centroids.
 *
 * It is assembly because it fills every register, and because the A53 runs in order: each load is
 * placed so that the pairwise adds hide its latency, and it hides that of the last multiply. */
#include "targets.h"

#if defined(NSVM_NEON)
#if defined(__arm__) && !defined(__ARM_NEON)
#pragma GCC target("arch=armv7-a+simd")
#endif
#include "neon.h"

// clang-format off
#if defined(__aarch64__)
/* v0-3: 4 groups of a descriptor, each in every lane. v4-7: 16-bit sums. v8-15: those groups of 8
 * children. v16-31: 32-bit sums, two for each descriptor and child. */
enum { CHILDREN_PER_PASS = 8 };

#define GROUP(multiply, group, first, second)                                                      \
    multiply "  v4.8h, v" #group ".8b,  v" #first ".8b\n"                                          \
    multiply "2 v5.8h, v" #group ".16b, v" #first ".16b\n"                                         \
    multiply "  v6.8h, v" #group ".8b,  v" #second ".8b\n"                                         \
    multiply "2 v7.8h, v" #group ".16b, v" #second ".16b\n"
#define MULTIPLY                                                                                   \
    GROUP("smull", 0, 8, 9) GROUP("smlal", 1, 10, 11)                                              \
    GROUP("smlal", 2, 12, 13) GROUP("smlal", 3, 14, 15)
#define WIDEN(add, a, b, c, d)                                                                     \
    add " v" #a ".4s, v4.8h\n" add " v" #b ".4s, v5.8h\n"                                          \
    add " v" #c ".4s, v6.8h\n" add " v" #d ".4s, v7.8h\n"
#define LOAD(row, step) "ld4r {v0.4s-v3.4s}, [%[" #row "]], " step "\n"
#define LOAD_CENTROIDS                                                                             \
    "ldp q10, q11, [%[node], 64]\n"                                                                \
    "ldp q12, q13, [%[node], 128]\n"                                                               \
    "ldp q14, q15, [%[node], 192]\n"                                                               \
    "ldp q8, q9, [%[node]], 256\n"
#define PART(add, step, next_loads)                                                                \
    MULTIPLY LOAD(b, step) WIDEN(add, 16, 17, 18, 19)                                              \
    MULTIPLY LOAD(c, step) WIDEN(add, 20, 21, 22, 23)                                              \
    MULTIPLY LOAD(d, step) WIDEN(add, 24, 25, 26, 27)                                              \
    MULTIPLY next_loads    WIDEN(add, 28, 29, 30, 31)
#define START(step) LOAD_CENTROIDS LOAD(a, step)
#define ACROSS "16"
#define SET "saddlp"
#define ADD "sadalp"
#define PAIR(sum, a, b) "addp v" #sum ".4s, v" #a ".4s, v" #b ".4s\n"
#define FINISH                                                                                     \
    PAIR(0, 16, 17) PAIR(1, 18, 19) PAIR(2, 20, 21) PAIR(3, 22, 23)                                \
    PAIR(4, 24, 25) PAIR(5, 26, 27) PAIR(6, 28, 29) PAIR(7, 30, 31)                                \
    "stp q0, q1, [%[dots]]\n"      "stp q2, q3, [%[dots], 64]\n"                                   \
    "stp q4, q5, [%[dots], 128]\n" "stp q6, q7, [%[dots], 192]\n"
#define REGISTERS                                                                                  \
    "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", \
    "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27",     \
    "v28", "v29", "v30", "v31"

#else
/* The same in half as many registers. d0-3: the descriptor. q2-3: 16-bit sums. q4-7: 4 children.
 * q8-15: 32-bit sums. */
enum { CHILDREN_PER_PASS = 4 };

#define GROUP(multiply, group, first, second)                                                      \
    multiply " q2, d" #group ", d" #first "\n" multiply " q3, d" #group ", d" #second "\n"
#define MULTIPLY                                                                                   \
    GROUP("vmull.s8", 0, 8, 9) GROUP("vmlal.s8", 1, 10, 11)                                        \
    GROUP("vmlal.s8", 2, 12, 13) GROUP("vmlal.s8", 3, 14, 15)
#define WIDEN(add, a, b) add " q" #a ", q2\n" add " q" #b ", q3\n"
#define LOAD(row, step) "vld4.32 {d0[], d1[], d2[], d3[]}, [%[" #row "]], " step "\n"
#define LOAD_GROUP(a, b) "vld1.8 {d" #a ", d" #b "}, [%[node]], %[group]\n"
#define PART(add, step, next_loads)                                                                \
    MULTIPLY LOAD(b, step) WIDEN(add, 8, 9)                                                        \
    MULTIPLY LOAD(c, step) WIDEN(add, 10, 11)                                                      \
    MULTIPLY LOAD(d, step) WIDEN(add, 12, 13)                                                      \
    MULTIPLY next_loads    WIDEN(add, 14, 15)
#define START(step)                                                                                \
    LOAD(a, step) LOAD_GROUP(8, 9) LOAD_GROUP(10, 11) LOAD_GROUP(12, 13) LOAD_GROUP(14, 15)
#define ACROSS "%[across]"
#define SET "vpaddl.s16"
#define ADD "vpadal.s16"
#define PAIR(a, b, c, d)                                                                           \
    "vpadd.i32 d" #a ", d" #a ", d" #b "\n" "vpadd.i32 d" #b ", d" #c ", d" #d "\n"
#define STORE(a, b) "vst1.32 {d" #a ", d" #b "}, [%[dots]], %[group]\n"
#define FINISH                                                                                     \
    PAIR(16, 17, 18, 19) PAIR(20, 21, 22, 23) PAIR(24, 25, 26, 27) PAIR(28, 29, 30, 31)            \
    STORE(16, 17) STORE(20, 21) STORE(24, 25) STORE(28, 29)
#define REGISTERS                                                                                  \
    "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "q8", "q9", "q10", "q11", "q12", "q13", "q14", \
    "q15"
#endif

/* A descriptor's row has two parts of 16 bytes. */
#define DOWN "%[down]"
#define ROW(first_add, next_loads) PART(first_add, ACROSS, START(DOWN)) PART(ADD, DOWN, next_loads)
#define PASS                                                                                       \
    START(ACROSS) ROW(SET, START(ACROSS)) ROW(ADD, START(ACROSS)) ROW(ADD, START(ACROSS))          \
    ROW(ADD, "") FINISH
// clang-format on

void nsvm_descend_wide_neon(const uint8_t *cells, ptrdiff_t stride, const int32_t *offsets,
                            int count, const int8_t *node, uint8_t *children) {
    for (int i = 0; i < count; i += 4, offsets += 4) {
        int32x4_t dots[4][4];
#pragma GCC unroll 1
        for (int child = 0; child < BRANCHES; child += CHILDREN_PER_PASS) {
            const uint8_t *a = cells + offsets[0], *b = cells + offsets[1];
            const uint8_t *c = cells + offsets[2], *d = cells + offsets[3];
            const int8_t *centroids = node + 4 * child;
            int32x4_t *out = &dots[0][child / 4];
            __asm__ volatile(PASS
                             : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d),
                               [node] "+&r"(centroids), [dots] "+&r"(out)
                             : [across] "r"(16), [down] "r"(stride - 16), [group] "r"(4 * BRANCHES)
                             : "memory", REGISTERS);
        }
        best_children(dots, children + i);
    }
}
#endif
