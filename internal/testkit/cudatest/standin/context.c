// Devices, contexts, and the controls that tests use.
#include "standin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { DEVICES = 32, DEPTH = 8, TRACE = 1 << 14 };
enum { STALL = -1 }; // set in place of a failure code: the call waits until another code is set

struct CUctx_st {
	atomic_int retained;
	char trace[TRACE], failing[64];
	int failure;
};

// The last entry takes the calls that are made without a context.
static struct CUctx_st contexts[DEVICES + 1];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int initialized, objects;
static __thread CUcontext stack[DEPTH];
static __thread int depth;

CUcontext current(void) { return depth ? stack[depth - 1] : NULL; }
int ordinal_of(CUcontext context) { return context - contexts; }
void count_object(int change) { objects += change; }
void nap(void) { usleep(50); }

static CUcontext controls(int ordinal) { return &contexts[ordinal < 0 ? DEVICES : ordinal]; }

int enter(const char *name) {
	CUcontext c = depth ? current() : controls(-1);
	int failure = 0;
	pthread_mutex_lock(&lock);
	size_t used = strlen(c->trace);
	snprintf(c->trace + used, TRACE - used, "%s ", name);
	while (c->failure == STALL && !strcmp(name, c->failing)) {
		pthread_mutex_unlock(&lock);
		nap();
		pthread_mutex_lock(&lock);
	}
	if (!strcmp(name, c->failing)) {
		failure = c->failure;
		c->failing[0] = 0;
	}
	pthread_mutex_unlock(&lock);
	return failure;
}

void standin_fail(int ordinal, const char *name, int failure) {
	pthread_mutex_lock(&lock);
	snprintf(controls(ordinal)->failing, sizeof contexts->failing, "%s", name);
	controls(ordinal)->failure = failure;
	pthread_mutex_unlock(&lock);
}

void standin_take_trace(int ordinal, char *out, size_t room) {
	pthread_mutex_lock(&lock);
	snprintf(out, room, "%s", controls(ordinal)->trace);
	controls(ordinal)->trace[0] = 0;
	pthread_mutex_unlock(&lock);
}

int standin_objects(void) { return objects; }
int standin_initialized(void) { return initialized; }

CUresult cuInit(unsigned flags) {
	ENTER();
	if (flags) return CUDA_ERROR_INVALID_VALUE;
	initialized = 1;
	return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
	switch (error) {
	case CUDA_ERROR_OUT_OF_MEMORY: *text = "out of memory"; break;
	case CUDA_ERROR_NO_DEVICE: *text = "no CUDA-capable device is detected"; break;
	case CUDA_ERROR_ILLEGAL_ADDRESS: *text = "an illegal memory access was encountered"; break;
	default: *text = "the stand-in refused the call";
	}
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
	ENTER();
	*count = DEVICES;
	return initialized ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
	ENTER();
	if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
	*device = ordinal;
	return ordinal >= 0 && ordinal < DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
	ENTER();
	*context = &contexts[device];
	contexts[device].retained++;
	count_object(1);
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
	ENTER();
	if (contexts[device].retained <= 0) return CUDA_ERROR_INVALID_CONTEXT;
	contexts[device].retained--;
	count_object(-1);
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
	if (!context || context->retained <= 0 || depth == DEPTH) return CUDA_ERROR_INVALID_CONTEXT;
	stack[depth++] = context;
	return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
	if (!depth) return CUDA_ERROR_INVALID_CONTEXT;
	*context = stack[--depth];
	return CUDA_SUCCESS;
}
