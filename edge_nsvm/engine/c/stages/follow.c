/* The view from frame to frame: when to look at the scene again, and what the look means. */
#include "scene.h"

enum {
    LOOK_MS = 10000, /* between looks while the probes hold */
    LEARN_MS = 30000,
    LEARN_COUNT = 8, /* `recent` is the mean of about this many looks */
    FROZEN_MS = 120000,
    FROZEN_FRESH = 3, /* frames */
    DIGESTS = 8,      /* an encoder may cycle through a few versions of one picture */
    MOVED = CELL,     /* 0.8% of a wide picture's width, which is more than a mast sways */
    HEADER_BYTES = 48,
    LEAST_GRID_SIDE = GRID_AREA / MAX_GRID_SIDE
};

typedef struct {
    int32_t width, height; /* of the last picture, or 0 */
    uint32_t looked_ms, learned_ms, new_ms, digests[DIGESTS];
    uint8_t next_digest, fresh, frozen, lost;
    Probe probes[PROBES];
} Memory;

typedef char the_memory_fits[sizeof(Memory) <= sizeof(((nsvm_follower *)0)->opaque) ? 1 : -1];
typedef char
    the_tiles_fit[HEADER_BYTES + MAX_TILES * TILE_BYTES == sizeof(nsvm_reference) ? 1 : -1];

static int is_sound(const Pose *pose) {
    int sound = 1;
    for (int i = 0; i < TERMS; i++)
        sound &= pose->terms[i] >= -LEVER && pose->terms[i] <= LEVER;
    for (int k = 0; k < 2; k++)
        sound &= pose->size[k] >= LEAST_GRID_SIDE * CELL && pose->size[k] <= MAX_GRID_SIDE * CELL &&
                 pose->span[k] >= pose->size[k] / 2 && pose->span[k] <= 2 * pose->size[k];
    return sound && (int64_t)pose->size[0] * pose->size[1] <= (int64_t)GRID_AREA * CELL * CELL;
}

/* Returns 0 for one that is absent, empty or damaged. */
static int open_scene(const nsvm_reference *stored, Scene *scene) {
    if (!stored)
        return 0;
    memcpy(&scene->rest, stored, sizeof scene->rest);
    scene->columns = scene->rest.size[0] / (TILE_WIDTH * CELL);
    scene->rows = scene->rest.size[1] / 8 * 7 / (TILE_HEIGHT * CELL);
    scene->tiles = (const int8_t *)stored->opaque + HEADER_BYTES;
    return is_sound(&scene->rest);
}

/* Returns 0 where it is too small. */
static int open_arena(Arena *arena, Edges *edges, void *memory, size_t size) {
    if (!memory || size < NSVM_VIEW_ARENA)
        return 0;
    *arena = (Arena){(uint8_t *)memory + -(uintptr_t)memory % CACHE_LINE, size - CACHE_LINE, 0, 0};
    edges->cells = take(arena, 2 * (GRID_AREA + MAX_GRID_SIDE));
    return 1;
}

static void add_look(nsvm_reference *stored, const Edges *edges, const Pose *pose, int count,
                     Arena arena) {
    Scene scene;
    int8_t *cells = take(&arena, TILE_BYTES), *own = (int8_t *)stored->opaque + HEADER_BYTES;
    if (!open_scene(stored, &scene))
        return;
    for (int tile = 0; tile < scene.columns * scene.rows; tile++) {
        nsvm_cells_under(&scene, tile, edges, pose, 0, cells);
        for (int i = 0; i < TILE_BYTES; i++, own++) {
            int gap = cells[i] - *own;
            *own = (int8_t)(*own + (2 * gap + (gap < 0 ? -count : count)) / (2 * count));
        }
    }
}

