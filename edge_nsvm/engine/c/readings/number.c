/* A number's next value is the likeliest one, by Bayes's rule, and only if it is nearly certain.
 *
 * The likelihood of a value is the product of its digits' evidence. Evidence adds up over frames,
 * but to no more than twice one frame's, since a still meter repeats its misreadings. The prior
 * gives the last value most of the weight, and a step of k a share that falls as 1 / k². The chance
 * that it moves at all, and the usual step, are learned from the meter.
 *
 * That alone would hold on to a wrong value for ever. So the digits are also read with no prior,
 * and such a rival takes over once it has lasted as long as the value had been borne out. */
#include "base.h"
#include "nsvm_readings.h"

#define CERTAIN 0.99f
#define LEGIBLE 0.9f /* for a digit in a lone photo, which cannot add up its evidence */
/* The chances that a digit is misread with full confidence: in one frame, and in frame after frame,
 * and that no value within the rules explains the digits. */
#define SLIP 2e-4f
#define FLOOR 1e-4f
#define UNEXPLAINED 1e-7f
#define USUAL_STEPS 6
#define MOST_WAIT_FRAMES 4
enum { FIRST_FRAMES = 3, LEAST_RIVAL_FRAMES = 5, MOST_RIVAL_FRAMES = 30, MOST_NODES = 2000 };

typedef struct {
    const nsvm_number *number;
    const nsvm_number_rules *rules;
    float weights[NSVM_MAX_DIGITS][10]; /* the best of each digit's is 1 */
    int64_t modulus, reach, best;
    float moves, scale, anywhere, best_weight, best_likelihood, total;
    int nodes, is_open;
} Search;

static int64_t modulus_of(int digits) { return digits ? 10 * modulus_of(digits - 1) : 1; }

static int best_of(const float *row) {
    int best = 0;
    for (int d = 1; d < 10; d++)
        best = row[d] > row[best] ? d : best;
    return best;
}

static float sum_of(const float *row) {
    float sum = 0;
    for (int d = 0; d < 10; d++)
        sum += row[d];
    return sum;
}

static void split(int64_t value, int count, int *digits) {
    for (int p = count - 1; p >= 0; p--, value /= 10)
        digits[p] = (int)(value % 10);
}

/* The least step from `from` to a value in [low, low + count). */
static int64_t step_to(const Search *search, int64_t from, int64_t low, int64_t count) {
    if (from < low)
        return low - from;
    if (from < low + count)
        return 0;
    return search->rules->increasing ? low + search->modulus - from : from - (low + count - 1);
}

static float prior(const Search *search, int64_t step) {
    if (!step)
        return 1 - search->moves;
    if (step > search->reach)
        return 0;
    float k = (float)step, scale = search->scale;
    return search->moves * (scale / ((k + scale - 1) * (k + scale)) + search->anywhere);
}

/* Sums the posterior over the values that start with `low`, less those too unlikely to matter. */
static void visit(Search *search, int position, int64_t low, int64_t count, float likelihood) {
    int64_t step = step_to(search, search->number->value, low, count);
    float weight = likelihood * (!step && count > 1 ? 1 : prior(search, step));
    if (weight <= 1e-4f * (search->best_weight + UNEXPLAINED * 1e-4f) ||
        ++search->nodes > MOST_NODES)
        return;
    if (count == 1) {
        search->total += weight;
        if (weight > search->best_weight)
            search->best_weight = weight, search->best = low, search->best_likelihood = likelihood;
        return;
    }
    const float *weights = search->weights[position];
    count /= 10;
    for (int i = 0, d = best_of(weights); i < 10; i++, d = d == 9 ? 0 : d + 1)
        if (likelihood * weights[d] > 1e-4f * search->best_weight)
            visit(search, position + 1, low + d * count, count, likelihood * weights[d]);
}

/* Adds a frame to a digit's evidence, which starts again where the two do not fit together. A model
 * taught from a few crops is right far more often than it claims, so its odds are squared. */
static void weigh(float *evidence, const float *probabilities, int follows) {
    float now[10], rest = 1 - sum_of(probabilities), fit = 0;
    for (int d = 0; d < 10; d++) {
        now[d] = probabilities[d] + (rest > 0 ? rest / 25 : 0);
        now[d] *= now[d];
    }
    float share = 1 / sum_of(now);
    for (int d = 0; d < 10; d++) {
        now[d] = now[d] * share + SLIP;
        fit += now[d] * evidence[d];
    }
    follows = follows && fit > 0.25f && rest < 0.5f;
    for (int d = 0; d < 10; d++)
        evidence[d] = now[d] * (follows ? sqrtf(evidence[d]) : 1);
    share = 1 / sum_of(evidence);
    for (int d = 0; d < 10; d++)
        evidence[d] *= share;
}

