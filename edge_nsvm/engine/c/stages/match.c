/* Finding the pose at which a picture's cells are most like a scene's.
 *
 * A search correlates each tile at half the resolution over a wide range, and lets all the tiles
 * vote for shifts, turns and zooms. A pose is then refined: each tile finds its own peak nearby,
 * and the terms are fitted to those by reweighted least squares.
 *
 * The match is how far the tiles' mean correlation at the pose stands above that to both sides of
 * it, in the worst of four directions. So long lines, which fit anywhere along them, prove nothing.
 * Rows of like bays match one bay off too, so poses that match are ranked by their likeness. */
#include "scene.h"

enum {
    REACH = 2, /* of a tile's own search, in cells */
    NEAR = 2 * REACH + 1,
    PATCH_WIDTH = TILE_WIDTH + 2 * REACH,
    PATCH_HEIGHT = TILE_HEIGHT + 2 * REACH,
    ONE = 1000, /* a perfect correlation */
    CLIP = 400, /* the most that one tile counts for in a fit */
    GOOD = 600,
    NORM_FLOOR = 200,
    ACROSS = 32, /* shifts that the search tries, in double cells */
    DOWN = 19,
    TURNS = 3, /* steps to each side, of 1.15 degrees */
    ZOOMS = 2, /* and of 2.5% */
    TURN_STEP = LEVER / 50,
    ZOOM_STEP = LEVER / 40,
    CANDIDATES = 3,
    STILL = CELL / 5 /* a pose that differs by less is not taken up, so that zones do not tremble */
};

static const int DIRECTIONS[4][2] = {{1, 0}, {0, 1}, {1, 1}, {1, -1}};

/* Where a tile's centre lies in the scene, where it was found, and how surely along each axis. */
typedef struct {
    int32_t from[2], to[2], weights[2];
} Peak;

/* The match, and the likeness: the correlation of the tiles that lie in the picture, each up to
 * GOOD. So it falls with what does not fit, and not with what is blurred or out of sight. */
typedef struct {
    int match, likeness;
} Score;

static void tile_centre(const Scene *scene, int tile, int32_t centre[2]) {
    centre[0] = (2 * (tile % scene->columns) + 1 - scene->columns) * (TILE_WIDTH * CELL / 2);
    centre[1] = (2 * (tile / scene->columns) + 1 - scene->rows) * (TILE_HEIGHT * CELL / 2);
}

/* Within a tile the pose is taken as affine. */
int nsvm_cells_under(const Scene *scene, int tile, const Edges *edges, const Pose *pose, int margin,
                     int8_t *cells) {
    int32_t centre[2], at[2], right[2], below[2];
    int width = TILE_WIDTH + 2 * margin, height = TILE_HEIGHT + 2 * margin;
    tile_centre(scene, tile, centre);
    nsvm_place(pose, centre[0], centre[1], at);
    nsvm_place(pose, centre[0] + CELL, centre[1], right);
    nsvm_place(pose, centre[0], centre[1] + CELL, below);
    for (int k = 0; k < 2; k++) {
        right[k] -= at[k], below[k] -= at[k];
        at[k] += (((k ? edges->height : edges->width) - 1) * CELL - (width - 1) * right[k] -
                  (height - 1) * below[k]) /
                 2;
    }
    int stride = 2 * edges->width, inside = 0;
    uint32_t last_x = (uint32_t)(edges->width - 1) * CELL;
    uint32_t last_y = (uint32_t)(edges->height - 1) * CELL;
    for (int row = 0; row < height; row++)
        for (int column = 0; column < width; column++, cells += 2) {
            uint32_t x = (uint32_t)(at[0] + column * right[0] + row * below[0]);
            uint32_t y = (uint32_t)(at[1] + column * right[1] + row * below[1]);
            if (x >= last_x || y >= last_y) {
                cells[0] = cells[1] = 0;
                continue;
            }
            const int8_t *p = edges->cells + y / CELL * stride + x / CELL * 2;
            int u = x % CELL / 64, v = y % CELL / 64;
            inside++;
            UNROLL for (int k = 0; k < 2; k++) {
                int upper = 64 * p[k] + (p[k + 2] - p[k]) * u;
                int lower = 64 * p[stride + k] + (p[stride + k + 2] - p[stride + k]) * u;
                cells[k] = (int8_t)((64 * upper + (lower - upper) * v + 2048) >> 12);
            }
        }
    return inside;
}

