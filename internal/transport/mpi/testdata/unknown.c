// An MPI with an ABI of its own, as far as identifying it goes.
#include <stdio.h>

int PMPI_Get_library_version(char *text, int *length) {
  *length = sprintf(text, "Other MPI 1.0\nbuilt for a test");
  return 0;
}
