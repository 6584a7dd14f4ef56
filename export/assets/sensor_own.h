/* What a sensor keeps to itself. */
#ifndef NSVM_SENSOR_OWN_H
#define NSVM_SENSOR_OWN_H

#include "frame.h"
#include "nsvm_sensor.h"

/* The wait for frames that stay the same, whose mean is in `recent`. */
typedef struct {
    nsvm_follower follower;
    uint32_t wait_ms, since_ms, looked_ms;
    int looks, restarts, settled;
} Settling;

typedef float Digits[NSVM_MAX_DIGITS][10];

typedef struct nsvm_sensor_own {
    nsvm_follower follower;
    const nsvm_reference *exported; /* or NULL */
    nsvm_reference *recent;
    Settling *settling;
    int on_trial; /* the sensor made the reference itself, at `made_ms` */
    uint32_t made_ms;
    Digits *digits; /* by number */
    nsvm_tracker *tracker;
    nsvm_object *centres; /* the sightings, each object once */
    uint32_t *ids;
} Own;

/* Sets `view`, and the pose in the options. */
nsvm_status nsvm_watch_view(nsvm_sensor *sensor, const nsvm_picture *picture, int64_t time_ms);

#endif
