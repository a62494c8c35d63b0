// An MPI with a registration cache, as a layer over a real one. It remembers the pages
// of every long buffer until libc is asked to give them up, and at MPI_Finalize says
// whether any went away behind its back. It sees libc's calls only if it is preloaded.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NEXT(f) ((__typeof__(f) *)dlsym(RTLD_NEXT, #f))

enum { SHORTEST = 128, MOST_RANGES = 4096 };

static struct range { uintptr_t start, end; } ranges[MOST_RANGES];
static int count, caching, seen, stale;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// UCX reads its setting as early as this.
__attribute__((constructor)) static void read_settings(void) {
  const char *names[] = {"UCX_MEM_EVENTS", "OMPI_MCA_mpi_leave_pinned", "FI_MR_CACHE_MAX_COUNT", "MV2_USE_LAZY_MEM_UNREGISTER"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) caching |= !getenv(names[i]) || strcmp(getenv(names[i]), "0");
}

static void forget(void *start, size_t bytes) {
  pthread_mutex_lock(&lock);
  for (int i = count - 1; i >= 0; i--)
    if (ranges[i].start < (uintptr_t)start + bytes && (uintptr_t)start < ranges[i].end) ranges[i] = ranges[--count];
  pthread_mutex_unlock(&lock);
}

static int present(struct range r) {
  uintptr_t page = getpagesize();
  unsigned char state;
  for (uintptr_t at = r.start & -page; at < r.end; at += page)
    if (mincore((void *)at, page, &state) || !(state & 1)) return 0;
  return 1;
}

static void audit(void) {
  pthread_mutex_lock(&lock);
  for (int i = count - 1; i >= 0; i--)
    if (!present(ranges[i])) stale++, ranges[i] = ranges[--count];
  pthread_mutex_unlock(&lock);
}

static void pin(const void *buf, size_t elements, MPI_Datatype type) {
  int size;
  PMPI_Type_size(type, &size);
  size_t bytes = elements * size;
  if (!buf || buf == MPI_IN_PLACE || bytes < SHORTEST) return;
  __atomic_add_fetch(&seen, 1, __ATOMIC_RELAXED);
  if (!caching) return;
  audit();
  const volatile char *start = buf;
  for (size_t i = 0; i < bytes; i += SHORTEST) (void)start[i];
  (void)start[bytes - 1];
  pthread_mutex_lock(&lock);
  if (count == MOST_RANGES) abort();
  ranges[count++] = (struct range){(uintptr_t)buf, (uintptr_t)buf + bytes};
  pthread_mutex_unlock(&lock);
}

static size_t ranks(MPI_Comm comm) {
  int size;
  PMPI_Comm_size(comm, &size);
  return size;
}

int munmap(void *start, size_t bytes) {
  forget(start, bytes);
  return NEXT(munmap)(start, bytes);
}

int madvise(void *start, size_t bytes, int advice) {
  if (advice == MADV_DONTNEED) forget(start, bytes);
  return NEXT(madvise)(start, bytes, advice);
}

// Real hooks are patched into libc, and so see the calls that free makes inside it.
void __libc_free(void *);
void free(void *p) {
  if (p) forget(p, malloc_usable_size(p));
  __libc_free(p);
}

// This makes Skein take the layer for the MPI library.
int PMPI_Get_library_version(char *text, int *length) { return NEXT(PMPI_Get_library_version)(text, length); }

int PMPI_Finalize(void) {
  audit();
  printf("cache %s: %s, %s\n", caching ? "on" : "off", seen ? "used" : "unused", stale ? "stale" : "sound");
  fflush(stdout);
  exit(NEXT(PMPI_Finalize)()); // Skein would run this library's exit handlers, not those of the real one.
}

int PMPI_Send(const void *buf, int n, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  pin(buf, n, type);
  return NEXT(PMPI_Send)(buf, n, type, to, tag, comm);
}

int PMPI_Isend(const void *buf, int n, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request) {
  pin(buf, n, type);
  return NEXT(PMPI_Isend)(buf, n, type, to, tag, comm, request);
}

int PMPI_Issend(const void *buf, int n, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request) {
  pin(buf, n, type);
  return NEXT(PMPI_Issend)(buf, n, type, to, tag, comm, request);
}

int PMPI_Irecv(void *buf, int n, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request *request) {
  pin(buf, n, type);
  return NEXT(PMPI_Irecv)(buf, n, type, from, tag, comm, request);
}

int PMPI_Imrecv(void *buf, int n, MPI_Datatype type, MPI_Message *message, MPI_Request *request) {
  pin(buf, n, type);
  return NEXT(PMPI_Imrecv)(buf, n, type, message, request);
}

// A guarded receive gives its buffer's address as a type's first displacement.
int PMPI_Type_create_struct(int n, const int lengths[], const MPI_Aint offsets[], const MPI_Datatype types[], MPI_Datatype *type) {
  pin((void *)offsets[0], lengths[0], types[0]);
  return NEXT(PMPI_Type_create_struct)(n, lengths, offsets, types, type);
}

int PMPI_Bcast(void *buf, int n, MPI_Datatype type, int root, MPI_Comm comm) {
  pin(buf, n, type);
  return NEXT(PMPI_Bcast)(buf, n, type, root, comm);
}

int PMPI_Reduce(const void *src, void *dst, int n, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
  pin(src, n, type), pin(dst, n, type);
  return NEXT(PMPI_Reduce)(src, dst, n, type, op, root, comm);
}

int PMPI_Allreduce(const void *src, void *dst, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  pin(src, n, type), pin(dst, n, type);
  return NEXT(PMPI_Allreduce)(src, dst, n, type, op, comm);
}

int PMPI_Allgather(const void *src, int n, MPI_Datatype type, void *dst, int m, MPI_Datatype dst_type, MPI_Comm comm) {
  pin(src, n, type), pin(dst, m * ranks(comm), dst_type);
  return NEXT(PMPI_Allgather)(src, n, type, dst, m, dst_type, comm);
}

int PMPI_Iallreduce(const void *src, void *dst, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Request *request) {
  pin(src, n, type), pin(dst, n, type);
  return NEXT(PMPI_Iallreduce)(src, dst, n, type, op, comm, request);
}

int PMPI_Alltoall(const void *src, int n, MPI_Datatype type, void *dst, int m, MPI_Datatype dst_type, MPI_Comm comm) {
  pin(src, n * ranks(comm), type), pin(dst, m * ranks(comm), dst_type);
  return NEXT(PMPI_Alltoall)(src, n, type, dst, m, dst_type, comm);
}

int PMPI_Win_create(void *buf, MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *window) {
  pin(buf, bytes, MPI_BYTE);
  return NEXT(PMPI_Win_create)(buf, bytes, unit, info, comm, window);
}
