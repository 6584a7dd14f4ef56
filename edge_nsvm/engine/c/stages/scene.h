/* What the files of the view share: blank.c, edges.c, pose.c, match.c and follow.c.
 *
 * Scenes and pictures are compared on a grid of about GRID_AREA square cells. A cell holds its
 * gradients, each squared as a complex number so that the sign of the contrast drops out, over
 * their energy. So it says which way its edges run and how clearly, in any light. */
#ifndef NSVM_SCENE_H
#define NSVM_SCENE_H

#include "picture.h"

enum {
    GRID_AREA = 128 * 72,
    MAX_GRID_SIDE = 192,
    TILE_WIDTH = 16,
    TILE_HEIGHT = 12,
    TILE_BYTES = 2 * TILE_WIDTH * TILE_HEIGHT,
    MAX_TILES = 42,
    CELL = 1 << 12,    /* places are in these parts of a cell, from the centre */
    LEVER = 64 * CELL, /* a zoom, turn or tilt is the displacement that it causes this far out */
    PROBE_COLUMNS = 8,
    PROBE_ROWS = 6,
    PROBES = 2 * PROBE_COLUMNS * PROBE_ROWS
};

/* A similarity, and the keystone that comes of panning and tilting a lens:
 * x' = (x + shift_x + zoom x - turn y) / (1 - pan x - tilt y), and likewise y'. */
enum { SHIFT_X, SHIFT_Y, ZOOM, TURN, PAN, TILT, TERMS };
typedef struct {
    int32_t terms[TERMS];
    int32_t size[2], span[2]; /* of the scene's picture and of this one, in parts of a cell */
} Pose;

/* The tiles lie about the grid's centre, clear of the top and bottom, where cameras print the time.
 */
typedef struct {
    Pose rest;
    int columns, rows;
    const int8_t *tiles; /* [row][column][TILE_HEIGHT][TILE_WIDTH][2] */
} Scene;

/* A picture's cells, about its centre. */
typedef struct {
    int8_t *cells; /* [height][width][2] */
    int width, height;
    int32_t span[2];
} Edges;

/* A step in brightness at a strong edge, which holds for as long as the camera is still. Even ones
 * are steps to the right and odd ones downwards, on the grid of half cells. */
typedef struct {
    uint16_t x, y;
    int16_t step;
} Probe;

/* Channel `c` stands for brightness, and is taken in turn from sample to sample. */
INLINE int sample_at(const Picture *plane, const uint8_t *pixel, int c) {
    return plane->channels == 1 ? *pixel : channel_of(plane, pixel, c);
}

INLINE int32_t square_root(uint64_t value) {
    uint64_t root = 0;
    for (uint64_t bit = (uint64_t)1 << 60; bit; bit >>= 2)
        if (value >= root + bit)
            value -= root + bit, root = root / 2 + bit;
        else
            root /= 2;
    return (int32_t)root;
}

/* Of the sites that tile the picture, in hundredths, those that show more than shading and noise.
 * It stops counting at `enough`. `grey` gets the mean of the other sites. */
int nsvm_detail(const Picture *plane, int enough, int *grey);
/* A picture under LEAST_FRAME_SIDE is taken for a part cut from a frame, and is never blank. */
int nsvm_is_blank(const Picture *plane, int *grey);
enum { LEAST_FRAME_SIDE = 96 };

/* `edges` has room for the scene's grid, and is given the span. `probes` may be NULL. */
void nsvm_find_edges(const Picture *plane, const int32_t size[2], Edges *edges, Probe *probes,
                     Arena arena);
/* 0 if not, 1 if they do but are few, or 2. */
int nsvm_probes_hold(const Picture *plane, const Pose *pose, const Probe *probes);

/* Returns 0 for a pose that moves nothing. */
int nsvm_read_pose(const nsvm_pose *given, Pose *pose);
void nsvm_place(const Pose *pose, int32_t x, int32_t y, int32_t place[2]);
/* The farthest that two poses put a point near a corner of the scene apart. */
int32_t nsvm_pose_gap(const Pose *a, const Pose *b);

/* The zone that is a view's crop, in shares of the picture before it is turned. */
nsvm_zone nsvm_crop_zone(const View *view);

/* The picture's cells under a tile and `margin` cells around it. Those outside are zeros.
 * Returns how many are inside. */
int nsvm_cells_under(const Scene *scene, int tile, const Edges *edges, const Pose *pose, int margin,
                     int8_t *cells);

/* Starts from `pose`, and replaces it where the picture clearly shows a better one. Returns the
 * match, which under KEPT is chance. */
int nsvm_match(const Scene *scene, const Edges *edges, Pose *pose, Arena arena);
enum { KEPT = 26, REGAINED = 36, FOUND = 55, FOUND_AFAR = 85 };

/* As nsvm_follow and nsvm_learn, for a picture's first plane at any strides. */
nsvm_status nsvm_follow_plane(nsvm_follower *follower, const nsvm_reference *reference,
                              nsvm_reference *recent, const Picture *plane,
                              const nsvm_moment *moment, void *arena, size_t arena_size);
nsvm_status nsvm_learn_plane(nsvm_reference *reference, const Picture *plane, const nsvm_pose *pose,
                             int count, void *arena, size_t arena_size);

#endif
