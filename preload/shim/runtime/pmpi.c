#include "pmpi.h"

#include <pthread.h>

#include "symbols.h"

static struct pmpi functions;

static void find_functions(void) {
#define FIND(name, ...) functions.name = rt_symbol_find("PMPI_" #name);
  PMPI_FUNCTIONS(FIND)
#undef FIND
}

const struct pmpi *rt_pmpi(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_functions);
  return &functions;
}

int rt_attribute_decline_copy(word handle, int key, void *unused, void *value, void *copy, int *copied) {
  (void)handle, (void)key, (void)unused, (void)value, (void)copy;
  return *copied = 0;
}
