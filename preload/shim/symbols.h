// Finding what else the process has loaded.
#pragma once

#include "shared.h"

// The next definition of a name after ours, or null.
void *find(const char *name);

// Identifies the library that holds an address.
void *object_of(void *address);

int go_is_loaded(void);

// Room for the MPI_Status of any ABI.
struct status {
  _Alignas(8) int field[8];
};

// The functions of MPI that the shim calls for itself.
struct mpi {
  int (*comm_rank)(word comm, int *rank);
  int (*comm_size)(word comm, int *size);
  int (*comm_remote_size)(word comm, int *size);
  int (*comm_test_inter)(word comm, int *inter);
  int (*comm_create_keyval)(void *on_copy, void *on_delete, int *key, void *unused);
  int (*comm_get_attr)(word comm, int key, struct communicator **value, int *found);
  int (*comm_set_attr)(word comm, int key, struct communicator *value);
  int (*type_create_keyval)(void *on_copy, void *on_delete, int *key, void *unused);
  int (*type_get_attr)(word type, int key, struct derived **value, int *found);
  int (*type_set_attr)(word type, int key, struct derived *value);
  int (*type_size)(word type, int64_t *size);
  int (*pack_size)(int count, word type, word comm, int *size);
  int (*test)(word request, int *done, word status);
  int (*get_status)(word request, int *done, struct status *status);
  int (*testany)(int count, word requests, word index, int *done, word status);
  int (*testsome)(int count, word requests, word completed, word indices, word statuses);
};

const struct mpi *mpi(void);

// MPI_COMM_NULL_COPY_FN and MPI_TYPE_NULL_COPY_FN, which differ between ABIs.
int decline_copy(word handle, int key, void *unused, void *value, void *copy, int *copied);
