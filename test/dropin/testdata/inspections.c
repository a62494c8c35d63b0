// An LD_AUDIT library that counts the questions which a process asks MPI about how datatypes were
// built, by whatever way it has found the functions, and prints their number at its end.
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <string.h>

// No such function takes more arguments, and each is an integer or a pointer.
typedef int Function(long, long, long, long, long, long, long, long, long);

static const char *const names[] = {"MPI_Type_get_envelope", "MPI_Type_get_envelope_c", "MPI_Type_get_contents", "MPI_Type_get_contents_c"};
static Function *real[4];
static long count;

#define COUNTED(n)                                                                               \
  static int counted##n(long a, long b, long c, long d, long e, long f, long g, long h, long i) { \
    return count++, real[n](a, b, c, d, e, f, g, h, i);                                          \
  }
COUNTED(0) COUNTED(1) COUNTED(2) COUNTED(3)

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie) { return LA_FLG_BINDTO | LA_FLG_BINDFROM; }

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to, unsigned *flags, const char *name) {
  static Function *const counted[] = {counted0, counted1, counted2, counted3};
  for (int n = 0; n < 4; n++) {
    if (strcmp(name + (*name == 'P'), names[n])) continue;
    real[n] = (Function *)symbol->st_value;
    return (uintptr_t)counted[n];
  }
  return symbol->st_value;
}

__attribute__((destructor)) static void print(void) { dprintf(1, "%ld\n", count); }
