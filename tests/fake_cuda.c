/* A libcuda.so for tests. Its device memory is the host's, and it runs no kernel.
 *
 * FAKE_CUDA says how it behaves:
 *   idle      every call succeeds, so it is a GPU that computes nothing
 *   empty     the driver has no device
 *   crash     the process aborts as the driver starts
 *   hang      the driver never starts
 *   fail=N    every call that waits for the device fails once N kernels have been launched
 * FAKE_CUDA_PTX names a folder that receives each module. FAKE_CUDA_LOG names a file that gains a byte for
 * each launch. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, NO_DEVICE = 100, LAUNCH_FAILED = 719 };
static long launched;
static char the_handle;

static int acts(const char *behaviour) {
    const char *chosen = getenv("FAKE_CUDA");
    return chosen && strncmp(chosen, behaviour, strlen(behaviour)) == 0;
}

static int health(void) {
    return acts("fail=") && launched >= atol(getenv("FAKE_CUDA") + 5) ? LAUNCH_FAILED : SUCCESS;
}

#define GIVES(function, type, value) \
    int function(type *answer) { *answer = (value); return SUCCESS; }
#define COPIES(function) \
    int function(void *to, const void *from, size_t bytes) { memmove(to, from, bytes); return health(); }
#define ALLOCATES(function) \
    int function(void **block, size_t bytes) { *block = calloc(bytes + 4096, 1); return SUCCESS; }
#define FREES(function) \
    int function(void *block) { free(block); return health(); }
#define WAITS(function) \
    int function(void) { return health(); }

int cuInit(void) {
    if (acts("crash")) abort();
    while (acts("hang")) sleep(1);
    return acts("empty") ? NO_DEVICE : SUCCESS;
}

int cuGetErrorString(int status, const char **words) {
    *words = status == NO_DEVICE ? "no CUDA-capable device is detected" : "unspecified launch failure";
    return SUCCESS;
}

int cuGetErrorName(int status, const char **name) {
    *name = status == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_LAUNCH_FAILED";
    return SUCCESS;
}

int cuDeviceGetName(char *name, int room) {
    snprintf(name, room, "a fake GPU");
    return SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute) {
    switch (attribute) {
    case 2: *value = 1024; break;    /* Threads in a block. */
    case 16: *value = 84; break;     /* Multiprocessors. */
    case 75: *value = 8; break;      /* Compute capability 8.6. */
    case 76: *value = 6; break;
    case 97: *value = 99 << 10; break; /* Shared memory. */
    case 106: *value = 16; break;    /* Blocks in a multiprocessor. */
    default: *value = 1;
    }
    return SUCCESS;
}

int cuMemGetInfo_v2(size_t *unused, size_t *all) {
    *unused = *all = (size_t)4 << 30;
    return health();
}

int cuMemsetD8_v2(void *block, unsigned char value, size_t count) {
    memset(block, value, count);
    return health();
}

int cuMemsetD32_v2(uint32_t *block, uint32_t value, size_t count) {
    for (size_t index = 0; index < count; index++) block[index] = value;
    return health();
}

int cuPointerGetAttribute(void) { return INVALID_VALUE; /* As for any pointer of the host's. */ }

int cuModuleLoadDataEx(void **module, const char *ptx) {
    static int modules;
    if (getenv("FAKE_CUDA_PTX")) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d-%d.ptx", getenv("FAKE_CUDA_PTX"), (int)getpid(), modules++);
        FILE *file = fopen(path, "w");
        fputs(ptx, file);
        fclose(file);
    }
    *module = &the_handle;
    return health();
}

int cuLaunchKernel(void) {
    if (getenv("FAKE_CUDA_LOG")) {
        FILE *log = fopen(getenv("FAKE_CUDA_LOG"), "a");
        fputc('.', log);
        fclose(log);
    }
    launched++;
    return health();
}

GIVES(cuDriverGetVersion, int, 12080)
GIVES(cuDeviceGetCount, int, 1)
GIVES(cuDeviceGet, int, 0)
GIVES(cuDeviceGetDefaultMemPool, void *, &the_handle)
GIVES(cuDevicePrimaryCtxRetain, void *, &the_handle)
GIVES(cuCtxGetCurrent, void *, &the_handle)
GIVES(cuModuleGetFunction, void *, &the_handle)
COPIES(cuMemcpyHtoD_v2) COPIES(cuMemcpyHtoDAsync_v2) COPIES(cuMemcpyDtoD_v2)
COPIES(cuMemcpyDtoH_v2) COPIES(cuMemcpyDtoHAsync_v2)
ALLOCATES(cuMemAlloc_v2) ALLOCATES(cuMemAllocAsync) ALLOCATES(cuMemAllocManaged)
FREES(cuMemFree_v2) FREES(cuMemFreeAsync)
WAITS(cuStreamSynchronize) WAITS(cuEventSynchronize)

/* Taichi looks these up as it starts. */
#define SUCCEEDS(function) int function(void) { return SUCCESS; }
SUCCEEDS(cuCtxCreate_v2) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuCtxSetLimit) SUCCEEDS(cuStreamCreate)
SUCCEEDS(cuEventCreate) SUCCEEDS(cuEventDestroy) SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventElapsedTime)
SUCCEEDS(cuFuncGetAttribute) SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuMemAdvise) SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuOccupancyMaxActiveBlocksPerMultiprocessor) SUCCEEDS(cuSurfObjectCreate)
SUCCEEDS(cuImportExternalMemory) SUCCEEDS(cuExternalMemoryGetMappedBuffer) SUCCEEDS(cuMipmappedArrayGetLevel)
SUCCEEDS(cuExternalMemoryGetMappedMipmappedArray) SUCCEEDS(cuImportExternalSemaphore)
SUCCEEDS(cuSignalExternalSemaphoresAsync) SUCCEEDS(cuWaitExternalSemaphoresAsync)
