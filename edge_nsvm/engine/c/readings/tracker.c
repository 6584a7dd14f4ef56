/* Each object has a Kalman filter of constant speed, and each frame's centres are assigned to the
 * filters at the least total cost. Three things are learned as it runs, so that one set of
 * constants serves people and belts: the noise of a centre, the common flow, which tells where a
 * new object will go, and through each object's speed how sharply it may turn. */
#include "tracker.h"

/* Costs are twice a negative log-likelihood. A centre that no track explains for less is new. */
#define NEW_COST 16.0f
#define OTHER_CLASS_COST 4.0f
#define UNCONFIRMED_COST 4.0f
/* Each second, a speed's variance grows by RESTLESS, and by AGILITY times its square. */
#define RESTLESS 0.001f
#define AGILITY 0.3f
/* Standard deviations: of a found centre at the least, and of a new object's first step. */
#define LEAST_NOISE 0.006f
#define FIRST_STEP 0.06f
#define PATIENCE_MS 2500
#define FAR 1e9f

size_t nsvm_tracker_size(int capacity) {
    return sizeof(nsvm_tracker) + (size_t)max_int(capacity, 0) * sizeof(Track);
}

nsvm_tracker *nsvm_tracker_start(void *memory, int capacity, uint32_t first_id) {
    nsvm_tracker *tracker = memset(memory, 0, sizeof *tracker);
    tracker->capacity = max_int(capacity, 0), tracker->next_id = first_id;
    tracker->noise = 2 * LEAST_NOISE * LEAST_NOISE, tracker->stretch = 1, tracker->spread = -1;
    return tracker;
}

/* About 2 ln x, from square roots, which every CPU rounds alike. */
static float twice_log(float x) { return 32 * (sqrtf(sqrtf(sqrtf(sqrtf(x)))) - 1); }

static void unassign(const nsvm_tracker *tracker, Track *track) {
    track->doubt = twice_log(1 + track->pp / tracker->noise);
    if (track->hits < CONFIRMED)
        track->doubt = bounded(track->doubt, 0, 4) + UNCONFIRMED_COST;
    track->price = 0, track->object = -1;
}

static void predict(const nsvm_tracker *tracker, Track *track, float dt) {
    if (track->hits == 1 && !track->misses) /* Its speed is unknown, at any frame rate. */
        track->vv = FIRST_STEP * FIRST_STEP / (dt * dt);
    float q = RESTLESS + AGILITY * dot(track->speed, track->speed);
    track->at = along(track->at, track->speed, dt);
    track->pp += dt * (2 * track->pv + dt * (track->vv + q * dt / 3));
    track->pv += dt * (track->vv + q * dt / 2);
    track->vv += dt * q;
    unassign(tracker, track);
}

/* Twice the negative log-likelihood, less a constant. */
static float cost(const nsvm_tracker *tracker, const Track *track, const nsvm_object *object) {
    Point found = point_at(tracker, object->x, object->y);
    float own = apart_squared(found, track->at) / (track->pp + tracker->noise) + track->doubt;
    if (track->hits == 1 && tracker->spread >= 0) {
        float age = (float)(int32_t)(tracker->time_ms - track->seen_ms) / 1000;
        float variance = 2 * tracker->noise + tracker->spread * age * age;
        float off = apart_squared(found, along(track->at, tracker->flow, age)) / variance;
        if (off < own)
            own = bounded(off + twice_log(variance / tracker->noise) + UNCONFIRMED_COST, 0, own);
    }
    own += object->label == track->label ? 0 : OTHER_CLASS_COST;
    return own < NEW_COST ? own : FAR;
}

/* One step of Jonker and Volgenant's method: the cheapest chain of objects that each give up their
 * track for another, and that ends at a free track, or with one of them being new. */
