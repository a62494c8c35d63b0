//go:build cgo && linux

package libmpi

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static uintptr_t open_library(char *name, int flags) { return (uintptr_t)dlopen(name, flags); }
static uintptr_t find_symbol(uintptr_t library, char *name) { return (uintptr_t)dlsym((void *)library, name); }

static const char *file_of(uintptr_t address) {
  Dl_info info;
  return dladdr((void *)address, &info) ? info.dli_fname : "";
}

struct nth { int skip; const char *name; };
static int visit(struct dl_phdr_info *info, size_t size, void *data) {
  struct nth *n = data;
  if (n->skip--) return 0;
  n->name = info->dlpi_name;
  return 1;
}
static const char *loaded_file(int i) {
  struct nth n = {i, NULL};
  dl_iterate_phdr(visit, &n);
  return n.name;
}

// A library's exit handlers are filed under its __dso_handle, a hidden word of its
// data that holds its own address. Other such words have no handlers filed under them.
void __cxa_finalize(void *);
static int finalize_data(struct dl_phdr_info *info, size_t size, void *file) {
  if (strcmp(info->dlpi_name, file)) return 0;
  for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
    if (p->p_type != PT_LOAD || !(p->p_flags & PF_W)) continue;
    uintptr_t start = info->dlpi_addr + p->p_vaddr;
    for (void **at = (void **)((start + 7) & ~7ul); (uintptr_t)(at + 1) <= start + p->p_filesz; at++)
      if (*at == at) __cxa_finalize(at);
  }
  return 1;
}
static void run_exit_handlers(uintptr_t address) { dl_iterate_phdr(finalize_data, (void *)file_of(address)); }
*/
import "C"

import (
	"errors"
	"runtime"
	"unsafe"
)

// object is a handle of the dynamic loader.
type object uintptr

// globalScope is RTLD_DEFAULT.
const globalScope object = 0

// marker is a function that every MPI has, and that the drop-in does not define.
const marker = "PMPI_Get_library_version"

// load makes the library's symbols global, since Open MPI's plug-ins may need them.
func load(name string) (object, error) { return dlopen(name, C.RTLD_NOW|C.RTLD_GLOBAL) }

// Exists reports whether the dynamic loader can open a library.
func Exists(name string) bool {
	var err error
	KeepSignals(func() { _, err = dlopen(name, C.RTLD_LAZY|C.RTLD_LOCAL) })
	return err == nil
}

func dlopen(name string, flags C.int) (object, error) {
	runtime.LockOSThread() // dlerror is per thread
	defer runtime.UnlockOSThread()
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	if o := object(C.open_library(cName, flags)); o != 0 {
		return o, nil
	}
	return 0, errors.New(C.GoString(C.dlerror()))
}

func (o object) symbol(name string) uintptr {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return uintptr(C.find_symbol(C.uintptr_t(o), cName))
}

// mpiFile is the file of the MPI that o is or depends on, or empty.
func (o object) mpiFile() string { return C.GoString(C.file_of(C.uintptr_t(o.symbol(marker)))) }

// runExitHandlers runs, once, what the MPI library itself has passed to atexit.
func (o object) runExitHandlers() { C.run_exit_handlers(C.uintptr_t(o.symbol(marker))) }

// resident finds the MPI library that is already in this process, even if it
// was opened with RTLD_LOCAL.
func resident() (object, error) {
	for i := C.int(0); C.loaded_file(i) != nil; i++ {
		o, err := dlopen(C.GoString(C.loaded_file(i)), C.RTLD_LAZY|C.RTLD_NOLOAD)
		if err == nil && o.symbol(marker) != 0 {
			return dlopen(o.mpiFile(), C.RTLD_LAZY|C.RTLD_NOLOAD)
		}
	}
	return 0, errors.New("this process has not loaded a shared MPI library")
}
