// Draws one random collective, with its buffers, for differential.c.
#pragma once
#include "check.h"

enum { MAX_RANKS = 16, MARGIN = 64, UNTOUCHED = 0x7b }; // UNTOUCHED makes a huge float or double.

enum Call {
  ALLREDUCE, REDUCE, REDUCE_SCATTER_BLOCK, REDUCE_SCATTER,
  BCAST, ALLGATHER, ALLTOALL, GATHER, SCATTER,
  ALLGATHERV_, ALLTOALLV_, GATHERV_, SCATTERV_, CALLS
};
static const char *call_names[CALLS] = {
    "Allreduce", "Reduce", "Reduce_scatter_block", "Reduce_scatter",
    "Bcast", "Allgather", "Alltoall", "Gather", "Scatter",
    "Allgatherv", "Alltoallv", "Gatherv", "Scatterv"};

// How a rank describes its elements. Ranks may differ in this.
enum Layout { PLAIN, GROUPED, STRIDED, REVERSED, SHIFTED, LAYOUTS };

typedef struct {
  MPI_Datatype type;
  const char *name;
  int size, width; // in bytes, of the element and of one real in it; width is 0 for integers
} Element;

// A send or receive buffer, with a part for each peer.
typedef struct {
  enum Layout layout;
  MPI_Datatype type;
  MPI_Aint extent;
  int counts[MAX_RANKS], displs[MAX_RANKS];
  MPI_Count counts_c[MAX_RANKS];
  MPI_Aint displs_c[MAX_RANKS];
  char *memory[2]; // for the preloaded call, and for MPI's own
  size_t bytes, origin;
} Side;

typedef struct {
  uint64_t seed;
  enum Call call;
  MPI_Comm comm;
  MPI_Op op;
  const Element *element;
  int me, size, root;
  int group;                     // every length is a multiple of it
  int may_be_in_place, in_place; // the first is the same on all ranks
  int large;                     // use the _c form
  double amplitude;
  Side send, recv;
} Step;

static inline int is_reduction(const Step *s) { return s->call < BCAST; }
static inline int is_v(const Step *s) { return s->call >= ALLGATHERV_ || s->call == REDUCE_SCATTER; }

// A number below n that all ranks draw alike for the same purpose.
static int draw(const Step *s, int purpose, int n) { return mix(s->seed + mix(purpose)) % n; }
static int draw_mine(const Step *s, int purpose, int n) { return draw(s, purpose + 10000 * (s->me + 1), n); }

// The number of elements that go from one rank to another.
static int length(const Step *s, int from, int to) {
  if (!is_v(s) || s->call == SCATTERV_ || s->call == REDUCE_SCATTER) from = 0;
  if (!is_v(s) || s->call == GATHERV_ || s->call == ALLGATHERV_) to = 0;
  static const int most[] = {1, 4, 300, 300, 3000, 3000, 3000, 3000, 20000, 20000};
  int pair = 1000 + 2 * (from * MAX_RANKS + to), class = draw(s, pair, 61);
  return draw(s, pair + 1, class == 60 ? 250000 : most[class % LENGTH(most)]) / s->group * s->group;
}

// The i-th real of what rank from sends in its given part.
static double input(const Step *s, int from, int part, size_t i) {
  double x = s->amplitude * wave(s->seed % 9973 + from * 31 + part, i);
  if (i % 1500 > 1300) x = 0;
  if (!is_reduction(s) && i % 997 == 5) x = (double[]){NAN, -INFINITY, -0.0, s->element->width == 4 ? 1e-40 : 1e-310}[i % 4];
  return s->element->width == 4 ? (float)x : x;
}

static char *part(const Side *side, int plain, int p) { return side->memory[plain] + side->origin + side->displs[p] * side->extent; }

