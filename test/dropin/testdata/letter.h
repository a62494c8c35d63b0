// One end of a point-to-point message: memory with guards and gaps, and a datatype that describes it.
#pragma once
#include "check.h"
#include <stddef.h>

enum Kind { DOUBLES, FLOATS, INTS, BYTES, PAIRS, KINDS };
enum Texture { SMOOTH, SPARSE, NOISE };
enum Shape { PLAIN, CONTIGUOUS, RESIZED, VECTOR, REVERSED, SHIFTED, ABSOLUTE, PACKED, SHAPES };
enum { GUARD = 64, UNTOUCHED = 0xa5 };

static const int SIZES[KINDS] = {8, 4, 4, 1, 12}, EXTENTS[KINDS] = {8, 4, 4, 1, 16};

typedef struct {
  enum Kind kind;
  enum Texture texture;
  int length; // in elements
  uint64_t key;
} Content;

typedef struct {
  enum Shape shape;
  int capacity, block, step, first; // Its elements lie in blocks, and the last two are in bytes.
  int extent;
  size_t bytes;
  unsigned char *memory;
  void *buffer;
  int count;
  MPI_Datatype type;
  int derived;
} End;

static void element(const Content *c, int i, unsigned char *out) {
  const uint64_t noise[2] = {mix(c->key + i), mix(c->key - i)};
  const double x = c->texture == SPARSE && i % 97 ? 0 : wave(c->key, i);
  const float f = x;
  const int n = 100 * x;
  if (c->kind == DOUBLES || c->kind == PAIRS) memcpy(out, &x, 8), memcpy(out + 8, &n, 4);
  else if (c->kind == FLOATS) memcpy(out, &f, 4);
  else memcpy(out, &n, 4);
  if (c->texture == NOISE && c->kind >= INTS) memcpy(out, noise, 12);
}

static size_t place_of(const End *e, int i) { return e->first + (ptrdiff_t)(i / e->block) * e->step + i % e->block * e->extent; }

static int is_solid(const End *e, const Content *c) { return e->step == e->block * SIZES[c->kind]; }

// There is memory for all of the content, whatever the capacity.
static void open_end(End *e, const Content *c, enum Shape shape, int capacity) {
  const MPI_Datatype base = (MPI_Datatype[]){MPI_DOUBLE, MPI_FLOAT, MPI_INT, MPI_BYTE, MPI_DOUBLE_INT}[c->kind];
  const int gaps = shape == RESIZED || shape == VECTOR || shape == REVERSED;
  *e = (End){.shape = shape, .capacity = capacity, .block = capacity % 4 ? 1 : 4, .first = GUARD, .count = 1, .type = base};
  e->extent = shape == PACKED ? SIZES[c->kind] : EXTENTS[c->kind], e->step = (e->block + gaps) * e->extent;
  const int blocks = capacity / e->block;
  e->bytes = 2 * GUARD + (size_t)((capacity > c->length ? capacity : c->length) / e->block + 1) * e->step;
  e->memory = malloc(e->bytes);
  if (shape == REVERSED) e->first = e->bytes - GUARD - e->step, e->step = -e->step;
  e->buffer = shape == ABSOLUTE ? MPI_BOTTOM : shape == SHIFTED ? e->memory : e->memory + e->first;
  const MPI_Aint start = shape == ABSOLUTE ? (MPI_Aint)(e->memory + GUARD) : GUARD;
  MPI_Datatype block;
  MPI_Type_contiguous(e->block, base, &block);
  switch (shape) {
  case PLAIN: e->count = capacity; break;
  case PACKED: e->count = capacity * e->extent, e->type = MPI_PACKED; break;
  case CONTIGUOUS: e->count = blocks, MPI_Type_dup(block, &e->type); break;
  case RESIZED: e->count = blocks, MPI_Type_create_resized(block, 0, e->step, &e->type); break;
  case VECTOR: case REVERSED: MPI_Type_create_hvector(blocks, 1, e->step, block, &e->type); break;
  default: MPI_Type_create_hindexed(1, &capacity, &start, base, &e->type);
  }
  MPI_Type_free(&block);
  if ((e->derived = shape != PLAIN && shape != PACKED)) MPI_Type_commit(&e->type);
}

static void free_type(End *e) {
  if (e->derived) MPI_Type_free(&e->type);
  e->derived = 0;
}

static void close_end(End *e) { free_type(e), free(e->memory); }

// Puts the first n elements of the content in memory that is laid out as the end's.
static void draw(const End *e, const Content *c, int n, unsigned char *memory) {
  memset(memory, UNTOUCHED, e->bytes);
  for (int i = 0; i < n; i++) {
    unsigned char bytes[16];
    element(c, i, bytes);
    memcpy(memory + place_of(e, i), bytes, SIZES[c->kind]);
  }
}

static double value_at(const Content *c, const unsigned char *at) {
  double x;
  float f;
  return c->kind == DOUBLES ? (memcpy(&x, at, 8), x) : (memcpy(&f, at, 4), f);
}

// Checks that the end holds the first n elements and nothing else, and counts those that differ within the tolerance.
static long check_end(const End *e, const Content *c, int n, double tolerance) {
  unsigned char *want = malloc(e->bytes);
  long changed = 0;
  draw(e, c, n, want);
  for (int i = 0; i < n && tolerance; i++) {
    unsigned char *w = want + place_of(e, i), *got = e->memory + place_of(e, i);
    if (!memcmp(w, got, SIZES[c->kind]) || (c->kind <= FLOATS && !(fabs(value_at(c, w) - value_at(c, got)) <= tolerance))) continue;
    memcpy(w, got, SIZES[c->kind]), changed++;
  }
  size_t at = memcmp(want, e->memory, e->bytes) ? 0 : e->bytes;
  while (at < e->bytes && want[at] == e->memory[at]) at++;
  CHECK(at == e->bytes, "byte %zu of %zu is %d, not %d", at, e->bytes, e->memory[at], want[at]);
  free(want);
  return changed;
}