static void assign(nsvm_tracker *tracker, const nsvm_object *objects, int object) {
    Track *tracks = tracker->tracks;
    for (int j = 0; j < tracker->count; j++)
        tracks[j].distance = FAR, tracks[j].done = 0;
    int row = object, last = object, end;
    float base = 0, length = FAR;
    for (;;) {
        if (base + NEW_COST < length)
            length = base + NEW_COST, last = row;
        end = -1;
        for (int j = 0; j < tracker->count; j++) {
            Track *track = &tracks[j];
            if (track->done)
                continue;
            float distance = base + cost(tracker, track, &objects[row]) - track->price;
            if (distance < track->distance)
                track->distance = distance, track->reached_from = row;
            if (track->distance < (end < 0 ? length : tracks[end].distance))
                end = j;
        }
        if (end < 0 || tracks[end].object < 0)
            break;
        tracks[end].done = 1, row = tracks[end].object;
        base =
            tracks[end].distance - cost(tracker, &tracks[end], &objects[row]) + tracks[end].price;
    }
    if (end >= 0)
        length = tracks[end].distance, last = tracks[end].reached_from;
    for (int j = 0; j < tracker->count; j++)
        if (tracks[j].done)
            tracks[j].price += tracks[j].distance - length;
    for (;;) {
        int freed = last == object ? -1 : tracks[last].track_of_object;
        tracks[last].track_of_object = end;
        if (end >= 0)
            tracks[end].object = last;
        if (freed < 0)
            return;
        end = freed, last = tracks[freed].reached_from;
    }
}

/* A belt that stops or starts leaves every track behind at once. So where many have just lost their
 * objects, and as many objects are new, all speeds count as unknown. Returns whether that is so. */
static int was_jolted(nsvm_tracker *tracker, float dt) {
    Track *tracks = tracker->tracks;
    int followed = 0, lost = 0, strangers = tracker->objects;
    for (Track *track = tracks; track < tracks + tracker->count; track++) {
        strangers -= track->object >= 0;
        if (track->hits >= CONFIRMED && track->misses < 2)
            followed++, lost += track->object < 0;
    }
    if (4 * min_int(lost, strangers) <= followed + 2)
        return 0;
    for (Track *track = tracks; track < tracks + tracker->count; track++) {
        float jolt = track->misses < 2 ? FIRST_STEP * FIRST_STEP : 0;
        track->pp += jolt, track->pv += jolt / dt, track->vv += jolt / (dt * dt);
        unassign(tracker, track);
    }
    return 1;
}

static void learn(nsvm_tracker *tracker, const Track *track, float surprise) {
    float noise = tracker->noise * (1 + 0.02f * (bounded(surprise, 0, 4) - 1));
    tracker->noise = bounded(noise, LEAST_NOISE * LEAST_NOISE, 0.04f * 0.04f);
    if (tracker->spread < 0)
        tracker->flow = track->speed, tracker->spread = track->vv;
    Point off = minus(track->speed, tracker->flow);
    tracker->flow = along(tracker->flow, off, 0.02f);
    tracker->spread += 0.02f * (dot(off, off) / 2 - tracker->spread);
}

static void update(nsvm_tracker *tracker, Track *track, const nsvm_object *object) {
    Point off = minus(point_at(tracker, object->x, object->y), track->at);
    float variance = track->pp + tracker->noise;
    float gain = track->pp / variance, speed_gain = track->pv / variance;
    float kept = tracker->noise / variance;
    track->at = along(track->at, off, gain), track->speed = along(track->speed, off, speed_gain);
    track->vv = bounded(track->vv - speed_gain * track->pv, 0, FAR);
    track->pv *= kept, track->pp *= kept;
    if (track->hits >= CONFIRMED && !track->misses)
        learn(tracker, track, dot(off, off) / (2 * variance));
    /* Boyer and Moore's majority vote. */
    track->label = track->votes ? track->label : object->label;
    track->votes = min_int(track->votes + (object->label == track->label ? 1 : -1), 1000);
    track->previous_ms = (uint32_t)(track->seen_ms - track->born_ms) + 1;
    track->before = track->seen, track->seen = track->at, track->seen_ms = tracker->time_ms;
    track->hits = min_int(track->hits + 1, 1000), track->misses = 0;
}

