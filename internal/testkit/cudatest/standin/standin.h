// A stand-in for the CUDA driver and NCCL. Device memory faults when the host
// touches it, each stream is a thread, and it refuses the misuse that the real
// libraries refuse. With VENDOR_HEADERS, every type, constant and prototype
// comes from NVIDIA's headers, so a difference fails to compile or fails a test.
#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>

#ifdef VENDOR_HEADERS
#include <cuda.h>
#include <nccl.h>
#undef cuEventElapsedTime
__typeof__(cuEventElapsedTime_v2) cuEventElapsedTime;
#else
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream, *cudaStream_t;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct ncclComm *ncclComm_t;
typedef struct { char internal[128]; } ncclUniqueId;
typedef enum {
	CUDA_SUCCESS = 0,
	CUDA_ERROR_INVALID_VALUE = 1,
	CUDA_ERROR_OUT_OF_MEMORY = 2,
	CUDA_ERROR_NOT_INITIALIZED = 3,
	CUDA_ERROR_NO_DEVICE = 100,
	CUDA_ERROR_INVALID_DEVICE = 101,
	CUDA_ERROR_INVALID_CONTEXT = 201,
	CUDA_ERROR_INVALID_PTX = 218,
	CUDA_ERROR_INVALID_HANDLE = 400,
	CUDA_ERROR_NOT_FOUND = 500,
	CUDA_ERROR_NOT_READY = 600,
	CUDA_ERROR_ILLEGAL_ADDRESS = 700,
} CUresult;
typedef enum {
	CU_POINTER_ATTRIBUTE_CONTEXT = 1,
	CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
	CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
} CUpointer_attribute;
enum { CU_MEMORYTYPE_DEVICE = 2, CU_STREAM_NON_BLOCKING = 1, CU_EVENT_DEFAULT = 0 };
typedef enum {
	ncclSuccess = 0,
	ncclUnhandledCudaError = 1,
	ncclSystemError = 2,
	ncclInternalError = 3,
	ncclInvalidArgument = 4,
	ncclInvalidUsage = 5,
	ncclInProgress = 7,
} ncclResult_t;
typedef enum { ncclUint8 = 1 } ncclDataType_t;
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device);
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device);
CUresult cuCtxPushCurrent_v2(CUcontext context);
CUresult cuCtxPopCurrent_v2(CUcontext *context);
#endif

// enter logs a call, and returns the failure that a test has set for it, or 0.
int enter(const char *name);
#define ENTER() do { int ordered = enter(__func__); if (ordered) return ordered; } while (0)
#define ENTER_CONTEXT() do { ENTER(); if (!current()) return CUDA_ERROR_INVALID_CONTEXT; } while (0)

int standin_initialized(void);
CUcontext current(void);
int ordinal_of(CUcontext context);
void count_object(int change);
void nap(void);

// backing is the host memory behind a range of device addresses, or NULL.
void *backing(CUdeviceptr address, size_t bytes);

// enqueue has a stream run work(argument), then free the argument. It fails if
// the stream is not of the current context.
CUresult enqueue(CUstream stream, CUresult (*work)(void *), void *argument);
// drain waits for every stream of a context.
void drain(CUcontext context);