nsvm_status nsvm_learn_plane(nsvm_reference *stored, const Picture *plane, const nsvm_pose *given,
                             int count, void *memory, size_t size) {
    Arena arena;
    Edges edges;
    Scene scene;
    Pose pose = {{0}, {0}, {0}};
    if (!open_arena(&arena, &edges, memory, size))
        return NSVM_SMALL_ARENA;
    if (given)
        memcpy(&pose, given, sizeof pose);
    int is_first = count <= 1 || !open_scene(stored, &scene);
    if (!is_sound(&pose) && is_first) {
        int32_t width =
            square_root((uint64_t)GRID_AREA * CELL * CELL * plane->width / plane->height);
        width = clamp_int(width, LEAST_GRID_SIDE * CELL, MAX_GRID_SIDE * CELL);
        int32_t height = (int32_t)((int64_t)GRID_AREA * CELL * CELL / width);
        pose = (Pose){{0}, {width, height}, {width, height}};
    } else if (!is_sound(&pose)) {
        pose = scene.rest;
    }
    if (is_first) {
        memset(stored, 0, sizeof *stored);
        memcpy(stored, &pose, sizeof pose);
    }
    memcpy(edges.span, pose.span, sizeof edges.span);
    nsvm_find_edges(plane, pose.size, &edges, NULL, arena);
    add_look(stored, &edges, &pose, is_first ? 1 : min_int(count, 64), arena);
    return NSVM_OK;
}

/* A picture of another shape than the scene's may be that stretched, or have its height, or its
 * width. Returns 0 for a way that is no other than the first, or too far from it. */
static int shape_pose(Pose *pose, const Picture *plane, int way) {
    memcpy(pose->span, pose->size, sizeof pose->span);
    if (!way)
        return 1;
    int k = way - 1, sides[2] = {plane->width, plane->height};
    int64_t span = (int64_t)pose->size[!k] * sides[k] / sides[!k];
    pose->span[k] = span < 8 * LEVER ? (int32_t)span : 0;
    return abs(pose->span[k] - pose->size[k]) > CELL / 2 && is_sound(pose);
}

/* The scene itself fixes the pose wherever it can, so that errors cannot add up in `recent`. */
static int recognise(const Scene *scene, const Scene *recent, const Edges *edges, Pose *pose,
                     int *changed, Arena arena) {
    Pose other = *pose;
    int match = nsvm_match(scene, edges, pose, arena);
    int own = recent && match < FOUND ? nsvm_match(recent, edges, &other, arena) : 0;
    *changed = own >= FOUND;
    if (*changed)
        *pose = other;
    return *changed ? own : match;
}

static void look(nsvm_follower *follower, Memory *memory, const Scene *scene,
                 nsvm_reference *stored, const Picture *plane, int learn, Edges *edges,
                 Arena arena) {
    Scene recent;
    Pose held, best;
    memcpy(&held, &follower->pose, sizeof held);
    if (!is_sound(&held) || memcmp(held.size, scene->rest.size, sizeof held.size))
        held = scene->rest;
    int has_recent =
        open_scene(stored, &recent) && !memcmp(&recent.rest, &scene->rest, sizeof held);
    /* Way -1 is the one that held before. */
    int is_known =
        memory->width == plane->width && memory->height == plane->height && !memory->lost;
    best = held, follower->match = -1000;
    for (int way = is_known ? -1 : 0; way < (is_known ? 0 : 3); way++) {
        Pose pose = held;
        int changed;
        if (way >= 0 && !shape_pose(&pose, plane, way))
            continue;
        memcpy(edges->span, pose.span, sizeof pose.span);
        nsvm_find_edges(plane, pose.size, edges, memory->probes, arena);
        int match = recognise(scene, has_recent ? &recent : NULL, edges, &pose, &changed, arena);
        if (match > follower->match)
            best = pose, follower->match = match, follower->changed = changed;
    }
    memory->lost = follower->match < (follower->blank ? FOUND : memory->lost ? REGAINED : KEPT);
    if (memory->lost)
        best = held;
    if (memcmp(edges->span, best.span, sizeof best.span)) {
        memcpy(edges->span, best.span, sizeof best.span);
        nsvm_find_edges(plane, best.size, edges, memory->probes, arena);
    }
    memcpy(&follower->pose, &best, sizeof best);
    if (stored && learn && follower->match >= FOUND) {
        if (!has_recent)
            memcpy(stored, scene->tiles - HEADER_BYTES, sizeof *stored);
        add_look(stored, edges, &best, LEARN_COUNT, arena);
    }
}

