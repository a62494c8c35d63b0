#include "abi.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmpi.h"

struct abi rt_abi;
struct object rt_mpi_library;

static char version[8192 + 1]; // The largest MPI_MAX_LIBRARY_VERSION_STRING.

static int derives_from_mpich(void) {
  static const char *const vendors[] = {MPICH_VENDORS};
  for (size_t i = 0; i < sizeof vendors / sizeof *vendors; i++)
    if (strstr(version, vendors[i])) return 1;
  return 0;
}

static word open_mpi_handle(const char *symbol) { return (word)rt_symbol_find_variable(symbol); }

static void identify(void) {
  const struct pmpi *mpi = rt_pmpi();
  int length, major = 0, minor;
  if (mpi->Get_library_version) mpi->Get_library_version(version, &length);
  if (mpi->Abi_get_version) mpi->Abi_get_version(&major, &minor);
  if (major > 1 || !mpi->Iallreduce) return;
  if (major == 1) rt_abi = STANDARD_ABI;
  else if (open_mpi_handle("ompi_mpi_comm_world")) rt_abi = OPEN_MPI_ABI(open_mpi_handle);
  else if (derives_from_mpich()) rt_abi = MPICH_ABI;
  else return;
  rt_mpi_library = rt_object_at(mpi->Iallreduce);
  shared.handle_mask = rt_abi.handle_mask, shared.in_place = rt_abi.in_place;
}

int rt_abi_identify(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, identify);
  return rt_abi.comm_world != 0;
}

const char *rt_abi_version(void) { return version; }

static int is_switched_on(const char *variable) {
  static const char *const words[] = {"1", "yes", "true", "on"};
  const char *value = getenv(variable);
  for (size_t i = 0; value && i < sizeof words / sizeof *words; i++)
    if (!strcasecmp(value, words[i])) return 1;
  return 0;
}

// Open MPI 5 sets its variable under --with-ft ulfm. MPICH reads its switch under three names.
int rt_abi_tolerates_faults(void) {
  const bool *open_mpi = rt_symbol_find_variable("ompi_ftmpi_enabled");
  if (open_mpi) return *open_mpi;
  return derives_from_mpich() && (is_switched_on("MPIR_CVAR_ENABLE_FT") || is_switched_on("MPICH_ENABLE_FT") || is_switched_on("MPIR_PARAM_ENABLE_FT"));
}

int rt_caller_is_mpi(const void *caller) {
  if (rt_caller_is_libmpi(caller)) return 1;
  const char *path = rt_object_at(caller).path;
  return path && !strncmp(basename(path), "mca_io_", strlen("mca_io_"));
}
