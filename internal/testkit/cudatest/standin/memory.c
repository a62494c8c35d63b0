// Device memory: addresses that fault, with the bytes kept elsewhere.
#include "standin.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const size_t capacity = (size_t)1 << 32;

struct allocation {
	struct allocation *next;
	CUcontext context;
	CUdeviceptr address;
	size_t bytes;
	int pooled;
	char *data;
};

static struct allocation *allocations;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// find copies out the allocation that holds an address, or gives zeros.
static struct allocation find(CUdeviceptr address) {
	struct allocation found = {0};
	pthread_mutex_lock(&lock);
	for (struct allocation *a = allocations; a; a = a->next)
		if (address - a->address < a->bytes) found = *a;
	pthread_mutex_unlock(&lock);
	return found;
}

void *backing(CUdeviceptr address, size_t bytes) {
	struct allocation a = find(address);
	return a.data && bytes <= a.address + a.bytes - address ? a.data + (address - a.address) : NULL;
}

static CUresult allocate(CUdeviceptr *address, size_t bytes, int pooled) {
	if (!bytes) return CUDA_ERROR_INVALID_VALUE;
	if (bytes > capacity) return CUDA_ERROR_OUT_OF_MEMORY;
	void *range = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (range == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
	*address = (CUdeviceptr)range;
	struct allocation *a = malloc(sizeof *a);
	char *data = memset(malloc(bytes), 0xa5, bytes);
	pthread_mutex_lock(&lock);
	*a = (struct allocation){allocations, current(), *address, bytes, pooled, data};
	allocations = a;
	pthread_mutex_unlock(&lock);
	count_object(1);
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
	ENTER_CONTEXT();
	return allocate(address, bytes, 0);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
	ENTER_CONTEXT();
	return allocate(address, bytes, 1);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
	ENTER_CONTEXT();
	drain(current());
	pthread_mutex_lock(&lock);
	struct allocation **link = &allocations;
	while (*link && (*link)->address != address) link = &(*link)->next;
	struct allocation *a = *link;
	if (a) *link = a->next;
	pthread_mutex_unlock(&lock);
	if (!a) return CUDA_ERROR_INVALID_VALUE;
	munmap((void *)address, a->bytes);
	free(a->data);
	free(a);
	count_object(-1);
	return CUDA_SUCCESS;
}

struct copy { void *dst; const void *src; size_t bytes; };

static CUresult run_copy(void *argument) {
	struct copy *c = argument;
	memcpy(c->dst, c->src, c->bytes);
	return CUDA_SUCCESS;
}

static CUresult queue_copy(struct copy c, CUstream stream) {
	if (!c.dst || !c.src) return CUDA_ERROR_INVALID_VALUE;
	return enqueue(stream, run_copy, memcpy(malloc(sizeof c), &c, sizeof c));
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dst, const void *src, size_t bytes, CUstream stream) {
	ENTER_CONTEXT();
	return queue_copy((struct copy){backing(dst, bytes), src, bytes}, stream);
}

CUresult cuMemcpyDtoHAsync_v2(void *dst, CUdeviceptr src, size_t bytes, CUstream stream) {
	ENTER_CONTEXT();
	return queue_copy((struct copy){dst, backing(src, bytes), bytes}, stream);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **results, CUdeviceptr address) {
	if (!standin_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
	struct allocation a = find(address);
	for (unsigned i = 0; i < count; i++) {
		switch (attributes[i]) {
		case CU_POINTER_ATTRIBUTE_CONTEXT: *(CUcontext *)results[i] = a.pooled ? NULL : a.context; break;
		case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)results[i] = a.data ? CU_MEMORYTYPE_DEVICE : 0; break;
		case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)results[i] = a.data ? ordinal_of(a.context) : -2; break;
		default: return CUDA_ERROR_INVALID_VALUE;
		}
	}
	return CUDA_SUCCESS;
}