static void prepare(Search *search, int64_t time_ms) {
    const nsvm_number *number = search->number;
    const nsvm_number_rules *rules = search->rules;
    int last[NSVM_MAX_DIGITS];
    split(number->value, rules->digits, last);
    for (int p = rules->digits - 1, after = -1; p >= 0; p--) {
        const float *evidence = number->evidence[p];
        float *weights = search->weights[p];
        int best = best_of(evidence), next = (last[p] + 1) % 10;
        for (int d = 0; d < 10; d++)
            weights[d] =
                evidence[d] / evidence[best] + (p + 1 < rules->digits ? FLOOR : FLOOR / 100);
        if (number->excused[p])
            weights[best] = FLOOR, weights[last[p]] = 1;
        /* A wheel turns while all after it go from 9 to 0, and may look early or late. */
        if (rules->increasing && after == 9 && (best == last[p] || best == next))
            weights[last[p]] = weights[next] = 1;
        if (rules->increasing && after == 0 && best == (last[p] + 9) % 10)
            weights[last[p]] = 1;
        after = after < 0 || after == last[p] ? last[p] : 5;
    }
    float frames = (float)number->unseen_frames + 1, expected = (number->pace + 0.05f) * frames;
    float odds = expected / (1 - number->pace);
    search->moves = odds / (1 + odds);
    search->scale = (1 + number->step) * (expected > 1 ? expected : 1);
    search->reach = rules->increasing ? search->modulus / 2 : search->modulus;
    if (rules->max_rate > 0 && time_ms != NSVM_NO_TIME && !number->unclocked) {
        /* A display may hold its value for a while, and then make up for it. */
        int64_t held_ms = number->agreed_ms - number->changed_ms;
        int64_t span_ms = time_ms - number->agreed_ms + (held_ms < 60000 ? held_ms : 60000);
        float reach = rules->max_rate * (float)span_ms / 60000 + 1;
        if (reach < 4e9f && reach < (float)search->reach) /* A cast to 64 bits needs doubles. */
            search->reach = (uint32_t)reach;
    }
    /* After a gap, or with no rules at all, any value within reach may come. */
    int is_free = !rules->increasing && !(rules->max_rate > 0);
    search->is_open = is_free || number->unclocked || number->blind_frames >= LEAST_RIVAL_FRAMES;
    search->anywhere = (is_free ? 0.5f : search->is_open ? 0.01f : 0) / (float)search->reach;
}

static int accept(nsvm_number *number, int64_t value, int64_t time_ms) {
    int is_new = !number->known || value != number->value;
    if (is_new || number->unclocked)
        number->changed_ms = time_ms;
    number->value = number->pending = value, number->known = 1, number->agreed_ms = time_ms;
    number->unseen_frames = number->blind_frames = number->unclocked = 0;
    return is_new;
}

/* Whether the plain reading has lasted long enough to take the place of the value. */
static int rival_wins(nsvm_number *number, const Search *search, int64_t plain, int64_t time_ms) {
    int64_t step = step_to(search, number->rival, plain, 1);
    float frames = (float)number->rival_gap + 1;
    if (!number->rival_frames || (float)step > 20 * (1 + number->step) * frames)
        number->rival_frames = 0, number->rival_ms = time_ms;
    number->rival = plain, number->rival_gap = 0;
    number->rival_frames = min_int(number->rival_frames + 1, MOST_RIVAL_FRAMES);
    if (!number->known)
        return time_ms == NSVM_NO_TIME || number->rival_frames >= FIRST_FRAMES;
    if (search->is_open && step_to(search, number->value, plain, 1) <= search->reach)
        return number->rival_frames >= LEAST_RIVAL_FRAMES;
    return number->rival_frames >=
               clamp_int(number->trusted_frames, LEAST_RIVAL_FRAMES, MOST_RIVAL_FRAMES) &&
           (time_ms == NSVM_NO_TIME || time_ms - number->rival_ms >= number->trusted_ms);
}

/* Whether the search found a value that can be published. A digit can be misread for a frame, and
 * a display's digits change one by one, so an unusual step must be seen twice. */
static int is_certain(const Search *search, int64_t time_ms) {
    const nsvm_number *number = search->number;
    if (search->nodes > MOST_NODES || !(search->best_weight > CERTAIN * search->total))
        return 0;
    if (search->best == number->value || time_ms == NSVM_NO_TIME)
        return 1;
    /* A rise is hard to take back, so the larger and the rarer it is, the longer it waits. */
    float rise = (float)step_to(search, number->value, search->best, 1) / (1 + number->step);
    if (search->rules->increasing && number->unseen_frames < MOST_WAIT_FRAMES &&
        (float)number->unseen_frames < rise - MOST_WAIT_FRAMES * number->pace)
        return 0;
    int is_steady = search->rules->increasing || number->pace > 0.5f;
    float step = (float)step_to(search, number->pending, search->best, 1);
    return step <= (is_steady ? USUAL_STEPS * (1 + number->step) : 0);
}

