//go:build cgo && linux

package libmpi

/*
#include <dlfcn.h>
#include <stdlib.h>
*/
import "C"

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// A registration cache keeps pages registered for RDMA between messages. It learns
// that they are gone from hooks in libc, which Go's runtime goes round.
//
// The caches of PSM2, of PSM3 by default, and of XPMEM need no switch: the kernel
// keeps them up to date.
var (
	// cacheSwitches each turn a cache off when they are 0.
	cacheSwitches = []variable{
		// UCX makes no cache without events. The caches' own switches differ by version
		// and by device, and it warns of any that it has not used.
		"UCX_MEM_EVENTS",
		"OMPI_MCA_mpi_leave_pinned",
		"OMPI_MCA_mpi_leave_pinned_pipeline",
		"FI_MR_CACHE_MAX_COUNT",  // libfabric, and so Intel MPI 2019 and later, and Cray's on Slingshot
		"FI_EFA_MR_CACHE_ENABLE", // that provider has a count of its own
		"MV2_USE_LAZY_MEM_UNREGISTER",
		"MVP_USE_LAZY_MEM_UNREGISTER", // MVAPICH 3
	}
	// cacheRequests ask for a cache unless they are unset or 0.
	cacheRequests = []variable{
		"UCX_RCACHE_ENABLE",
		"UCX_IB_REG_METHODS",
		"OMPI_MCA_opal_leave_pinned",
		"OMPI_MCA_opal_leave_pinned_pipeline",
		"PSM3_MR_CACHE_MODE",
	}
	// earlyReaders may have read their switches once they are loaded.
	earlyReaders = []string{"libucs.so.0", "libfabric.so.1"}

	// oldIntel has caches of its own, for DAPL and OFA.
	oldIntel = regexp.MustCompile(`Intel\(R\) MPI Library (5\.|201[78])`)
)

// changed is the switches that were set here.
var changed struct {
	sync.Mutex
	switches []variable
}

// PreventRegistrationCaches makes an MPI that is opened afterwards keep no
// registrations. It does nothing if the user has asked for a cache, or if it is too late.
//
// It changes only libc's copy of the environment, which packages os and os/exec
// do not read. That stays until [RestoreEnvironment], since a library may read it at first need.
func PreventRegistrationCaches() {
	if _, err := resident(); err == nil || slices.ContainsFunc(earlyReaders, loaded) || cacheRequested() {
		return
	}
	changed.Lock()
	defer changed.Unlock()
	for _, v := range cacheSwitches {
		if v.unset() {
			v.set("0")
			changed.switches = append(changed.switches, v)
		}
	}
}

// RestoreEnvironment undoes [PreventRegistrationCaches].
func RestoreEnvironment() {
	changed.Lock()
	defer changed.Unlock()
	for _, v := range changed.switches {
		v.remove()
	}
	changed.switches = nil
}

// CachesRegistrations reports whether the library may keep pages registered after a call.
func (l *Library) CachesRegistrations() bool {
	return cacheRequested() || slices.ContainsFunc(cacheSwitches, variable.unset) || oldIntel.MatchString(l.Version)
}

func cacheRequested() bool {
	return slices.ContainsFunc(cacheSwitches, variable.on) || slices.ContainsFunc(cacheRequests, variable.on)
}

func loaded(name string) bool {
	_, err := dlopen(name, C.RTLD_LAZY|C.RTLD_NOLOAD)
	return err == nil
}

// variable is a name in libc's environment.
type variable string

func (v variable) value() *C.char {
	name := C.CString(string(v))
	defer C.free(unsafe.Pointer(name))
	return C.getenv(name)
}

func (v variable) unset() bool { return v.value() == nil }

// on takes any word that it does not know for a yes.
func (v variable) on() bool {
	return !v.unset() && !slices.Contains([]string{"0", "n", "no", "false"}, strings.ToLower(C.GoString(v.value())))
}

func (v variable) set(value string) {
	name, text := C.CString(string(v)), C.CString(value)
	defer C.free(unsafe.Pointer(name))
	defer C.free(unsafe.Pointer(text))
	C.setenv(name, text, 1)
}

func (v variable) remove() {
	name := C.CString(string(v))
	defer C.free(unsafe.Pointer(name))
	C.unsetenv(name)
}
