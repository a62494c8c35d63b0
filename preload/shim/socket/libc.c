#include "libc.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

struct socket_libc socket_libc;

// It runs before main, since dlsym cannot be called from a signal handler.
__attribute__((constructor)) void socket_libc_find(void) {
  const int error = errno;
#define SOCKET_FIND(result, name, ...) socket_libc.name = dlsym(RTLD_NEXT, #name);
  SOCKET_LIBC_FUNCTIONS(SOCKET_FIND)
  dlerror();
  errno = error;
}

void socket_fatal(const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  dprintf(STDERR_FILENO, "skein: %s\n", text);
  usleep(200000); // Launchers drop unread output when a rank fails.
  _exit(1);
}
