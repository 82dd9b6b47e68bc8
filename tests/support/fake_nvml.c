// A synthetic libnvidia-ml.so.1. Each answer is the file $FAKE_NVML/<gpu>/<field>, read at every call, and a
// missing file is "not supported". A file of several lines gives the next one at each call.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };
typedef unsigned long long u64;

// Every call is noted in $FAKE_NVML.calls, because on a laptop each one would wake the GPU.
static int note(const char *call) {
    char path[512];
    snprintf(path, sizeof path, "%s.calls", getenv("FAKE_NVML"));
    FILE *file = fopen(path, "a");
    fprintf(file, "%s\n", call);
    fclose(file);
    return SUCCESS;
}

static int text(size_t gpu, const char *field, char *out, unsigned size) {
    static struct { char path[512]; int calls; } seen[256];
    char path[512];
    note(field);
    snprintf(path, sizeof path, "%s/%zu/%s", getenv("FAKE_NVML"), gpu - 1, field);
    FILE *file = fopen(path, "r");
    if (!file) return NOT_SUPPORTED;
    int slot = 0;
    while (seen[slot].calls && strcmp(seen[slot].path, path)) slot++;
    strcpy(seen[slot].path, path);
    out[0] = 0;
    for (int line = seen[slot].calls++; line >= 0 && fgets(out, size, file); line--) {}
    out[strcspn(out, "\n")] = 0;
    fclose(file);
    return SUCCESS;
}

static int wide(size_t gpu, const char *field, u64 *out) {
    char digits[32];
    int status = text(gpu, field, digits, sizeof digits);
    if (!status) *out = strtoull(digits, 0, 0);
    return status;
}

static int narrow(size_t gpu, const char *field, unsigned *out) {
    u64 value = 0;
    int status = wide(gpu, field, &value);
    *out = value;
    return status;
}

int nvmlInitWithFlags(unsigned flags) { return note("init"); }
int nvmlShutdown(void) { return note("shutdown"); }
const char *nvmlErrorString(int status) { return "synthetic error"; }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { return text(1, "driver", out, size); }
int nvmlDeviceGetCount_v2(unsigned *count) {
    char name[96];
    for (*count = 0; !text(*count + 1, "name", name, sizeof name); ++*count) {}
    return SUCCESS;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, size_t *gpu) { *gpu = index + 1; return SUCCESS; }
int nvmlDeviceGetName(size_t gpu, char *out, unsigned size) { return text(gpu, "name", out, size); }
int nvmlDeviceGetUUID(size_t gpu, char *out, unsigned size) { return text(gpu, "uuid", out, size); }
int nvmlDeviceGetCudaComputeCapability(size_t gpu, unsigned *major, unsigned *minor) {
    return narrow(gpu, "major", major) ?: narrow(gpu, "minor", minor);
}
int nvmlDeviceGetUtilizationRates(size_t gpu, unsigned *out) { return narrow(gpu, "utilization", out); }
int nvmlDeviceGetMemoryInfo(size_t gpu, u64 *out) {
    return wide(gpu, "memory_total", out) ?: wide(gpu, "memory_used", out + 2);
}
// Drivers since 510 can leave their own reserve out of what is used.
int nvmlDeviceGetMemoryInfo_v2(size_t gpu, u64 *out) {
    int status = wide(gpu, "memory_reserved", out + 2) ?: wide(gpu, "memory_total", out + 1) ?: wide(gpu, "memory_used", out + 4);
    out[4] -= out[2];
    return status;
}
int nvmlDeviceGetTemperatureV(size_t gpu, unsigned *out) { return narrow(gpu, "versioned_celsius", out + 2); }
int nvmlDeviceGetClockInfo(size_t gpu, int domain, unsigned *out) {
    return narrow(gpu, domain == 2 ? "memory_mhz" : "sm_mhz", out);
}
int nvmlDeviceGetNumGpuCores(size_t gpu, unsigned *out) { return narrow(gpu, "cuda_cores", out); }
int nvmlDeviceGetMaxClockInfo(size_t gpu, int domain, unsigned *out) { return narrow(gpu, "max_mhz", out); }
int nvmlDeviceGetTemperature(size_t gpu, int sensor, unsigned *out) { return narrow(gpu, "celsius", out); }
int nvmlDeviceGetPowerUsage(size_t gpu, unsigned *out) { return narrow(gpu, "average_mw", out); }
int nvmlDeviceGetEnforcedPowerLimit(size_t gpu, unsigned *out) { return narrow(gpu, "limit_mw", out); }
int nvmlDeviceGetPowerManagementLimitConstraints(size_t gpu, unsigned *low, unsigned *high) {
    *low = 0;
    return narrow(gpu, "max_limit_mw", high);
}
int nvmlDeviceGetTotalEnergyConsumption(size_t gpu, u64 *out) { return wide(gpu, "energy_mj", out); }
// As in drivers before 535, only the older name exists.
int nvmlDeviceGetCurrentClocksThrottleReasons(size_t gpu, u64 *out) { return wide(gpu, "throttle", out); }

// A list is one line of entries, such as "12:1048576 13:-1".
static int entries(size_t gpu, const char *field, unsigned *count, int has_room, long long (*pairs)[2]) {
    char line[1024];
    int status = text(gpu, field, line, sizeof line), used;
    if (status) return status;
    *count = 0;
    for (char *at = line; sscanf(at, "%lld:%lld%n", pairs[*count], pairs[*count] + 1, &used) == 2; at += used) ++*count;
    return *count && !has_room ? INSUFFICIENT_SIZE : SUCCESS;
}

struct process { unsigned pid; u64 memory; unsigned instances[2]; };
static int processes(size_t gpu, const char *field, unsigned *count, struct process *out) {
    long long pairs[64][2];
    int status = entries(gpu, field, count, out != 0, pairs);
    for (unsigned at = 0; !status && at < *count; at++) out[at] = (struct process){pairs[at][0], pairs[at][1]};
    return status;
}
int nvmlDeviceGetComputeRunningProcesses_v3(size_t gpu, unsigned *count, struct process *out) {
    return processes(gpu, "computing", count, out);
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(size_t gpu, unsigned *count, struct process *out) {
    return processes(gpu, "drawing", count, out);
}
struct use { unsigned pid; u64 time; unsigned sm, others[3]; };
int nvmlDeviceGetProcessUtilization(size_t gpu, struct use *out, unsigned *count, u64 since) {
    long long pairs[64][2];
    int status = entries(gpu, "process_percents", count, out != 0, pairs);
    for (unsigned at = 0; !status && at < *count; at++) out[at] = (struct use){pairs[at][0], since + at, pairs[at][1]};
    return status ?: *count ? SUCCESS : NOT_FOUND;
}

struct field { unsigned id, scope; long long timestamp, latency; int type, status; u64 value; };
int nvmlDeviceGetFieldValues(size_t gpu, int count, struct field *field) {
    field->status = field->id == 186 ? wide(gpu, "instant_mw", &field->value) : NOT_SUPPORTED;
    return SUCCESS;
}
