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
  int (*topo_test)(word comm, int *topology);
  int (*cartdim_get)(word comm, int *axes);
  int (*cart_shift)(word comm, int axis, int shift, int *source, int *destination);
  int (*cart_create)(word comm, int axes, const int *extents, const int *periodic, int reorder, word *made);
  int (*graph_neighbors_count)(word comm, int rank, int *count);
  int (*graph_neighbors)(word comm, int rank, int count, int *neighbors);
  int (*graph_create)(word comm, int nodes, const int *ends, const int *edges, int reorder, word *made);
  int (*dist_graph_neighbors_count)(word comm, int *in, int *out, int *weighted);
  int (*dist_graph_neighbors)(word comm, int in, int *sources, int *in_weights, int out, int *destinations, int *out_weights);
  int (*dist_graph_create_adjacent)(word comm, int in, const int *sources, const int *in_weights, int out, const int *destinations,
                                    const int *out_weights, word info, int reorder, word *made);
  int (*comm_create_keyval)(void *on_copy, void *on_delete, int *key, void *unused);
  int (*comm_get_attr)(word comm, int key, struct communicator **value, int *found);
  int (*comm_set_attr)(word comm, int key, struct communicator *value);
  int (*type_create_keyval)(void *on_copy, void *on_delete, int *key, void *unused);
  int (*type_get_attr)(word type, int key, struct derived **value, int *found);
  int (*type_set_attr)(word type, int key, struct derived *value);
  int (*win_create_keyval)(void *on_copy, void *on_delete, int *key, void *unused);
  int (*win_get_attr)(word window, int key, struct communicator **value, int *found);
  int (*win_set_attr)(word window, int key, struct communicator *value);
  int (*type_size)(word type, int64_t *size);
  int (*pack_size)(int count, word type, word comm, int *size);
  int (*test)(word request, int *done, word status);
  int (*get_status)(word request, int *done, struct status *status);
  int (*testany)(int count, word requests, int *index, int *done, word status);
  int (*testsome)(int count, word requests, int *completed, int *indices, word statuses);
  int (*wait)(word request, word status);
  int (*start)(word *request);
  int (*request_free)(word *request);
  int (*grequest_start)(void *query, void *on_free, void *on_cancel, void *unused, word request);
  int (*grequest_complete)(word request);
  int (*probe)(int source, int tag, word comm, word status);
  int (*iprobe)(int source, int tag, word comm, int *found, word status);
  int (*mprobe)(int source, int tag, word comm, word *message, word status);
  int (*improbe)(int source, int tag, word comm, int *found, word *message, word status);
  int (*get_elements)(word status, word type, int64_t *count);
  int (*set_elements)(word status, word type, int64_t count);
  int (*test_cancelled)(word status, int *cancelled);
  int (*set_cancelled)(word status, int cancelled);
  int (*type_contiguous)(int count, word type, word *made);
  int (*type_create_struct)(int count, const int *lengths, const intptr_t *places, const void *types, word *made);
  int (*type_commit)(word *type);
  int (*type_free)(word *type);
  int (*error_class)(int code, int *class);
  int (*comm_get_errhandler)(word comm, word *handler);
  int (*comm_set_errhandler)(word comm, word handler);
  int (*comm_call_errhandler)(word comm, int code);
  int (*errhandler_free)(word *handler);
  int (*comm_split)(word comm, int color, int key, word *made);
  int (*comm_free)(word *comm);
  int (*barrier)(word comm);
  int (*get_version)(int *version, int *subversion);
};

const struct mpi *mpi(void);

// MPI_COMM_NULL_COPY_FN and MPI_TYPE_NULL_COPY_FN, which differ between ABIs.
int decline_copy(word handle, int key, void *unused, void *value, void *copy, int *copied);
