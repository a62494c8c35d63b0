// Finding what else the process has loaded.
#include "shim.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *object_of(void *address) {
  Dl_info info;
  return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

struct nth {
  int skip;
  const char *name;
};

static int pick(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  struct nth *n = data;
  if (n->skip--) return 0;
  n->name = info->dlpi_name;
  return 1;
}

// Looks after us in the global scope, and then in libraries opened with RTLD_LOCAL,
// as Python opens MPI. Those have no say in the global scope's names.
void *find(const char *name) {
  void *found = dlsym(RTLD_NEXT, name), *global = dlsym(RTLD_DEFAULT, name);
  for (int i = 1; !found; i++) {
    struct nth n = {i, NULL};
    if (!dl_iterate_phdr(pick, &n)) break;
    void *library = dlopen(n.name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    found = dlsym(library, name);
    if (found == global || object_of(found) == object_of(&shared)) found = NULL;
    if (!found) dlclose(library); // Otherwise it must stay, since we keep the address.
  }
  dlerror();
  return found;
}

void resolve(struct next_in_line *next, const char *pmpi_name, void *narrowed) {
  void *real = find(pmpi_name), *front = find(pmpi_name + 1);
  const int stem = strlen(pmpi_name) - strlen("_c");
  if (!real && !front && !strcmp(pmpi_name + stem, "_c")) {
    char int_name[64];
    snprintf(int_name, sizeof int_name, "%.*s", stem, pmpi_name);
    if ((next->int_form = find(int_name))) real = narrowed;
  }
  if (!real && !front) {
    fprintf(stderr, "skein: the program called %s, which no library of its own defines\n", pmpi_name + 1);
    exit(127);
  }
  // A serial stand-in for MPI has only the MPI_ names.
  next->front = object_of(front) == object_of(real) ? NULL : front;
  __atomic_store_n(&next->real, real ? real : front, __ATOMIC_RELEASE);
}

static int has_go_note(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size, (void)data;
  for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
    if (p->p_type != PT_NOTE) continue;
    const size_t pad = p->p_align == 8 ? 7 : 3;
    const char *at = (const char *)(info->dlpi_addr + p->p_vaddr), *end = at + p->p_memsz;
    while (at + sizeof(ElfW(Nhdr)) + 4 <= end) {
      const ElfW(Nhdr) *note = (const void *)at;
      if (note->n_namesz == 4 && !strcmp(at + sizeof *note, "Go")) return 1;
      at += ((sizeof *note + note->n_namesz + pad) & ~pad) + ((note->n_descsz + pad) & ~pad);
    }
  }
  return 0;
}

// Go's linker leaves a note unless it is told not to; cgo exports the symbol.
int go_is_loaded(void) { return dl_iterate_phdr(has_go_note, NULL) || dlsym(RTLD_DEFAULT, "_cgo_topofstack"); }