// Makes the side's datatype, and returns how many elements one holds.
static int draw_type(const Step *s, Side *side, int purpose) {
  MPI_Datatype element = s->element->type;
  side->layout = is_reduction(s) || draw_mine(s, purpose, 2) ? PLAIN : draw_mine(s, purpose + 1, LAYOUTS);
#ifndef OPEN_MPI
  // MPICH's own large Allgatherv fails where the ranks' receive types differ in extent.
  if (s->call == ALLGATHERV_ && side == &s->recv) side->layout = draw(s, purpose, LAYOUTS);
#endif
  switch (side->layout) {
  case GROUPED: MPI_Type_contiguous(s->group, element, &side->type); break;
  case STRIDED: MPI_Type_vector(s->group, 1, 2, element, &side->type); break;
  case REVERSED: MPI_Type_create_indexed_block(s->group, 1, (int[]){2, 1, 0} + 3 - s->group, element, &side->type); break;
  case SHIFTED: MPI_Type_create_indexed_block(1, s->group, (int[]){2}, element, &side->type); break;
  default: side->type = element;
  }
  if (side->layout != PLAIN) MPI_Type_commit(&side->type);
  MPI_Aint lower;
  MPI_Type_get_extent(side->type, &lower, &side->extent);
  return side->layout == PLAIN ? 1 : s->group;
}

// Lays out parts of these lengths: end to end, or in a v call in any order, with gaps, and some before the origin.
static void draw_side(const Step *s, Side *side, int purpose, int parts, const int *lengths) {
  int group = draw_type(s, side, purpose), loose = s->call >= ALLGATHERV_ && parts > 1;
  int first = loose ? draw_mine(s, purpose + 2, parts) : 0, before = loose ? draw_mine(s, purpose + 3, 2) * 5 : 0, end = 0;
  for (int k = 0; k < parts; k++) {
    int p = (first + k) % parts;
    side->counts_c[p] = side->counts[p] = lengths[p] / group;
    side->displs_c[p] = side->displs[p] = end - before;
    end += side->counts[p] + (loose ? draw_mine(s, purpose + 4 + k, 3) : 0);
  }
  side->origin = MARGIN + before * side->extent;
  side->bytes = 2 * MARGIN + (end + before) * side->extent;
  for (int plain = 0; plain < 2; plain++) side->memory[plain] = memset(malloc(side->bytes), UNTOUCHED, side->bytes);
}

// Writes this rank's input of the given number into count items from part p on.
static void fill(const Step *s, Side *side, int p, int count, int number) {
  int size, width = s->element->width;
  MPI_Type_size(side->type, &size);
  size *= count;
  char *packed = malloc(size + 1);
  for (int i = 0; i < size / (width ? width : 1); i++) {
    if (width == 4) ((float *)packed)[i] = input(s, s->me, number, i);
    else if (width == 8) ((double *)packed)[i] = input(s, s->me, number, i);
    else packed[i] = i % 4 ? 0 : 100 * wave(s->me + number, i);
  }
  for (int plain = 0; plain < 2; plain++) MPI_Unpack(packed, size, &(int){0}, part(side, plain, p), count, side->type, s->comm);
  free(packed);
}

static void free_side(Side *side) {
  if (side->layout != PLAIN) MPI_Type_free(&side->type);
  free(side->memory[0]), free(side->memory[1]);
}

static void draw_reduction(Step *s) {
  int lengths[MAX_RANKS], total = 0, parts = s->call >= REDUCE_SCATTER_BLOCK ? s->size : 1;
  for (int p = 0; p < parts; p++) total += lengths[p] = length(s, 0, p);
  draw_side(s, &s->send, 100, parts, lengths);
  draw_side(s, &s->recv, 200, parts, lengths);
  for (int p = parts; p < s->size; p++) s->recv.counts[p] = total;
  fill(s, s->in_place ? &s->recv : &s->send, 0, total, 0);
}

