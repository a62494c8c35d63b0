// A library that is lent a communicator. It gives 100 × its size + the next rank's number.
// With HDF5, that number comes through a file which all ranks write together.
#include <mpi.h>
#include <stdint.h>

#ifdef WITH_HDF5
#include <hdf5.h>

static int through_a_file(MPI_Comm comm, const char *path, int rank, int size) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS), together = H5Pcreate(H5P_DATASET_XFER);
  H5Pset_fapl_mpio(access, comm, MPI_INFO_NULL);
  H5Pset_dxpl_mpio(together, H5FD_MPIO_COLLECTIVE);
  const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
  const hid_t all = H5Screate_simple(1, &(hsize_t){size}, NULL), one = H5Screate(H5S_SCALAR);
  const hid_t set = H5Dcreate2(file, "ranks", H5T_NATIVE_INT, all, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  int next = -1;
  H5Sselect_elements(all, H5S_SELECT_SET, 1, &(hsize_t){rank});
  H5Dwrite(set, H5T_NATIVE_INT, one, all, together, &rank);
  H5Fflush(file, H5F_SCOPE_GLOBAL);
  MPI_Barrier(comm);
  H5Sselect_elements(all, H5S_SELECT_SET, 1, &(hsize_t){(rank + 1) % size});
  H5Dread(set, H5T_NATIVE_INT, one, all, together, &next);
  H5Dclose(set), H5Sclose(one), H5Sclose(all), H5Fclose(file), H5Pclose(together), H5Pclose(access);
  return next;
}
#endif

int use(uintptr_t handle, int32_t fortran, const char *path) {
  const MPI_Comm comm = (MPI_Comm)handle;
#ifdef MPI_ABI_VERSION
  if (MPI_Comm_fromint(fortran) != comm) return -2;
#else
  if (MPI_Comm_f2c(fortran) != comm) return -2;
#endif
  int rank, size, next;
  MPI_Errhandler handler;
  MPI_Comm_get_errhandler(comm, &handler);
  if (handler != MPI_ERRORS_ARE_FATAL) return -3;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + size - 1) % size, 0, &next, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
#ifdef WITH_HDF5
  if (through_a_file(comm, path, rank, size) != next) return -4;
#endif
  return 100 * size + next;
}
