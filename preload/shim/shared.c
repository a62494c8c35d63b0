#include "shared.h"

#include <stdio.h>
#include <stdlib.h>

struct shared shared;
_Thread_local int nested;

void *allocate(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (memory) return memory;
  fprintf(stderr, "skein: no memory for %zu bytes\n", bytes);
  exit(1);
}