static void draw_move(Step *s) {
  enum Call c = s->call;
  int scatters = c == SCATTER || c == SCATTERV_, all_to_all = c == ALLTOALL || c == ALLTOALLV_;
  int sends = scatters || all_to_all ? s->size : 1, receives = scatters || c == BCAST ? 1 : s->size;
  int out[MAX_RANKS], in[MAX_RANKS];
  for (int p = 0; p < s->size; p++) {
    // In place, what goes to a peer is as long as what comes from it.
    out[p] = all_to_all && s->in_place && p < s->me ? length(s, p, s->me) : length(s, s->me, p);
    in[p] = all_to_all && s->in_place ? out[p] : length(s, p, s->me);
  }
  draw_side(s, &s->send, 100, sends, out);
  draw_side(s, &s->recv, 200, receives, in);
  for (int p = 0; p < sends; p++) fill(s, &s->send, p, s->send.counts[p], p);
  for (int p = 0; p < receives; p++)
    if (c == BCAST ? s->me == s->root : s->in_place && !scatters && (all_to_all || p == s->me)) fill(s, &s->recv, p, s->recv.counts[p], p);
}

#define ELEMENT(type, size, width) {type, #type, size, width}

static void draw_step(Step *s, MPI_Comm comm, uint64_t seed) {
  static const Element elements[] = {
      ELEMENT(MPI_INT, 4, 0), ELEMENT(MPI_UNSIGNED_CHAR, 1, 0),
      ELEMENT(MPI_FLOAT, 4, 4), ELEMENT(MPI_DOUBLE, 8, 8), ELEMENT(MPI_C_FLOAT_COMPLEX, 8, 4), ELEMENT(MPI_C_DOUBLE_COMPLEX, 16, 8),
      ELEMENT(MPI_REAL, 4, 4), ELEMENT(MPI_DOUBLE_PRECISION, 8, 8), ELEMENT(MPI_COMPLEX, 8, 4), ELEMENT(MPI_DOUBLE_COMPLEX, 16, 8),
      ELEMENT(MPI_REAL4, 4, 4), ELEMENT(MPI_REAL8, 8, 8), ELEMENT(MPI_COMPLEX8, 8, 4), ELEMENT(MPI_COMPLEX16, 16, 8)};
  *s = (Step){.seed = seed, .comm = comm};
  MPI_Comm_rank(comm, &s->me);
  MPI_Comm_size(comm, &s->size);
  s->call = draw(s, 1, CALLS);
  s->element = &elements[draw(s, 2, LENGTH(elements))];
  s->root = draw(s, 3, s->size);
  s->group = draw(s, 4, 2) ? 1 : 3;
  s->amplitude = (double[]){0.01, 1, 35, 1e6}[draw(s, 5, 4)];
  s->op = s->element->size == s->element->width && draw(s, 6, 4) == 0 ? MPI_MAX : MPI_SUM;
  s->large = draw_mine(s, 7, 2);

  int compressed = s->op == MPI_SUM && s->element->width && getenv("SKEIN_MODE") && !strcmp(getenv("SKEIN_MODE"), "always");
  int scattered = s->call == REDUCE_SCATTER || s->call == REDUCE_SCATTER_BLOCK;
  int rooted = s->call == REDUCE || s->call == GATHER || s->call == GATHERV_ || s->call == SCATTER || s->call == SCATTERV_;
  // Left out are the in-place calls that would reach MPI and crash it, or leave bytes undefined.
  s->may_be_in_place = draw(s, 8, 3) == 0 && s->call != BCAST && (compressed || !(scattered || (s->call == REDUCE && s->root)));
  s->in_place = s->may_be_in_place && (!rooted || s->me == s->root);

  if (is_reduction(s)) draw_reduction(s);
  else draw_move(s);
  snprintf(doing, sizeof doing, "%s of %s%s as rank %d of %d, root %d, layouts %d and %d, first counts %d and %d",
           call_names[s->call], s->element->name, s->in_place ? " in place" : "", s->me, s->size, s->root,
           s->send.layout, s->recv.layout, s->send.counts[0], s->recv.counts[0]);
}