static int is_gone(const nsvm_tracker *tracker, const Track *track) {
    if (track->hits < CONFIRMED)
        return track->misses > 1;
    Point at = track->at, corner = point_at(tracker, 1, 1);
    int outside = at.x < 0 || at.y < 0 || at.x > corner.x || at.y > corner.y;
    return outside || (track->misses > 2 && tracker->time_ms - track->seen_ms > PATIENCE_MS);
}

void nsvm_track(nsvm_tracker *tracker, const nsvm_object *objects, int count, float aspect,
                int64_t time_ms, uint32_t *ids) {
    Track *tracks = tracker->tracks;
    int64_t passed_ms = time_ms - tracker->time_ms;
    /* Nothing is followed back in time, or through a gap of over a minute. */
    int kept = 0, before = passed_ms < 0 || passed_ms > 60000 ? 0 : tracker->count;
    tracker->time_ms = time_ms, tracker->stretch = sqrtf(bounded(aspect, 1e-5f, 1e5f));
    float dt = (float)max_int((int)passed_ms, 1) / 1000;
    for (int j = 0; j < before; j++)
        if (!tracks[j].ended) {
            tracks[kept] = tracks[j];
            predict(tracker, &tracks[kept++], dt);
        }
    tracker->count = kept, tracker->objects = clamp_int(count, 0, tracker->capacity);
    for (int i = 0; i < tracker->objects; i++)
        assign(tracker, objects, i);
    if (was_jolted(tracker, dt))
        for (int i = 0; i < tracker->objects; i++)
            assign(tracker, objects, i);
    for (Track *track = tracks; track < tracks + kept; track++)
        if (track->object >= 0)
            update(tracker, track, &objects[track->object]);
        else
            track->misses++, track->ended = is_gone(tracker, track);
    for (int i = 0; i < count; i++) {
        int j = i < tracker->objects ? tracks[i].track_of_object : -1;
        if (j < 0 && i < tracker->objects && tracker->count < tracker->capacity) {
            Track *born = &tracks[j = tracker->count++];
            memset(born, 0, offsetof(Track, track_of_object));
            born->at = point_at(tracker, objects[i].x, objects[i].y);
            born->before = born->seen = born->at, born->pp = tracker->noise;
            born->born_ms = born->seen_ms = time_ms;
            born->label = objects[i].label, born->votes = born->hits = 1;
            tracker->next_id += !tracker->next_id;
            born->id = tracker->next_id++, tracks[i].track_of_object = j;
        }
        ids[i] = j < 0 ? 0 : tracks[j].id;
    }
}

int64_t nsvm_stay_ms(nsvm_tracker *tracker, int object, int area) {
    if (object < 0 || object >= tracker->objects || tracker->tracks[object].track_of_object < 0)
        return 0;
    Track *track = &tracker->tracks[tracker->tracks[object].track_of_object];
    uint32_t now = (uint32_t)(tracker->time_ms - track->born_ms) + 1;
    int at = 0;
    for (int k = 0; k < STAYS; k++) {
        if (track->stays[k].last_ms && track->stays[k].area == area) {
            at = k;
            break;
        }
        at = track->stays[k].last_ms < track->stays[at].last_ms ? k : at;
    }
    /* Stepping out for a moment does not end a stay, and nor does being hidden. */
    uint32_t last = track->stays[at].last_ms;
    int left = (int32_t)(track->previous_ms - last) > PATIENCE_MS;
    if (!last || track->stays[at].area != area || left)
        track->stays[at].area = area, track->stays[at].since_ms = now;
    track->stays[at].last_ms = now;
    return now - track->stays[at].since_ms;
}
