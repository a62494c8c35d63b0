#include "symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

// On entry, the object's start is the address to look for.
static int describe_if_holder(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  struct object *o = data;
  word start = UINTPTR_MAX, end = 0;
  for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
    if (p->p_type != PT_LOAD) continue;
    if (start == UINTPTR_MAX) start = info->dlpi_addr + p->p_vaddr; // Segments are listed in order of address.
    end = info->dlpi_addr + p->p_vaddr + p->p_memsz;
  }
  if (o->start < start || o->start >= end) return 0;
  *o = (struct object){start, end - start, info->dlpi_name};
  return 1;
}

// dladdr would also search all of the library's symbols.
struct object rt_object_at(const void *address) {
  struct object o = {.start = (word)address};
  return dl_iterate_phdr(describe_if_holder, &o) ? o : (struct object){0};
}

struct nth {
  int skip;
  const char *name;
};

static int pick_nth(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  struct nth *n = data;
  if (n->skip--) return 0;
  n->name = info->dlpi_name;
  return 1;
}

static void *find_in(void *library, const char *name, void *global) {
  void *found = dlsym(library, name);
  return found == global || rt_object_at(found).start == rt_object_at(&shared).start ? NULL : found;
}

// Looks after the shim in the global scope, and then in libraries that were opened with RTLD_LOCAL, as
// Python opens MPI. A walk through hundreds of those is slow, so the one that last had a name is asked first.
void *rt_symbol_find(const char *name) {
  static void *_Atomic last;
  void *found = dlsym(RTLD_NEXT, name), *global = dlsym(RTLD_DEFAULT, name);
  if (!found && last) found = find_in(last, name, global);
  for (int i = 1; !found; i++) {
    struct nth n = {i, NULL};
    if (!dl_iterate_phdr(pick_nth, &n)) break;
    void *library = dlopen(n.name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    if ((found = find_in(library, name, global))) last = library; // It stays open, since the caller keeps the address.
    else dlclose(library);
  }
  dlerror();
  return found;
}

// Where the linker gave the executable a copy of the variable, that copy is the one in use.
void *rt_symbol_find_variable(const char *name) {
  void *global = dlsym(RTLD_DEFAULT, name);
  return global ? global : rt_symbol_find(name);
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

// Go's linker leaves an ELF note unless it is told not to. A program that uses cgo exports the symbol too.
int rt_go_is_loaded(void) { return dl_iterate_phdr(has_go_note, NULL) || dlsym(RTLD_DEFAULT, "_cgo_topofstack"); }
