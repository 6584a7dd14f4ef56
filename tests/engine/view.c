/* Learns the first of some raw frames and follows the others, printing all that it finds. Then it
 * does so again with damaged references. Arguments: file, width, height, format, frame size. */
#include "nsvm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    if (count != 6)
        return 1;
    FILE *file = fopen(arguments[1], "rb");
    int width = atoi(arguments[2]), height = atoi(arguments[3]), size = atoi(arguments[5]);
    uint8_t *pixels = malloc(size), *arena = malloc(NSVM_VIEW_ARENA);
    nsvm_picture picture = {(nsvm_format)atoi(arguments[4]), width, height, {pixels}, {0}};
    static nsvm_reference reference, recent, damaged;
    static nsvm_follower follower;
    for (uint32_t n = 0; fread(pixels, size, 1, file); n++) {
        nsvm_moment moment = {n * 31000, 1};
        nsvm_zone zone = {{{0.1f, 0.1f}, {0.9f, 0.2f}, {0.8f, 0.9f}, {0.2f, 0.8f}}};
        if ((!n && nsvm_learn(&reference, &picture, NULL, 1, arena, NSVM_VIEW_ARENA)) ||
            nsvm_follow(&follower, &reference, &recent, &picture, &moment, arena, NSVM_VIEW_ARENA))
            return 1;
        int shown = nsvm_move_zone(&follower.pose, &zone);
        printf("%d %d %d %a %a\n", follower.view, follower.match, shown, zone.corners[0][0],
               zone.corners[2][1]);
    }
    for (uint32_t n = 0, random = 1; n < 60; n++) {
        damaged = reference;
        for (int i = 0; i < 4; i++) {
            int32_t value;
            random = random * 1664525 + 1013904223;
            memcpy(&value, damaged.opaque + 4 * (random >> 8) % 40, 4);
            value = value / 2 + (int32_t)(random >> 13) - (n % 2 << 18);
            memcpy(damaged.opaque + 4 * (random >> 8) % 40, &value, 4);
        }
        memset(damaged.opaque + 48, n % 3 ? 127 : 128, n * 200);
        nsvm_follow(&follower, &damaged, &recent, &picture, NULL, arena, NSVM_VIEW_ARENA);
        nsvm_learn(&damaged, &picture, &follower.pose, 2, arena, NSVM_VIEW_ARENA);
    }
    free(pixels), free(arena);
    return fclose(file);
}