/* `pace` is the chance of a change in a frame, and `step` the usual change less one. */
static void learn(nsvm_number *number, const Search *search, int certain) {
    if (search->best_weight > 0.5f * search->total) {
        number->pace += 0.1f * ((search->best != number->pending ? 0.95f : 0) - number->pace);
        number->pending = search->best;
    }
    if (!certain || search->best == number->value)
        return;
    float step = (float)step_to(search, number->value, search->best, 1);
    float most = USUAL_STEPS * (1 + number->step);
    step /= 1 + (float)number->unseen_frames * number->pace;
    if (step > most) /* Nothing has borne it out yet. */
        step = most, number->trusted_frames = number->trusted_ms = 0;
    number->step += 0.2f * ((step < 1 ? 0 : step - 1) - number->step);
}

int nsvm_read_number(nsvm_number *number, const nsvm_number_rules *rules,
                     const float (*probabilities)[10], int64_t time_ms) {
    if (rules->digits < 1 || rules->digits > NSVM_MAX_DIGITS)
        return 0;
    Search search = {.number = number, .rules = rules, .modulus = modulus_of(rules->digits)};
    int64_t plain = 0, passed_ms = time_ms - number->time_ms;
    float legibility = 1;
    int illegible = 0;
    for (int p = 0; p < rules->digits; p++) {
        weigh(number->evidence[p], probabilities[p], time_ms != NSVM_NO_TIME);
        int best = best_of(number->evidence[p]);
        float sure = number->evidence[p][best];
        if (number->excused[p] != best + 1 && sure > LEGIBLE)
            number->excused[p] = 0;
        plain = 10 * plain + best, illegible += sure < 0.2f;
        legibility = sure < legibility ? sure : legibility;
    }
    int is_late = passed_ms > 5 * number->period_ms + 2000 && number->period_ms > 0;
    if (is_late || illegible == rules->digits)
        number->blind_frames = is_late ? LEAST_RIVAL_FRAMES : min_int(number->blind_frames + 1, 99);
    number->unclocked |= passed_ms < 0;
    number->time_ms = time_ms, number->period_ms = passed_ms;

    if (number->known && illegible < rules->digits) {
        prepare(&search, time_ms);
        visit(&search, 0, 0, search.modulus, 1);
        search.total += search.best == plain ? 0 : UNEXPLAINED;
    }
    int certain = is_certain(&search, time_ms), is_new = 0;
    int borne_out = certain && search.best_likelihood > 0.01f;
    learn(number, &search, certain);
    if (borne_out || (certain && search.best != number->value))
        is_new = accept(number, search.best, time_ms);
    else
        number->unseen_frames = min_int(number->unseen_frames + !certain, 1 << 20);

    if (borne_out) {
        int64_t trusted_ms = number->trusted_ms + (passed_ms > 0 ? passed_ms : 0);
        number->trusted_ms = (int)(trusted_ms < NSVM_FULL_TRUST ? trusted_ms : NSVM_FULL_TRUST);
        number->trusted_frames = min_int(number->trusted_frames + 1, MOST_RIVAL_FRAMES);
        number->rival_frames = 0;
    } else if (legibility < (time_ms == NSVM_NO_TIME ? LEGIBLE : CERTAIN)) {
        number->rival_gap = min_int(number->rival_gap + 1, 1 << 20);
    } else if (rival_wins(number, &search, plain, time_ms)) {
        number->trusted_frames = number->trusted_ms = number->rival_frames = 0;
        memset(number->excused, 0, sizeof number->excused);
        if (number->known && step_to(&search, number->value, plain, 1) <= search.reach)
            number->step += number->step < 1e6f ? 1 + number->step : 0; /* It was too small. */
        is_new |= accept(number, plain, time_ms);
    }
    return is_new;
}

void nsvm_set_number(nsvm_number *number, const nsvm_number_rules *rules, int64_t value,
                     int trusted_ms) {
    if (rules->digits < 1 || rules->digits > NSVM_MAX_DIGITS || value < 0)
        return;
    int digits[NSVM_MAX_DIGITS];
    number->value = number->pending = value % modulus_of(rules->digits);
    split(number->value, rules->digits, digits);
    for (int p = 0; p < rules->digits; p++) {
        int best = best_of(number->evidence[p]);
        int misread = best != digits[p] && number->evidence[p][best] > 0.2f;
        number->excused[p] = (signed char)(misread ? best + 1 : 0);
    }
    number->known = number->unclocked = 1, number->rival_frames = 0;
    number->trusted_ms = clamp_int(trusted_ms, 0, NSVM_FULL_TRUST);
    number->trusted_frames = min_int(number->trusted_ms / 1000, MOST_RIVAL_FRAMES);
}
