package cuda

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/skein-hpc/skein/internal/cuda/dl"
)

// From cuda.h.
const (
	errorNotReady = 600 // CUDA_ERROR_NOT_READY

	streamNonBlocking = 1 // CU_STREAM_NON_BLOCKING
	eventDefault      = 0 // CU_EVENT_DEFAULT

	attributeContext    = 1 // CU_POINTER_ATTRIBUTE_CONTEXT
	attributeMemoryType = 2 // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
	attributeOrdinal    = 9 // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
	memoryTypeDevice    = 2 // CU_MEMORYTYPE_DEVICE
)

// Driver is the CUDA driver, version 11.0 or later.
type Driver struct {
	initialize, errorString, deviceCount, device     function
	retain, release, push, pop                       function
	alloc, free, toDevice, toHost, attributes        function
	streamCreate, streamDestroy, streamQuery         function
	streamSynchronize, streamWait                    function
	eventCreate, eventDestroy, eventRecord           function
	eventQuery, eventElapsed                         function
	moduleLoad, moduleUnload, moduleFunction, launch function
}

// Load opens the driver and initialises it.
func Load() (*Driver, error) {
	d, err := bindDriver(false)
	if err != nil {
		return nil, fmt.Errorf("cannot load the CUDA driver (%s may name it): %w", DriverVariable, err)
	}
	if err := d.initialize.call(0); err != nil {
		return nil, err
	}
	return d, nil
}

// bindDriver binds the symbols that cuda.h's macros stand for. Where a name
// ends in _v2, the bare name is an older function, in some cases with 32-bit
// addresses.
func bindDriver(resident bool) (*Driver, error) {
	d := new(Driver)
	return d, bind(driverName(), resident, d.explain, []binding{
		{&d.initialize, "cuInit"},
		{&d.errorString, "cuGetErrorString"},
		{&d.deviceCount, "cuDeviceGetCount"},
		{&d.device, "cuDeviceGet"},
		{&d.retain, "cuDevicePrimaryCtxRetain"},
		{&d.release, "cuDevicePrimaryCtxRelease_v2"},
		{&d.push, "cuCtxPushCurrent_v2"},
		{&d.pop, "cuCtxPopCurrent_v2"},
		{&d.alloc, "cuMemAlloc_v2"},
		{&d.free, "cuMemFree_v2"},
		{&d.toDevice, "cuMemcpyHtoDAsync_v2"},
		{&d.toHost, "cuMemcpyDtoHAsync_v2"},
		{&d.attributes, "cuPointerGetAttributes"},
		{&d.streamCreate, "cuStreamCreate"},
		{&d.streamDestroy, "cuStreamDestroy_v2"},
		{&d.streamQuery, "cuStreamQuery"},
		{&d.streamSynchronize, "cuStreamSynchronize"},
		{&d.streamWait, "cuStreamWaitEvent"},
		{&d.eventCreate, "cuEventCreate"},
		{&d.eventDestroy, "cuEventDestroy_v2"},
		{&d.eventRecord, "cuEventRecord"},
		{&d.eventQuery, "cuEventQuery"},
		{&d.eventElapsed, "cuEventElapsedTime"}, // older drivers lack its _v2, which has the same signature
		{&d.moduleLoad, "cuModuleLoadData"},
		{&d.moduleUnload, "cuModuleUnload"},
		{&d.moduleFunction, "cuModuleGetFunction"},
		{&d.launch, "cuLaunchKernel"},
	})
}

func (d *Driver) explain(code int32) string {
	var text uintptr
	d.errorString.Call(uintptr(code), uintptr(unsafe.Pointer(&text)))
	return cmp.Or(dl.String(text), "the driver cannot describe the failure")
}

// Count is the number of devices.
func (d *Driver) Count() (int, error) {
	var count int32
	err := d.deviceCount.call(uintptr(unsafe.Pointer(&count)))
	return int(count), err
}
