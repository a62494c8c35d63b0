// MPI's own functions, for the calls that the shim makes for itself. They are found at run time, so the
// shim is built without mpi.h. Every handle travels in a word, whatever its width in the ABI.
#pragma once

#include "shared.h"

// Room for the MPI_Status of any ABI.
struct status {
  _Alignas(8) int field[8];
};

typedef int attribute_copy_fn(word handle, int key, void *unused, void *value, void *copy, int *copied);
typedef int attribute_delete_fn(word handle, int key, void *value, void *unused);
typedef void error_handler_fn(word *comm, int *error, ...);

// Each row is a function's name after "PMPI_", and its parameters. A parameter of type word that has
// "_at" in its name is an address in the program's memory.
#define PMPI_SEND_PARAMETERS word buffer, int count, word type, int peer, int tag, word comm
#define PMPI_NEIGHBOR_PARAMETERS(counts, offsets, types) \
  const void *send, counts, offsets, types, void *recv, counts, offsets, types, word comm
#define PMPI_ALLTOALL_PARAMETERS const void *send, int send_count, word send_type, void *recv, int recv_count, word recv_type, word comm
#define PMPI_ALLTOALLV_PARAMETERS PMPI_NEIGHBOR_PARAMETERS(const int *, const int *, word)
#define PMPI_ALLTOALLW_PARAMETERS PMPI_NEIGHBOR_PARAMETERS(const int *, const intptr_t *, const void *)

