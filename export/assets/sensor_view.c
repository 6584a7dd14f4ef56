/* Where a sensor's reference comes from, and when its view is lost: as in live/following.py. */
#include "scene.h"
#include "sensor_own.h"

enum {
    FIRST_WAIT_MS = 300,
    SWAY_MS = 2000,
    TURNED_MS = 3000,
    LONGEST_WAIT_MS = 10000,
    TRIAL_MS = 600000, /* until then, a reference made here may be of a conveyor at rest */
    WANDERINGS = 10,
    SCENE_DETAIL = 10 /* percent */
};

static int is_made(const nsvm_reference *reference) {
    static const nsvm_pose none;
    return reference && memcmp(reference, &none, sizeof none);
}

static int begin(nsvm_sensor *sensor, nsvm_reference *reference, const nsvm_picture *picture,
                 const nsvm_pose *pose) {
    Image image;
    int grey;
    return nsvm_image_of(&image, picture) && picture->planes[0] &&
           min_int(picture->width, picture->height) >= LEAST_FRAME_SIDE &&
           nsvm_detail(image.planes, SCENE_DETAIL, &grey) >= SCENE_DETAIL &&
           !nsvm_learn(reference, picture, pose, 1, sensor->arena, sensor->arena_size);
}

static void start_anew(Own *own) {
    memset(&own->follower, 0, sizeof own->follower);
    memset(own->settling, 0, sizeof *own->settling);
    memset(own->recent, 0, sizeof *own->recent);
    own->on_trial = 0;
}

/* Whether frames have stayed the same for the wait, which doubles after each that did not. */
static int settle(nsvm_sensor *sensor, const nsvm_picture *picture, const nsvm_moment *now,
                  uint32_t first_wait_ms) {
    Settling *s = sensor->own->settling;
    nsvm_reference *mean = sensor->own->recent;
    if (s->wait_ms && now->clock_ms - s->looked_ms < (uint32_t)min_int((int)s->wait_ms / 3, 1000))
        return 0;
    s->wait_ms = s->wait_ms ? s->wait_ms : first_wait_ms, s->looked_ms = now->clock_ms;
    if (s->looks) {
        Pose pose;
        nsvm_follow(&s->follower, mean, NULL, picture, now, sensor->arena, sensor->arena_size);
        /* A short wait cannot tell a slow belt from a swaying mast, so it allows neither. */
        if (s->follower.view == NSVM_VIEW_OK &&
            (s->wait_ms > SWAY_MS || !nsvm_read_pose(&s->follower.pose, &pose))) {
            nsvm_learn(mean, picture, &s->follower.pose, ++s->looks, sensor->arena,
                       sensor->arena_size);
            return now->clock_ms - s->since_ms >= s->wait_ms;
        }
        s->restarts++;
        if (s->wait_ms < LONGEST_WAIT_MS)
            s->wait_ms = (uint32_t)min_int(2 * (int)s->wait_ms, LONGEST_WAIT_MS);
    }
    memset(&s->follower, 0, sizeof s->follower);
    s->looks = begin(sensor, mean, picture, NULL), s->since_ms = now->clock_ms;
    return 0;
}

/* A camera that was turned away shows another fixed scene. A moving subject shows none. */
static nsvm_view doubt(nsvm_sensor *sensor, const nsvm_picture *picture, const nsvm_moment *now) {
    Settling *settling = sensor->own->settling;
    settling->settled |= settle(sensor, picture, now, TURNED_MS);
    if (settling->settled || settling->restarts < WANDERINGS)
        return NSVM_VIEW_LOST;
    start_anew(sensor->own);
    memset(sensor->reference, 0, sizeof *sensor->reference);
    settling->wait_ms = TRIAL_MS;
    return NSVM_VIEW_OK;
}

/* A model may have been taught an empty belt, or a room with the lights off. */
static int expects_blank(const nsvm_sensor *sensor, const nsvm_picture *picture, int has_scene) {
    const nsvm_model *model = sensor->models;
    const int32_t *greys = ((const Model *)model)->blank_greys;
    Image image;
    int grey;
    if (sensor->plan->zone_count || nsvm_model_reference(model))
        return 0;
    nsvm_image_of(&image, picture), nsvm_detail(image.planes, 1, &grey);
    return greys ? grey >= greys[0] && grey <= greys[1] : !has_scene;
}

nsvm_status nsvm_watch_view(nsvm_sensor *sensor, const nsvm_picture *picture, int64_t time_ms) {
    Own *own = sensor->own;
    nsvm_moment moment = {(uint32_t)time_ms, 1}, *now = time_ms == NSVM_NO_TIME ? NULL : &moment;
    const nsvm_reference *reference = sensor->reference ? sensor->reference : own->exported;
    if (now && sensor->reference && !is_made(reference) &&
        settle(sensor, picture, now, FIRST_WAIT_MS)) {
        *sensor->reference = *own->recent;
        start_anew(own);
        own->on_trial = 1, own->made_ms = moment.clock_ms;
    }
    int has_scene = is_made(reference);
    nsvm_status status =
        nsvm_follow(&own->follower, reference, has_scene && !own->on_trial ? own->recent : NULL,
                    picture, now, sensor->arena, sensor->arena_size);
    if (status)
        return status;
    sensor->view = own->follower.view, sensor->options.pose = &own->follower.pose;
    if (sensor->view == NSVM_VIEW_LOST && own->follower.blank) {
        if (expects_blank(sensor, picture, has_scene))
            sensor->view = NSVM_VIEW_OK;
    } else if (now && own->on_trial && sensor->view == NSVM_VIEW_LOST) {
        sensor->view = doubt(sensor, picture, now);
    } else if (now && own->on_trial) {
        memset(own->settling, 0, sizeof *own->settling);
        if (!(own->on_trial = moment.clock_ms - own->made_ms < TRIAL_MS))
            memset(own->recent, 0, sizeof *own->recent), sensor->accepted = 1;
    }
    return NSVM_OK;
}

int nsvm_accept_view(nsvm_sensor *sensor, const nsvm_picture *picture, int as_drawn) {
    const nsvm_pose *pose = as_drawn ? NULL : &sensor->own->follower.pose;
    if (!sensor->reference || !begin(sensor, sensor->reference, picture, pose))
        return 0;
    start_anew(sensor->own);
    return sensor->accepted = 1;
}

const char *nsvm_view_name(nsvm_view view) {
    static const char names[][7] = {"ok", "moved", "lost", "frozen"};
    return names[view & 3];
}
