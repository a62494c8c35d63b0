#include "counters.h"

#include <dlfcn.h>

_Thread_local int on_the_clock;
int (*read_clock)(clockid_t, struct timespec *) = clock_gettime;

// The C library's wrapper takes nearly as long as the kernel's function, which it calls.
void start_counters(void) {
  void *kernel = shared.counting ? dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
  void *direct = kernel ? dlsym(kernel, "__vdso_clock_gettime") : NULL;
  if (direct) read_clock = direct;
  dlerror();
}
