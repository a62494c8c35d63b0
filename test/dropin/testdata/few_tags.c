// An LD_AUDIT library under which MPI_TAG_UB is 32767, the least that the standard allows, and a send or
// a receive with a larger tag ends the process.
#define _GNU_SOURCE
#include <link.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef int GetAttr(long comm, int key, const int **value, int *found);
typedef int Transfer(long buffer, int count, long type, int peer, int tag, long comm, long request);

static const int largest_tag = 32767;
static const char *const transfers[] = {"PMPI_Isend", "PMPI_Issend", "PMPI_Irecv", "PMPI_Recv_init"};
static GetAttr *real_get_attr;
static Transfer *real[4];

static int get_attr(long comm, int key, const int **value, int *found) {
  const int error = real_get_attr(comm, key, value, found);
  if (key == MPI_TAG_UB) *value = &largest_tag;
  return error;
}

#define CHECKED(n)                                                                                     \
  static int checked##n(long buffer, int count, long type, int peer, int tag, long comm, long request) { \
    if (tag > largest_tag) dprintf(2, "%s has the tag %d\n", transfers[n], tag), _exit(1);             \
    return real[n](buffer, count, type, peer, tag, comm, request);                                     \
  }
CHECKED(0) CHECKED(1) CHECKED(2) CHECKED(3)

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie) {
  return strstr(map->l_name, "/libmpi") ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to, unsigned *flags, const char *name) {
  static Transfer *const checked[] = {checked0, checked1, checked2, checked3};
  if (!strcmp(name, "PMPI_Comm_get_attr")) return real_get_attr = (GetAttr *)symbol->st_value, (uintptr_t)get_attr;
  for (int n = 0; n < 4; n++)
    if (!strcmp(name, transfers[n])) return real[n] = (Transfer *)symbol->st_value, (uintptr_t)checked[n];
  return symbol->st_value;
}
