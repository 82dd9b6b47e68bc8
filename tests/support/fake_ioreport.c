// A synthetic libIOReport.dylib, with the little of Core Foundation that its callers need. A string is a C
// string and a sample is its time. The GPU draws 5 W, and spends its working time 1:3 in two states.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct channel { const char *name, *unit; int64_t value; };
static struct channel channels[] = {{"CPU Energy", "mJ", 999}, {"GPU Energy", "nJ ", 0}, {"GPUPH", 0, 0}};
static const char *states[] = {"OFF", "P1", "P2", "P3"};
static const int64_t residencies[] = {6000, 1000, 3000, 0};

void *CFStringCreateWithCString(void *allocator, const char *text, uint32_t encoding) { return strdup(text); }
_Bool CFStringGetCString(const char *text, char *out, long size, uint32_t encoding) { return strncpy(out, text, size); }
void *CFDictionaryGetValue(void *sample, const char *key) { return strcmp(key, "IOReportChannels") ? 0 : channels; }
long CFArrayGetCount(void *array) { return array ? 3 : 0; }
void *CFArrayGetValueAtIndex(struct channel *array, long index) { return array + index; }
void CFRelease(void *object) { free(object); }

void *IOReportCopyChannelsInGroup(char *group, char *subgroup, uint64_t a, uint64_t b, uint64_t c) {
    if (getenv("FAKE_IOREPORT_CRASHES")) abort();
    return group;
}
void IOReportMergeChannels(void *into, void *from, void *unused) {}
void *IOReportCreateSubscription(void *a, void *wanted, void **got, uint64_t b, void *c) { return *got = wanted; }
void *IOReportCreateSamples(void *subscription, void *subscribed, void *unused) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t *sample = malloc(sizeof *sample);
    *sample = now.tv_sec * 1000000000LL + now.tv_nsec;
    return sample;
}
void *IOReportCreateSamplesDelta(int64_t *earlier, int64_t *later, void *unused) {
    // Batched, it publishes energy only at every third sample.
    static int64_t calls, unpublished;
    unpublished += 5 * (*later - *earlier);
    channels[1].value = getenv("FAKE_IOREPORT_BATCHES") && ++calls % 3 ? 0 : unpublished;
    unpublished -= channels[1].value;
    return malloc(1);
}
const char *IOReportChannelGetChannelName(struct channel *channel) { return channel->name; }
const char *IOReportChannelGetUnitLabel(struct channel *channel) { return channel->unit; }
int64_t IOReportSimpleGetIntegerValue(struct channel *channel, int32_t index) { return channel->value; }
int32_t IOReportStateGetCount(void *channel) { return 4; }
const char *IOReportStateGetNameForIndex(void *channel, int32_t index) { return states[index]; }
int64_t IOReportStateGetResidency(void *channel, int32_t index) { return residencies[index]; }
