// Moves data as struct types of many parts, as a particle code builds them.
//
//   many_parts ROUNDS
//
// Each type is used ROUNDS times in each call, and the next type may get its handle.
#include "oracle.h"

enum { PARTS = 20000 };

static MPI_Datatype particles(int stride) {
  static int lengths[PARTS];
  static MPI_Aint offsets[PARTS];
  static MPI_Datatype types[PARTS];
  for (int i = 0; i < PARTS; i++) lengths[i] = 1, offsets[i] = sizeof(float) * stride * i, types[i] = MPI_FLOAT;
  MPI_Datatype type;
  MPI_Type_create_struct(PARTS, lengths, offsets, types, &type);
  MPI_Type_commit(&type);
  return type;
}

// Makes each part of the side one item of the type, which must fit the room that it had.
static void retype(Side *side, MPI_Datatype type) {
  MPI_Aint lower;
  MPI_Type_get_extent(type, &lower, &side->extent);
  side->type = side->tested = type;
  for (int p = 0; p < ranks; p++) side->counts[p] = 1, side->displs[p] = p;
}

int main(int argc, char **argv) {
  CHECK(argc == 2, "usage: many_parts ROUNDS");
  start_mpi(MPI_THREAD_SINGLE);
  for (int stride = 2; stride <= 3; stride++) {
    MPI_Datatype type = particles(stride);
    for (int round = 0; round < atoi(argv[1]); round++)
      for (enum Call kind = BCAST; kind < CALLS; kind++)
        for (enum Form form = BLOCKING; form <= IMMEDIATE; form++) {
          Step s;
          simple_step(&s, WORLD, kind, round % ranks, stride * PARTS);
          retype(&s.send, type), retype(&s.recv, type);
          s.send.origin = s.recv.origin = MARGIN;
          renew_inputs(&s);
          call_and_wait(&s, form);
          finish_step(&s, form);
        }
    MPI_Type_free(&type);
  }
  return MPI_Finalize();
}
