/* Where a pose puts points and zones. Floats are only scaled by powers of two. */
#include "scene.h"

enum { SHARE = 1 << 20, UPRIGHT = SHARE / 1000 };

typedef char the_pose_fits_its_opaque_type[sizeof(Pose) == sizeof(nsvm_pose) ? 1 : -1];

void nsvm_place(const Pose *pose, int32_t x, int32_t y, int32_t place[2]) {
    const int32_t *t = pose->terms;
    int64_t depth = LEVER - ((int64_t)t[PAN] * x + (int64_t)t[TILT] * y) / LEVER;
    depth = depth > LEVER / 4 ? depth : LEVER / 4;
    int64_t scale = (int64_t)LEVER + t[ZOOM], turn = t[TURN];
    place[0] = (int32_t)(((int64_t)t[SHIFT_X] * LEVER + scale * x - turn * y) / depth);
    place[1] = (int32_t)(((int64_t)t[SHIFT_Y] * LEVER + turn * x + scale * y) / depth);
}

int32_t nsvm_pose_gap(const Pose *a, const Pose *b) {
    int32_t gap = 0;
    for (int i = 0; i < 4; i++) {
        int32_t x = (i % 2 * 2 - 1) * a->size[0] / 3, y = (i / 2 * 2 - 1) * a->size[1] / 3;
        int32_t p[2], q[2];
        nsvm_place(a, x, y, p), nsvm_place(b, x, y, q);
        int64_t across = p[0] - q[0], down = p[1] - q[1];
        gap = max_int(gap, square_root((uint64_t)(across * across + down * down)));
    }
    return gap;
}

int nsvm_read_pose(const nsvm_pose *given, Pose *pose) {
    static const int32_t none[TERMS] = {0};
    memcpy(pose, given, sizeof *pose);
    return pose->span[0] > 0 && pose->span[1] > 0 &&
           (memcmp(pose->terms, none, sizeof none) ||
            memcmp(pose->size, pose->span, sizeof pose->size));
}

static void move_shares(const Pose *pose, const float point[2], int32_t shares[2]) {
    int32_t from[2];
    for (int k = 0; k < 2; k++) {
        int32_t share = point[k] > -1 && point[k] < 2 ? (int32_t)(point[k] * SHARE) : -SHARE;
        from[k] = (int32_t)((int64_t)(share - SHARE / 2) * pose->size[k] / SHARE);
    }
    nsvm_place(pose, from[0], from[1], shares);
    for (int k = 0; k < 2; k++)
        shares[k] = (int32_t)((int64_t)shares[k] * SHARE / pose->span[k]) + SHARE / 2;
}

void nsvm_move_point(const nsvm_pose *given, float point[2]) {
    Pose pose;
    int32_t shares[2];
    if (!nsvm_read_pose(given, &pose))
        return;
    move_shares(&pose, point, shares);
    for (int k = 0; k < 2; k++)
        point[k] = (float)shares[k] / SHARE;
}

/* Twice the area, or 0 unless it is convex and clockwise. */
static int64_t area_of(int32_t p[4][2]) {
    int64_t sum = 0;
    for (int i = 0; i < 4; i++) {
        const int32_t *a = p[i], *b = p[(i + 1) % 4], *c = p[(i + 2) % 4];
        int64_t turn =
            (int64_t)(b[0] - a[0]) * (c[1] - b[1]) - (int64_t)(b[1] - a[1]) * (c[0] - b[0]);
        if (turn <= 0)
            return 0;
        sum += turn;
    }
    return sum / 2;
}

int nsvm_move_zone(const nsvm_pose *given, nsvm_zone *zone) {
    Pose pose;
    int32_t p[4][2], skew = 0;
    if (!nsvm_read_pose(given, &pose))
        return 1;
    for (int i = 0; i < 4; i++)
        move_shares(&pose, zone->corners[i], p[i]);
    /* What is all but upright is made so, since a crop is cheaper and sharper than a warp. */
    for (int i = 0; i < 4; i++)
        skew = max_int(skew, abs(p[i][1 - i % 2] - p[(i + 1) % 4][1 - i % 2]));
    for (int i = 0; i < 4 && skew < UPRIGHT; i++) {
        int32_t *a = &p[i][1 - i % 2], *b = &p[(i + 1) % 4][1 - i % 2];
        *a = *b = (*a + *b) / 2;
    }
    int64_t whole = area_of(p);
    for (int i = 0; i < 8; i++) {
        p[i / 2][i % 2] = clamp_int(p[i / 2][i % 2], 0, SHARE);
        zone->corners[i / 2][i % 2] = (float)p[i / 2][i % 2] / SHARE;
    }
    return 4 * area_of(p) > 3 * whole;
}

nsvm_zone nsvm_crop_zone(const View *view) {
    float edges[4];
    for (int i = 0; i < 4; i++) {
        int64_t edge = view->edges[i] >> 42;
        edges[i] = (float)(int32_t)(edge < SHARE ? edge : SHARE) / SHARE;
    }
    float left = view->flip ? 1 - edges[2] : edges[0], top = edges[1];
    float right = view->flip ? 1 - edges[0] : edges[2], bottom = edges[3];
    for (int turn = 0; turn < view->quarter_turns; turn++) {
        float was_left = left, was_right = right;
        left = top, right = bottom, top = 1 - was_right, bottom = 1 - was_left;
    }
    return (nsvm_zone){{{left, top}, {right, top}, {right, bottom}, {left, bottom}}};
}
