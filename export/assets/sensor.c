/* A sensor's memory, and the flow of its frames. Readings are made as in live/readings. */
#include "sensor_own.h"

enum { SIGHTINGS_EACH = 3 }; /* room for each object in the whole picture and in two zones */

nsvm_status nsvm_start_sensor(nsvm_sensor **started, const nsvm_plan *plan, void *memory,
                              size_t size, size_t arena_size) {
    *started = NULL;
    if (!memory || size < arena_size + CACHE_LINE)
        return NSVM_SMALL_ARENA;
    memset(memory, 0, size -= arena_size);
    Arena room = {(uint8_t *)memory + -(uintptr_t)memory % CACHE_LINE, size - CACHE_LINE, 0, 0};
    nsvm_sensor *sensor = take(&room, sizeof *sensor);
    Own *own = take(&room, sizeof *own);
    nsvm_model *models = take(&room, plan->model_count * sizeof *models);
    if (room.used > room.size)
        return NSVM_SMALL_ARENA;
    for (int i = 0; i < plan->model_count; i++) {
        nsvm_status status = nsvm_open(&models[i], plan->models[i].bytes, plan->models[i].size);
        if (status)
            return status;
    }
    sensor->plan = plan, sensor->models = models, sensor->own = own;
    sensor->arena = (uint8_t *)memory + size, sensor->arena_size = arena_size;
    sensor->options = nsvm_default_options();
    sensor->numbers = take(&room, plan->number_count * sizeof *sensor->numbers);
    own->digits = take(&room, plan->number_count * sizeof *own->digits);
    sensor->stays_ms = take(&room, plan->zone_count * sizeof *sensor->stays_ms);
    int objects = plan->max_objects;
    if (plan->tracked_model >= 0) {
        sensor->class_count = nsvm_class_count(&models[plan->tracked_model]) - 1;
        sensor->totals = take(&room, plan->line_count * sensor->class_count * sizeof(uint32_t[2]));
        sensor->sightings = take(&room, SIGHTINGS_EACH * objects * sizeof *sensor->sightings);
        own->centres = take(&room, objects * sizeof *own->centres);
        own->ids = take(&room, objects * sizeof *own->ids);
        own->tracker = take(&room, nsvm_tracker_size(2 * objects));
    }
    if (room.used > room.size)
        return NSVM_SMALL_ARENA;
    if (own->tracker)
        nsvm_tracker_start(own->tracker, 2 * objects, 1);
    for (int i = 0; i < plan->number_count; i++)
        nsvm_set_number(&sensor->numbers[i], &plan->numbers[i].rules, plan->numbers[i].start,
                        NSVM_FULL_TRUST);
    int is_drawn_on = plan->zone_count || plan->line_count;
    own->exported = is_drawn_on ? plan->reference : nsvm_model_reference(models);
    own->settling = take(&room, sizeof *own->settling);
    if (plan->placed && (sensor->reference = take(&room, 2 * sizeof *sensor->reference))) {
        own->recent = sensor->reference + 1;
        if (own->exported)
            *sensor->reference = *own->exported;
    }
    *started = sensor;
    return NSVM_OK;
}

size_t nsvm_ample_arena(const nsvm_sensor *sensor, const nsvm_picture *picture) {
    const nsvm_plan *plan = sensor->plan;
    size_t most = NSVM_VIEW_ARENA;
    for (int i = plan->whole_model < 0 ? 0 : -1; i < plan->zone_count; i++) {
        size_t size =
            nsvm_arena_size(&sensor->models[i < 0 ? plan->whole_model : plan->zones[i].model],
                            picture, i < 0 ? NULL : &plan->zones[i].zone, NULL);
        most = size > most ? size : most;
    }
    /* What the view turns is warped, at 3 bytes a pixel. */
    return plan->placed ? 2 * most + 4 * (size_t)picture->width * (size_t)picture->height : most;
}

static void note_digit(nsvm_sensor *sensor, int zone, const nsvm_model *model,
                       const nsvm_result *result) {
    for (int n = 0; n < sensor->plan->number_count; n++) {
        const nsvm_exported_number *number = &sensor->plan->numbers[n];
        for (int place = 0; place < number->rules.digits; place++)
            for (int c = 0; number->zones[place] == zone && c < nsvm_class_count(model); c++) {
                const char *name = nsvm_class_name(model, c);
                if (name[0] >= '0' && name[0] <= '9' && !name[1])
                    sensor->own->digits[n][place][name[0] - '0'] =
                        (result->label < 0 ? 0.3f : 1) * (float)result->probabilities[c];
            }
    }
}

