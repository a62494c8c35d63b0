// Finding what else the process has loaded.
#pragma once

#include "shared.h"

// Returns the next definition of a name after the shim's, or null.
void *rt_symbol_find(const char *name);

// Returns the address of a library's variable, or null.
void *rt_symbol_find_variable(const char *name);

// A loaded library, or the executable. All is zero for an address that lies in neither.
struct object {
  word start, length; // The addresses that it spans.
  const char *path;
};

struct object rt_object_at(const void *address);

int rt_go_is_loaded(void);