/* The tile's normalised correlation at each shift, and the norm. Floors weaken faint tiles. */
VECTORISED static int32_t correlate(const int8_t *tile, const int8_t *patch, int16_t *restrict wide,
                                    int32_t near[NEAR][NEAR]) {
    enum { PATCH_BYTES = 2 * PATCH_WIDTH * PATCH_HEIGHT, RUN = 2 * PATCH_WIDTH * TILE_HEIGHT };
    /* With zeros between its rows, the tile's product with the patch is one long sum. */
    int16_t *spaced = wide + PATCH_BYTES + 4 * REACH;
    int32_t own = 0, other = 0;
    memset(wide + PATCH_BYTES, 0, (RUN + 4 * REACH) * sizeof *wide);
    for (int i = 0; i < PATCH_BYTES; i++)
        wide[i] = patch[i], other += wide[i] * wide[i];
    for (int y = 0; y < TILE_HEIGHT; y++)
        for (int i = 0; i < 2 * TILE_WIDTH; i++, tile++)
            spaced[2 * PATCH_WIDTH * y + i] = *tile, own += *tile * *tile;
    other = other / PATCH_BYTES * TILE_BYTES;
    int32_t norm = square_root((uint64_t)(own + TILE_BYTES * NORM_FLOOR) *
                               (uint64_t)(other + TILE_BYTES * NORM_FLOOR));
    for (int shift = 0; shift < NEAR * NEAR; shift++) {
        const int16_t *under = wide + 2 * (shift / NEAR * PATCH_WIDTH + shift % NEAR);
        int32_t sum = 0;
        for (int i = 0; i < RUN; i++)
            sum += spaced[i] * under[i];
        near[shift / NEAR][shift % NEAR] = sum / 8 * ONE / (norm / 8);
    }
    return norm;
}

/* Twice the height of a point above the mean of those `distance` to both sides of it. */
static int32_t bend(int32_t near[NEAR][NEAR], int x, int y, int direction, int distance) {
    int dx = distance * DIRECTIONS[direction][0], dy = distance * DIRECTIONS[direction][1];
    return 2 * near[y][x] - near[y + dy][x + dx] - near[y - dy][x - dx];
}

/* Gives the score at `pose`, and each tile's peak. */
static Score compare(const Scene *scene, const Edges *edges, const Pose *pose, Peak *peaks,
                     Arena arena) {
    int8_t *patch = take(&arena, 2 * PATCH_WIDTH * PATCH_HEIGHT);
    int16_t *wide = take(&arena, 4 * PATCH_WIDTH * PATCH_HEIGHT * sizeof *wide);
    int32_t near[NEAR][NEAR], heights[4] = {0}, alike = 0, norms = 1;
    int tiles = scene->columns * scene->rows;
    for (int tile = 0; tile < tiles; tile++) {
        int inside = nsvm_cells_under(scene, tile, edges, pose, REACH, patch);
        int32_t norm = correlate(scene->tiles + tile * TILE_BYTES, patch, wide, near) >> 10;
        if (4 * inside >= 3 * PATCH_WIDTH * PATCH_HEIGHT)
            alike += min_int(near[REACH][REACH], GOOD) * norm, norms += norm;
        for (int d = 0; d < 4; d++)
            heights[d] += bend(near, REACH, REACH, d, REACH) / 2;

        int x = REACH, y = REACH;
        for (int j = 1; j < NEAR - 1; j++)
            for (int i = 1; i < NEAR - 1; i++)
                if (near[j][i] > near[y][x])
                    x = i, y = j;
        int32_t diagonal = min_int(bend(near, x, y, 2, 1), bend(near, x, y, 3, 1)), at[2];
        Peak *peak = peaks + tile;
        tile_centre(scene, tile, peak->from);
        for (int k = 0; k < 2; k++) {
            int32_t curve = bend(near, x, y, k, 1),
                    slope = near[y + k][x + !k] - near[y - k][x - !k];
            int32_t weight = clamp_int(min_int(curve, diagonal), 0, CLIP);
            at[k] = peak->from[k] + ((k ? y : x) - REACH) * CELL;
            at[k] += weight ? clamp_int(slope * (CELL / 2) / curve, -CELL, CELL) : 0;
            peak->weights[k] = weight * weight / CLIP;
        }
        nsvm_place(pose, at[0], at[1], peak->to);
    }
    int least = min_int(min_int(heights[0], heights[1]), min_int(heights[2], heights[3]));
    return (Score){least / tiles, alike / norms};
}

