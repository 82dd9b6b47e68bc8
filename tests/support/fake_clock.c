/* Synthetic: the file $SYNTHETIC_CLOCK holds seconds to add to the date, and seconds spent suspended.
   $SYNTHETIC_DRIFT is how much faster the monotonic clock runs than the raw one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    static int (*real)(clockid_t, struct timespec *);
    if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
    int status = real(clock, now);
    const char *drift = getenv("SYNTHETIC_DRIFT");
    if (drift && clock == CLOCK_MONOTONIC_RAW) {
        real(CLOCK_MONOTONIC, now);
        long long raw = (now->tv_sec * 1e9L + now->tv_nsec) / (1 + atof(drift));
        now->tv_sec = raw / 1000000000, now->tv_nsec = raw % 1000000000;
    }
    const char *path = getenv("SYNTHETIC_CLOCK");
    FILE *file = path && (clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME) ? fopen(path, "r") : NULL;
    if (file) {
        long date = 0, suspended = 0;
        if (fscanf(file, "%ld %ld", &date, &suspended) == 2) now->tv_sec += clock == CLOCK_REALTIME ? date : suspended;
        fclose(file);
    }
    return status;
}
