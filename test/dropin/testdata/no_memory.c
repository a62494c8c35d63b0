// A library to preload, whose malloc and calloc fail whenever the shim calls them. A process that
// was refused memory says so as it ends.
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <string.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);

static size_t start, end;
static _Atomic long refusals;

static int find_shim(struct dl_phdr_info *info, size_t size, void *unused) {
  if (!strstr(info->dlpi_name, "/libskein.so")) return 0;
  for (int i = 0; i < info->dlpi_phnum; i++)
    if (info->dlpi_phdr[i].p_type == PT_LOAD) start = info->dlpi_addr, end = start + info->dlpi_phdr[i].p_vaddr + info->dlpi_phdr[i].p_memsz;
  return 1;
}

__attribute__((constructor)) static void on_load(void) { dl_iterate_phdr(find_shim, NULL); }

__attribute__((destructor)) static void on_unload(void) {
  if (refusals) fputs("the shim was refused memory\n", stderr);
}

static int refuses(void *caller) { return (size_t)caller >= start && (size_t)caller < end && ++refusals; }

void *malloc(size_t bytes) { return refuses(__builtin_return_address(0)) ? NULL : __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return refuses(__builtin_return_address(0)) ? NULL : __libc_calloc(count, bytes); }
