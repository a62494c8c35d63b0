// The runtimes of GPUs whose memory we cannot tell from the host's. The shim includes this too.
#pragma once

#include <link.h>
#include <string.h>

struct foreign_search {
  const char *const *names; // How the files' names begin. The last is null.
  unsigned long long loads; // How many libraries the process had loaded at the last search.
  int begun, found;
};

static inline int look_for_foreign_gpu(struct dl_phdr_info *library, size_t size, void *data) {
  struct foreign_search *s = data;
  (void)size;
  if (!s->begun++ && s->loads == library->dlpi_adds) return 1;
  s->loads = library->dlpi_adds;
  const char *slash = strrchr(library->dlpi_name, '/'), *file = slash ? slash + 1 : library->dlpi_name;
  for (const char *const *name = s->names; *name; name++) s->found |= !strncmp(file, *name, strlen(*name));
  return s->found;
}

// It searches only if a library has been loaded since this thread last asked.
static inline int gpu_search(struct foreign_search *last) {
  last->begun = 0;
  if (!last->found) dl_iterate_phdr(look_for_foreign_gpu, last);
  return last->found;
}

#define FOREIGN_GPU_RUNTIMES "libamdhip64", "libhsa-runtime64", "libze_loader"

static inline int foreign_gpu_is_loaded(void) {
  static const char *const names[] = {FOREIGN_GPU_RUNTIMES, NULL};
  static _Thread_local struct foreign_search last = {.names = names};
  return gpu_search(&last);
}

// The same for NVIDIA's runtime too. Without any, all addresses are the host's.
static inline int any_gpu_is_loaded(void) {
  static const char *const names[] = {FOREIGN_GPU_RUNTIMES, "libcuda.", NULL};
  static _Thread_local struct foreign_search last = {.names = names};
  return gpu_search(&last);
}
