// Reading a collective's arguments, and finding what keeps it from being compressed.
#pragma once

#include "hook.h"

// Fills in all of a call that follows from its arguments alone.
void describe(struct call *call, const struct hook *h, const arguments a);

// Sets the size of a call that has its state, and gives the first reason that applies.
// With valid arguments all ranks get the same, except that of a call sized by pair.
enum reason examine(struct call *call);

// Whether only the two ends of each message know its length.
static inline int sized_by_pair(enum kind kind) { return kind == ALLTOALLV || kind == GATHERV || kind == SCATTERV; }