/* FNV-1a of a ninth of the pixels, in which a sensor's noise cannot fail to show. */
static uint32_t digest_of(const Picture *plane) {
    uint32_t digest = 2166136261u;
    for (int y = 0; y < plane->height; y += 3) {
        const uint8_t *row = plane->data + y * plane->row_stride;
        for (int x = y / 3 % 3; x < plane->width; x += 3)
            digest = (digest ^ row[x * plane->pixel_stride]) * 16777619u;
    }
    return digest;
}

static void check_frozen(Memory *memory, const Picture *plane, uint32_t clock_ms) {
    uint32_t digest = digest_of(plane);
    int is_new = 1;
    for (int i = 0; i < DIGESTS; i++)
        is_new &= memory->digests[i] != digest;
    if (is_new) {
        memory->digests[memory->next_digest++ % DIGESTS] = digest;
        memory->new_ms = clock_ms, memory->fresh = memory->frozen = 0;
    }
    memory->frozen |= clock_ms - memory->new_ms >= FROZEN_MS && memory->fresh >= FROZEN_FRESH;
}

nsvm_status nsvm_follow_plane(nsvm_follower *follower, const nsvm_reference *stored,
                              nsvm_reference *recent, const Picture *plane,
                              const nsvm_moment *moment, void *bytes, size_t size) {
    Arena arena;
    Edges edges;
    Scene scene;
    Pose pose;
    if (!open_arena(&arena, &edges, bytes, size))
        return NSVM_SMALL_ARENA;
    if (!moment)
        memset(follower, 0, sizeof *follower);
    Memory *memory = take(&arena, sizeof *memory);
    memcpy(memory, follower->opaque, sizeof *memory);
    uint32_t now_ms = moment ? moment->clock_ms : 0;
    int grey, was_blank = follower->blank, has_scene = open_scene(stored, &scene);
    int is_other = memory->width != plane->width || memory->height != plane->height;
    int is_due = is_other || now_ms - memory->looked_ms >= LOOK_MS;
    if (is_due)
        memory->looked_ms = now_ms;
    if (moment) {
        memory->fresh += moment->fresh && memory->fresh < FROZEN_FRESH;
        if (is_due || memory->frozen)
            check_frozen(memory, plane, now_ms);
    }
    memcpy(&pose, &follower->pose, sizeof pose);
    int holding = has_scene && !is_other && is_sound(&pose)
                      ? nsvm_probes_hold(plane, &pose, memory->probes)
                      : 0;
    if (holding < 2 || is_due || was_blank)
        follower->blank = nsvm_is_blank(plane, &grey);
    if (has_scene) {
        int learn = is_due && now_ms - memory->learned_ms >= LEARN_MS;
        if (learn)
            memory->learned_ms = now_ms;
        if (is_due || !holding || follower->blank != was_blank)
            look(follower, memory, &scene, recent, plane, learn, &edges, arena);
        memcpy(&pose, &follower->pose, sizeof pose);
    }
    memory->width = plane->width, memory->height = plane->height;
    int has_moved = has_scene && (nsvm_pose_gap(&pose, &scene.rest) > MOVED ||
                                  memcmp(pose.span, scene.rest.span, sizeof pose.span));
    follower->view = (has_scene ? memory->lost : follower->blank) ? NSVM_VIEW_LOST
                     : memory->frozen                             ? NSVM_VIEW_FROZEN
                     : has_moved                                  ? NSVM_VIEW_MOVED
                                                                  : NSVM_VIEW_OK;
    memcpy(follower->opaque, memory, sizeof *memory);
    return NSVM_OK;
}

nsvm_status nsvm_follow(nsvm_follower *follower, const nsvm_reference *reference,
                        nsvm_reference *recent, const nsvm_picture *picture,
                        const nsvm_moment *moment, void *arena, size_t arena_size) {
    Image image;
    return nsvm_image_of(&image, picture) && picture->planes[0]
               ? nsvm_follow_plane(follower, reference, recent, image.planes, moment, arena,
                                   arena_size)
               : NSVM_BAD_PICTURE;
}

nsvm_status nsvm_learn(nsvm_reference *reference, const nsvm_picture *picture,
                       const nsvm_pose *pose, int count, void *arena, size_t arena_size) {
    Image image;
    return nsvm_image_of(&image, picture) && picture->planes[0]
               ? nsvm_learn_plane(reference, image.planes, pose, count, arena, arena_size)
               : NSVM_BAD_PICTURE;
}
