// With -DLIBRARY, an MPI of one rank whose ABI nobody knows. Without, a program that uses it.
#include <stdio.h>
#include <string.h>

int MPI_Init(int *, char ***), MPI_Finalize(void);
int MPI_Allreduce(const void *in, void *out, int count, short type, short op, short comm);

#ifdef LIBRARY
int PMPI_Init(int *argc, char ***argv) { return 0; }
int PMPI_Finalize(void) { return 0; }
int PMPI_Get_library_version(char *text, int *length) { return *length = strlen(strcpy(text, "Stranger MPI 1.0")), 0; }
int PMPI_Allreduce(const void *in, void *out, int count, short type, short op, short comm) {
  memcpy(out, in, count * sizeof(float));
  return type != 1 || op != 2 || comm != 3;
}
#pragma weak MPI_Init = PMPI_Init
#pragma weak MPI_Finalize = PMPI_Finalize
#pragma weak MPI_Allreduce = PMPI_Allreduce
#pragma weak MPI_Get_library_version = PMPI_Get_library_version
#else
int main(void) {
  static float in[1 << 16] = {0.1f}, out[1 << 16];
  return MPI_Init(NULL, NULL) || MPI_Allreduce(in, out, 1 << 16, 1, 2, 3) || out[0] != 0.1f || MPI_Finalize();
}
#endif
