// Knows nothing of MPI, and opens a plug-in that does with RTLD_LOCAL, as Python would.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  void *plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  if (!plugin) return fprintf(stderr, "%s\n", dlerror()), 1;
  return ((int (*)(void))dlsym(plugin, "main"))();
}