/* How far one unit of a term moves a peak along an axis, in 256ths. */
static int32_t leverage(const Peak *peak, int term, int axis) {
    enum { UNIT = LEVER / 256 };
    return term <= SHIFT_Y ? 256 * (term == axis)
           : term == ZOOM  ? peak->from[axis] / UNIT
           : term == TURN  ? (axis ? peak->from[0] : -peak->from[1]) / UNIT
                           : peak->from[term - PAN] / UNIT * (peak->to[axis] / UNIT) / 256;
}

/* By coordinate descent, with Cauchy's weights at a narrowing scale. The keystone has the sign of
 * the shift, and is no more than a lens of 90 degrees gives. */
static void fit(const Peak *peaks, int count, Pose *pose, Arena arena) {
    int32_t *gaps = take(&arena, 2 * MAX_TILES * sizeof *gaps), *terms = pose->terms;
    int32_t *weights = take(&arena, 2 * MAX_TILES * sizeof *weights);
    int16_t (*levers)[2 * MAX_TILES] = take(&arena, TERMS * sizeof *levers);
    for (int i = 0; i < TERMS * 2 * count; i++)
        levers[i % TERMS][i / TERMS] =
            (int16_t)leverage(peaks + i / TERMS / 2, i % TERMS, i / TERMS % 2);
    for (int scale = 64; scale >= 16; scale /= 2) {
        for (int i = 0; i < count; i++) {
            nsvm_place(pose, peaks[i].from[0], peaks[i].from[1], gaps + 2 * i);
            for (int k = 0; k < 2; k++) {
                int32_t gap = gaps[2 * i + k] = peaks[i].to[k] - gaps[2 * i + k];
                gap = min_int(abs(gap) / (CELL / 64), 1024);
                weights[2 * i + k] =
                    peaks[i].weights[k] * scale * scale / (scale * scale + gap * gap);
            }
        }
        for (int step = 0; step < 8 * TERMS; step++) {
            int term = step % TERMS;
            int64_t pull = 0, stiffness = 1 << 18;
            for (int i = 0; i < 2 * count; i++) {
                int32_t force = weights[i] * levers[term][i];
                pull += (int64_t)force * gaps[i], stiffness += (int64_t)force * levers[term][i];
            }
            int32_t limit = term >= PAN ? terms[term - PAN] : term >= ZOOM ? LEVER / 4 : LEVER;
            int32_t low = term >= PAN ? min_int(limit, 0) : -limit;
            int32_t value =
                clamp_int(terms[term] + (int32_t)(256 * pull / stiffness), low, max_int(limit, 0));
            for (int i = 0; i < 2 * count; i++)
                gaps[i] -= (int32_t)((int64_t)(value - terms[term]) * levers[term][i] / 256);
            terms[term] = value;
        }
    }
}

/* `peaks` are those of `pose`, and `score` its score. */
static Score refine(const Scene *scene, const Edges *edges, Pose *pose, Peak *peaks, Score score,
                    Arena arena) {
    for (int round = 0; round < 4; round++) {
        Pose before = *pose;
        fit(peaks, scene->columns * scene->rows, pose, arena);
        if (nsvm_pose_gap(pose, &before) < STILL / 2)
            break;
        score = compare(scene, edges, pose, peaks, arena);
    }
    return score;
}

