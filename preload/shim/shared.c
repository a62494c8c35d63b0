#include "shared.h"

#include <stdio.h>
#include <stdlib.h>

struct shared shared;
_Thread_local int nested;

void *or_abort(void *memory) {
  if (memory) return memory;
  fprintf(stderr, "skein: there is no more memory\n");
  exit(1);
}

void *allocate(size_t bytes) { return or_abort(calloc(1, bytes)); }