#define PMPI_FUNCTIONS(X)                                                                                                  \
  X(Abi_get_version, int *major, int *minor)                                                                               \
  X(Abort, word comm, int code)                                                                                            \
  X(Barrier, word comm)                                                                                                    \
  X(Cart_create, word comm, int axes, const int *extents, const int *periodic, int reorder, word *made)                    \
  X(Cart_shift, word comm, int axis, int shift, int *source, int *destination)                                             \
  X(Cartdim_get, word comm, int *axes)                                                                                     \
  X(Comm_call_errhandler, word comm, int error)                                                                            \
  X(Comm_create_errhandler, error_handler_fn *function, word *made)                                                        \
  X(Comm_create_keyval, attribute_copy_fn *on_copy, attribute_delete_fn *on_delete, int *key, void *unused)                \
  X(Comm_free, word *comm)                                                                                                 \
  X(Comm_get_attr, word comm, int key, struct communicator **value, int *found)                                            \
  X(Comm_get_errhandler, word comm, word *handler)                                                                         \
  X(Comm_rank, word comm, int *rank)                                                                                       \
  X(Comm_remote_size, word comm, int *size)                                                                                \
  X(Comm_set_attr, word comm, int key, struct communicator *value)                                                         \
  X(Comm_set_errhandler, word comm, word handler)                                                                          \
  X(Comm_size, word comm, int *size)                                                                                       \
  X(Comm_test_inter, word comm, int *inter)                                                                                \
  X(Dist_graph_create_adjacent, word comm, int in, const int *sources, const int *in_weights, int out,                     \
    const int *destinations, const int *out_weights, word info, int reorder, word *made)                                   \
  X(Dist_graph_neighbors, word comm, int in, int *sources, int *in_weights, int out, int *destinations, int *out_weights)  \
  X(Dist_graph_neighbors_count, word comm, int *in, int *out, int *weighted)                                               \
  X(Errhandler_free, word *handler)                                                                                        \
  X(Finalize, void)                                                                                                        \
  X(Get_library_version, char *version, int *length)                                                                       \
  X(Graph_create, word comm, int nodes, const int *ends, const int *edges, int reorder, word *made)                        \
  X(Graph_neighbors, word comm, int rank, int count, int *neighbors)                                                       \
  X(Graph_neighbors_count, word comm, int rank, int *count)                                                                \
  X(Grequest_complete, word request)                                                                                       \
  X(Iallreduce, const void *send, void *recv, int count, word type, word op, word comm, word *request)                     \
  X(Ibarrier, word comm, word *request)                                                                                    \
  X(Ibsend, PMPI_SEND_PARAMETERS, word *request)                                                                           \
  X(Ineighbor_alltoall, PMPI_ALLTOALL_PARAMETERS, word *request)                                                           \
  X(Ineighbor_alltoallv, PMPI_ALLTOALLV_PARAMETERS, word *request)                                                         \
  X(Ineighbor_alltoallw, PMPI_ALLTOALLW_PARAMETERS, word *request)                                                         \
  X(Irecv, PMPI_SEND_PARAMETERS, word *request)                                                                            \
  X(Irsend, PMPI_SEND_PARAMETERS, word *request)                                                                           \
  X(Isend, PMPI_SEND_PARAMETERS, word *request)                                                                            \
  X(Neighbor_alltoall, PMPI_ALLTOALL_PARAMETERS)                                                                           \
  X(Neighbor_alltoallv, PMPI_ALLTOALLV_PARAMETERS)                                                                         \
  X(Neighbor_alltoallw, PMPI_ALLTOALLW_PARAMETERS)                                                                         \
  X(Pack_size, int count, word type, word comm, int *size)                                                                 \
  X(Query_thread, int *level)                                                                                              \
  X(Reduce_local, const void *in, void *in_out, int count, word type, word op)                                             \
  X(Request_free, word *request)                                                                                           \
  X(Request_get_status, word request, int *done, word status_at)                                                           \
  X(Sendrecv, word send, int send_count, word send_type, int dest, int send_tag, word recv, int recv_count,                \
    word recv_type, int source, int recv_tag, word comm, word status_at)                                                   \
  X(Start, word request_at)                                                                                                \
  X(Test, word request_at, int *done, word status_at)                                                                      \
  X(Testany, int count, word requests_at, int *index, int *done, word status_at)                                           \
  X(Testsome, int count, word requests_at, int *completed, int *indices, word statuses_at)                                 \
  X(Topo_test, word comm, int *topology)                                                                                   \
  X(Type_commit, word *type)                                                                                               \
  X(Type_contiguous, int count, word type, word *made)                                                                     \
  X(Type_create_keyval, attribute_copy_fn *on_copy, attribute_delete_fn *on_delete, int *key, void *unused)                \
  X(Type_free, word *type)                                                                                                 \
  X(Type_get_attr, word type, int key, struct derived **value, int *found)                                                 \
  X(Type_get_extent, word type, intptr_t *lower_bound, intptr_t *extent)                                                   \
  X(Type_set_attr, word type, int key, struct derived *value)                                                              \
  X(Type_size_x, word type, int64_t *size)                                                                                 \
  X(Wait, word request_at, word status_at)                                                                                 \
  X(Waitall, int count, word requests_at, word statuses_at)                                                                \
  X(Win_create_keyval, attribute_copy_fn *on_copy, attribute_delete_fn *on_delete, int *key, void *unused)                 \
  X(Win_get_attr, word window, int key, struct communicator **value, int *found)                                           \
  X(Win_set_attr, word window, int key, struct communicator *value)

// A function that the library lacks is null.
struct pmpi {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
  PMPI_FUNCTIONS(DECLARE)
#undef DECLARE
};

const struct pmpi *rt_pmpi(void);

// MPI_COMM_NULL_COPY_FN and its like for types and windows, whose own values differ between ABIs.
attribute_copy_fn rt_attribute_decline_copy;

// Reading and writing handles in the program's memory, where they have the ABI's width.

typedef uint32_t __attribute__((may_alias)) narrow_handle;

static inline size_t rt_handle_bytes(void) { return shared.handle_mask == UINT32_MAX ? sizeof(uint32_t) : sizeof(word); }

static inline word rt_handle_address(word array, int i) { return array + i * rt_handle_bytes(); }

static inline word rt_handle_load(word array, int i) {
  return rt_handle_bytes() == sizeof(word) ? ((const word *)array)[i] : ((const narrow_handle *)array)[i];
}

static inline void rt_handle_store(word array, int i, word handle) {
  if (rt_handle_bytes() == sizeof(word)) ((word *)array)[i] = handle;
  else ((narrow_handle *)array)[i] = handle;
}

// An element of an array of counts or of displacements, which are 64 bits wide in a _c form.
static inline int64_t rt_counts_load(word array, int wide, int i) { return wide ? ((const int64_t *)array)[i] : ((const int *)array)[i]; }
