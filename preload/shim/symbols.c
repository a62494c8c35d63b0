#include "symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

static int holds(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  const void **address = data;
  for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
    if (p->p_type != PT_LOAD || (uintptr_t)*address - (info->dlpi_addr + p->p_vaddr) >= p->p_memsz) continue;
    *address = info->dlpi_phdr;
    return 1;
  }
  return 0;
}

// dladdr would also search all of the library's symbols.
void *object_of(void *address) { return dl_iterate_phdr(holds, &address) ? address : NULL; }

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

static void *find_in(void *library, const char *name, void *global) {
  void *found = dlsym(library, name);
  return found == global || object_of(found) == object_of(&shared) ? NULL : found;
}

// Looks after us in the global scope, and then in libraries opened with RTLD_LOCAL,
// as Python opens MPI. Those have no say in the global scope's names. A walk through
// hundreds of them is slow, so the one that last had a name is asked first.
void *find(const char *name) {
  static void *_Atomic last;
  void *found = dlsym(RTLD_NEXT, name), *global = dlsym(RTLD_DEFAULT, name);
  if (!found && last) found = find_in(last, name, global);
  for (int i = 1; !found; i++) {
    struct nth n = {i, NULL};
    if (!dl_iterate_phdr(pick, &n)) break;
    void *library = dlopen(n.name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    if ((found = find_in(library, name, global))) last = library; // It must stay, since we keep the address.
    else dlclose(library);
  }
  dlerror();
  return found;
}

static struct mpi functions;

static void find_functions(void) {
  functions = (struct mpi){
      .comm_rank = find("PMPI_Comm_rank"),
      .comm_size = find("PMPI_Comm_size"),
      .comm_remote_size = find("PMPI_Comm_remote_size"),
      .comm_test_inter = find("PMPI_Comm_test_inter"),
      .topo_test = find("PMPI_Topo_test"),
      .cartdim_get = find("PMPI_Cartdim_get"),
      .cart_shift = find("PMPI_Cart_shift"),
      .cart_create = find("PMPI_Cart_create"),
      .graph_neighbors_count = find("PMPI_Graph_neighbors_count"),
      .graph_neighbors = find("PMPI_Graph_neighbors"),
      .graph_create = find("PMPI_Graph_create"),
      .dist_graph_neighbors_count = find("PMPI_Dist_graph_neighbors_count"),
      .dist_graph_neighbors = find("PMPI_Dist_graph_neighbors"),
      .dist_graph_create_adjacent = find("PMPI_Dist_graph_create_adjacent"),
      .comm_create_keyval = find("PMPI_Comm_create_keyval"),
      .comm_get_attr = find("PMPI_Comm_get_attr"),
      .comm_set_attr = find("PMPI_Comm_set_attr"),
      .type_create_keyval = find("PMPI_Type_create_keyval"),
      .type_get_attr = find("PMPI_Type_get_attr"),
      .type_set_attr = find("PMPI_Type_set_attr"),
      .win_create_keyval = find("PMPI_Win_create_keyval"),
      .win_get_attr = find("PMPI_Win_get_attr"),
      .win_set_attr = find("PMPI_Win_set_attr"),
      .type_size = find("PMPI_Type_size_x"),
      .pack_size = find("PMPI_Pack_size"),
      .test = find("PMPI_Test"),
      .get_status = find("PMPI_Request_get_status"),
      .testany = find("PMPI_Testany"),
      .testsome = find("PMPI_Testsome"),
      .wait = find("PMPI_Wait"),
      .start = find("PMPI_Start"),
      .request_free = find("PMPI_Request_free"),
      .grequest_start = find("PMPI_Grequest_start"),
      .grequest_complete = find("PMPI_Grequest_complete"),
      .probe = find("PMPI_Probe"),
      .iprobe = find("PMPI_Iprobe"),
      .mprobe = find("PMPI_Mprobe"),
      .improbe = find("PMPI_Improbe"),
      .get_elements = find("PMPI_Get_elements_x"),
      .set_elements = find("PMPI_Status_set_elements_x"),
      .test_cancelled = find("PMPI_Test_cancelled"),
      .set_cancelled = find("PMPI_Status_set_cancelled"),
      .type_contiguous = find("PMPI_Type_contiguous"),
      .type_create_struct = find("PMPI_Type_create_struct"),
      .type_commit = find("PMPI_Type_commit"),
      .type_free = find("PMPI_Type_free"),
      .error_class = find("PMPI_Error_class"),
      .comm_get_errhandler = find("PMPI_Comm_get_errhandler"),
      .comm_set_errhandler = find("PMPI_Comm_set_errhandler"),
      .comm_call_errhandler = find("PMPI_Comm_call_errhandler"),
      .errhandler_free = find("PMPI_Errhandler_free"),
      .comm_split = find("PMPI_Comm_split"),
      .comm_free = find("PMPI_Comm_free"),
      .barrier = find("PMPI_Barrier"),
      .get_version = find("PMPI_Get_version"),
  };
}

const struct mpi *mpi(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_functions);
  return &functions;
}

int decline_copy(word handle, int key, void *unused, void *value, void *copy, int *copied) {
  (void)handle, (void)key, (void)unused, (void)value, (void)copy;
  return *copied = 0;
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