static nsvm_status classify_zones(nsvm_sensor *sensor, const nsvm_picture *picture,
                                  nsvm_report report, void *context) {
    const nsvm_plan *plan = sensor->plan;
    const nsvm_result *result = NULL;
    const nsvm_model *last = NULL;
    for (int i = plan->whole_model < 0 ? 0 : -1; i < plan->zone_count; i++) {
        const nsvm_exported_zone *part = i < 0 ? NULL : &plan->zones[i];
        int index = part ? part->model : plan->whole_model, corners = part ? part->corner_count : 0;
        const nsvm_model *model = &sensor->models[index];
        int shown = sensor->view <= NSVM_VIEW_MOVED;
        if (shown && !(corners && model == last && nsvm_recount(result, part->corners, corners))) {
            nsvm_status status =
                nsvm_classify(model, picture, part ? &part->zone : NULL, &sensor->options,
                              sensor->arena, sensor->arena_size, &result);
            if (status)
                return status;
            if (corners)
                nsvm_recount(result, part->corners, corners);
            last = model;
        }
        shown = shown && !((const Frame *)result)->withheld;
        if (shown)
            note_digit(sensor, i, model, result);
        if (part)
            sensor->stays_ms[i] = shown && index == plan->tracked_model ? 0 : -1;
        for (int k = 0; shown && index == plan->tracked_model && k < result->object_count; k++)
            if (sensor->sighting_count < SIGHTINGS_EACH * plan->max_objects)
                sensor->sightings[sensor->sighting_count++] =
                    (nsvm_sighting){result->objects[k], i, 0};
        if (report)
            report(context, i, model, shown ? result : NULL);
    }
    return NSVM_OK;
}

/* The nearest of `centres` that is close enough to be the same, or -1. */
static int among(const nsvm_object *centres, int count, const nsvm_object *object) {
    int found = -1;
    float least = 0.015f * 0.015f;
    for (int i = 0; i < count; i++) {
        float x = centres[i].x - object->x, y = centres[i].y - object->y;
        if (x * x + y * y < least && centres[i].label == object->label)
            found = i, least = x * x + y * y;
    }
    return found;
}

static void track(nsvm_sensor *sensor, float aspect, int64_t time_ms) {
    const nsvm_plan *plan = sensor->plan;
    Own *own = sensor->own;
    nsvm_sighting *first = sensor->sightings, *end = first + sensor->sighting_count, *each;
    int count = 0;
    /* The whole picture, then the zones from the last. Meanwhile an id is a centre's number. */
    for (int turn = 0; turn <= plan->zone_count; turn++) {
        int zone = turn ? plan->zone_count - turn : -1, earlier = count;
        for (each = first; each < end; each++) {
            if (each->zone != zone)
                continue;
            int at = among(own->centres, earlier, &each->object);
            if (at < 0 && count < plan->max_objects)
                own->centres[at = count++] = each->object;
            each->id = (uint32_t)(at + 1);
        }
    }
    nsvm_track(own->tracker, own->centres, count, aspect, time_ms, own->ids);
    for (each = first; each < end; each++) {
        int at = (int)each->id - 1;
        if ((each->id = at < 0 ? 0 : own->ids[at]) && each->zone >= 0) {
            int64_t stay_ms = nsvm_stay_ms(own->tracker, at, each->zone + 1);
            if (stay_ms > sensor->stays_ms[each->zone])
                sensor->stays_ms[each->zone] = stay_ms;
        }
    }
    for (int i = 0; i < plan->line_count; i++) {
        nsvm_line line = plan->lines[i].line;
        nsvm_move_point(sensor->options.pose, line.from);
        nsvm_move_point(sensor->options.pose, line.to);
        nsvm_cross(own->tracker, i, &line, sensor->totals + i * sensor->class_count,
                   sensor->class_count);
    }
}

nsvm_status nsvm_sense(nsvm_sensor *sensor, const nsvm_picture *picture, int64_t time_ms,
                       nsvm_report report, void *context) {
    const nsvm_plan *plan = sensor->plan;
    Own *own = sensor->own;
    sensor->sighting_count = 0;
    memset(own->digits, 0, plan->number_count * sizeof *own->digits);
    nsvm_status status = nsvm_watch_view(sensor, picture, time_ms);
    if (status || (status = classify_zones(sensor, picture, report, context)))
        return status;
    if (own->tracker && time_ms != NSVM_NO_TIME)
        track(sensor, (float)picture->width / (float)picture->height, time_ms);
    for (int i = 0; i < plan->number_count; i++)
        nsvm_read_number(&sensor->numbers[i], &plan->numbers[i].rules,
                         (const float (*)[10])own->digits[i], time_ms);
    return NSVM_OK;
}

const char *nsvm_number_text(const nsvm_sensor *sensor, int index, char text[NSVM_NUMBER_TEXT]) {
    int decimals = sensor->plan->numbers[index].decimals;
    int64_t rest = sensor->numbers[index].value;
    char *at = text + NSVM_NUMBER_TEXT - 1;
    *at = 0;
    for (int zeros = rest ? -decimals : 0; zeros > 0; zeros--)
        *--at = '0';
    for (int place = 0; rest || place <= max_int(decimals, 0); place++, rest /= 10) {
        if (place && place == decimals)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    return sensor->numbers[index].known ? at : NULL;
}