/* One tile's products at all shifts. Values are within 16, so 96 of them stay within 16 bits. */
VECTORISED static void slide(const int8_t *tile, const int8_t *coarse, int stride, int plane,
                             int8_t *restrict votes) {
    enum { WIDTH = TILE_WIDTH / 2, COUNT = WIDTH * TILE_HEIGHT / 2 };
    int16_t own[2][COUNT];
    for (int k = 0; k < 2; k++) {
        int total = 0;
        for (int i = 0; i < COUNT; i++) {
            const int8_t *p = tile + 4 * (i / WIDTH * TILE_WIDTH + i % WIDTH) + k;
            total += own[k][i] = (int16_t)(p[0] + p[2] + p[2 * TILE_WIDTH] + p[2 * TILE_WIDTH + 2]);
        }
        for (int i = 0; i < COUNT; i++)
            own[k][i] = (int16_t)clamp_int((own[k][i] - total / COUNT) / 16, -16, 16);
    }
    for (int y = 0; y < DOWN; y++, votes += ACROSS) {
        int16_t sums[ACROSS] = {0};
        for (int row = 0; row < TILE_HEIGHT; row++) {
            const int8_t *under = coarse + row % 2 * plane + (y + row / 2) * stride;
            const int16_t *values = own[row % 2] + row / 2 * WIDTH;
            for (int i = 0; i < WIDTH; i++)
                for (int x = 0; x < ACROSS; x++)
                    sums[x] += (int16_t)(values[i] * under[i + x]);
        }
        for (int x = 0; x < ACROSS; x++)
            votes[x] = (int8_t)clamp_int(sums[x] / 16, -127, 127);
    }
}

/* Each tile's votes for the shifts about `centre`, which is moved onto the grid of double cells. */
static void cast_votes(const Scene *scene, const Edges *edges, int32_t centre[2], int8_t *votes,
                       Arena arena) {
    int stride = scene->columns * TILE_WIDTH / 2 + ACROSS;
    int height = scene->rows * TILE_HEIGHT / 2 + DOWN, plane = stride * height;
    int8_t *coarse = take(&arena, 2 * plane);
    int left = (edges->width - scene->columns * TILE_WIDTH) / 2 + centre[0] / CELL;
    int top = (edges->height - scene->rows * TILE_HEIGHT) / 2 + centre[1] / CELL;
    centre[0] = (2 * left + scene->columns * TILE_WIDTH - edges->width) * (CELL / 2);
    centre[1] = (2 * top + scene->rows * TILE_HEIGHT - edges->height) * (CELL / 2);
    memset(coarse, 0, 2 * plane);
    for (int row = 0; row < height; row++)
        for (int column = 0; column < stride; column++) {
            int x = left + 2 * (column - ACROSS / 2), y = top + 2 * (row - DOWN / 2);
            if (x < 0 || y < 0 || x + 1 >= edges->width || y + 1 >= edges->height)
                continue;
            const int8_t *p = edges->cells + 2 * (y * edges->width + x), *q = p + 2 * edges->width;
            UNROLL for (int k = 0; k < 2; k++) coarse[k * plane + row * stride + column] =
                (int8_t)((p[k] + p[k + 2] + q[k] + q[k + 2]) / 32);
        }
    for (int tile = 0; tile < scene->columns * scene->rows; tile++) {
        int x = tile % scene->columns * TILE_WIDTH / 2, y = tile / scene->columns * TILE_HEIGHT / 2;
        slide(scene->tiles + tile * TILE_BYTES, coarse + y * stride + x, stride, plane,
              votes + tile * DOWN * ACROSS);
    }
}

/* Adds up the votes for each shift at one turn and zoom, and notes where those are the most yet. */
VECTORISED static void count_votes(const Scene *scene, const int8_t *votes, const Pose *pose,
                                   int name, int16_t *restrict sums, int32_t *restrict best) {
    memset(sums, 0, DOWN * ACROSS * sizeof *sums);
    for (int tile = 0; tile < scene->columns * scene->rows; tile++, votes += DOWN * ACROSS) {
        int32_t from[2], to[2];
        tile_centre(scene, tile, from);
        nsvm_place(pose, from[0], from[1], to);
        int dx = (to[0] - from[0] + CELL + 4 * LEVER) / (2 * CELL) - 2 * LEVER / CELL;
        int dy = (to[1] - from[1] + CELL + 4 * LEVER) / (2 * CELL) - 2 * LEVER / CELL;
        /* As one run: the few votes that wrap to the next row are noise at the range's ends. */
        int offset = dy * ACROSS + dx, end = DOWN * ACROSS - max_int(offset, 0);
        for (int i = max_int(-offset, 0); i < end; i++)
            sums[i] += votes[i + offset];
    }
    for (int i = 0; i < DOWN * ACROSS; i++)
        best[i] = max_int(best[i], sums[i] * 256 + name);
}

