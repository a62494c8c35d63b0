#include "counters.h"

#include <dlfcn.h>

_Thread_local int64_t rt_clock_counted;
int (*rt_clock_gettime)(clockid_t, struct timespec *) = clock_gettime;

// The C library's wrapper takes nearly as long as the kernel's function, which it calls.
void rt_counters_start(void) {
  void *kernel = shared.counting ? dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
  void *direct = kernel ? dlsym(kernel, "__vdso_clock_gettime") : NULL;
  if (direct) rt_clock_gettime = direct;
  dlerror();
}
