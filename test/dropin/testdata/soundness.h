// Ways round a preloaded library, and out of an error handler.
#pragma once
#undef _GNU_SOURCE
#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include "check.h"
#include <dlfcn.h>
#include <setjmp.h>

// Looking a name up in the MPI library itself passes over anything preloaded.
static inline void *in_mpi_library(const char *name) {
  static void *library;
  Dl_info mpi;
  if (!library && dladdr(dlsym(RTLD_NEXT, "PMPI_Get_library_version"), &mpi)) library = dlopen(mpi.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  return dlsym(library, name);
}

#define BY_DLSYM(function) ((__typeof__(function) *)in_mpi_library("P" #function))

// MUST_LEAVE makes a call that must fail, on a communicator whose handler is leave_handler.
#ifdef __cplusplus
static inline void leave_handler(MPI_Comm *comm, int *error, ...) { throw 1; }
#define MUST_LEAVE(call) try { call; CHECK(0, "%s returned", #call); } catch (int) {}
#else
__attribute__((unused)) static jmp_buf outside;
static inline void leave_handler(MPI_Comm *comm, int *error, ...) { longjmp(outside, 1); }
#define MUST_LEAVE(call) if (!setjmp(outside)) { call; CHECK(0, "%s returned", #call); }
#endif
