#include "memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lock.h"

enum { RESERVE_BYTES = 1 << 20 };

// The reserve is a stack of blocks. A block that is freed is reused once all above it are free too.
struct block {
  _Alignas(16) struct block *below;
  int is_free;
};

static _Alignas(struct block) char reserve[RESERVE_BYTES];
static size_t used;
static struct block *top;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *take_from_reserve(size_t bytes) {
  const size_t needed = (bytes / sizeof(struct block) + 2) * sizeof(struct block);
  struct block *b = NULL;
  rt_lock(&mutex);
  if (needed <= RESERVE_BYTES - used) {
    b = memset(reserve + used, 0, needed);
    b->below = top, top = b, used += needed;
  }
  rt_unlock(&mutex);
  return b ? b + 1 : NULL;
}

void *rt_memory_require(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (memory || (memory = take_from_reserve(bytes))) return memory;
  fputs("skein: there is no more memory\n", stderr);
  exit(1);
}

void rt_memory_free(void *memory) {
  if ((word)memory - (word)reserve >= RESERVE_BYTES) return free(memory);
  rt_lock(&mutex);
  ((struct block *)memory - 1)->is_free = 1;
  for (; top && top->is_free; top = top->below) used = (char *)top - reserve;
  rt_unlock(&mutex);
}