static Pose turned(const Scene *scene, const Pose *like, int name) {
    Pose pose = *like;
    memset(pose.terms, 0, sizeof pose.terms);
    pose.terms[TURN] = scene->rest.terms[TURN] + (name % (2 * TURNS + 1) - TURNS) * TURN_STEP;
    pose.terms[ZOOM] = scene->rest.terms[ZOOM] + (name / (2 * TURNS + 1) - ZOOMS) * ZOOM_STEP;
    return pose;
}

/* The best poses that lie apart, as long as each has most of the first one's votes. */
static int search_poses(const Scene *scene, const Edges *edges, const Pose *like, Pose *found,
                        Arena arena) {
    int8_t *votes = take(&arena, MAX_TILES * DOWN * ACROSS);
    int32_t centre[2] = {scene->rest.terms[SHIFT_X], scene->rest.terms[SHIFT_Y]}, most = 0;
    cast_votes(scene, edges, centre, votes, arena);
    int16_t *sums = take(&arena, DOWN * ACROSS * sizeof *sums);
    int32_t *best = take(&arena, DOWN * ACROSS * sizeof *best);
    memset(best, 0, DOWN * ACROSS * sizeof *best);
    for (int name = 0; name < (2 * TURNS + 1) * (2 * ZOOMS + 1); name++) {
        Pose pose = turned(scene, like, name);
        count_votes(scene, votes, &pose, name, sums, best);
    }
    for (int count = 0;; count++) {
        int at = 0;
        for (int i = 0; i < DOWN * ACROSS; i++)
            at = best[i] > best[at] ? i : at;
        most = max_int(most, best[at]);
        if (count == CANDIDATES || 4 * best[at] <= 3 * most)
            return count;
        found[count] = turned(scene, like, best[at] % 256);
        found[count].terms[SHIFT_X] = centre[0] + (at % ACROSS - ACROSS / 2) * 2 * CELL;
        found[count].terms[SHIFT_Y] = centre[1] + (at / ACROSS - DOWN / 2) * 2 * CELL;
        for (int i = 0; i < DOWN * ACROSS; i++)
            if (abs(i % ACROSS - at % ACROSS) <= 1 && abs(i / ACROSS - at / ACROSS) <= 1)
                best[i] = 0;
    }
}

/* Of thousands of poses some fit a little by chance, so a new one needs more than the old. */
static int is_better(Score own, Score old, int32_t gap) {
    if (gap >= 2 * CELL)
        return own.match >= (gap < 3 * CELL ? FOUND : FOUND_AFAR) && 2 * own.match > old.match &&
               (old.match < FOUND || 20 * own.likeness > 21 * old.likeness);
    /* A true move of a cell costs the old pose much of its match. Things put back a little aside do
     * not. */
    int sixteenths = min_int(gap / (CELL / 16), 20);
    return gap >= STILL && own.match >= FOUND &&
           1024 * (own.match - old.match) > sixteenths * sixteenths * max_int(old.match, 100);
}

int nsvm_match(const Scene *scene, const Edges *edges, Pose *pose, Arena arena) {
    Peak *peaks = take(&arena, MAX_TILES * sizeof *peaks);
    Pose held = *pose, tried[1 + CANDIDATES] = {*pose};
    int count = 1 + search_poses(scene, edges, pose, tried + 1, arena);
    Score best = {0, 0};
    for (Pose *other = tried; other < tried + count; other++) {
        if (best.match >= FOUND && nsvm_pose_gap(other, pose) < 2 * CELL)
            continue;
        Score own = compare(scene, edges, other, peaks, arena);
        best = other == tried ? own : best;
        own = refine(scene, edges, other, peaks, own, arena);
        if (is_better(own, best, nsvm_pose_gap(other, pose)))
            best = own, *pose = *other;
        else if (other == tried && best.match < KEPT &&
                 own.match >= REGAINED) /* too faint for more */
            best.match = own.match, memcpy(pose->terms, other->terms, 2 * sizeof *pose->terms);
    }
    if (memcmp(pose, &held, sizeof held) && nsvm_pose_gap(pose, &scene->rest) < STILL)
        memcpy(pose->terms, scene->rest.terms, sizeof pose->terms);
    return best.match;
}
