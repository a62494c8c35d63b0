// Point-to-point sends, which are only counted, for the report.
#include "shim.h"

static int counted(int error, int64_t count, word type, int to) {
  nested--;
  if (!error && to != shared.proc_null) {
    __atomic_add_fetch(&shared.sends, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&shared.sent_bytes, bytes_of(count, type), __ATOMIC_RELAXED);
  }
  return error;
}

#define COUNTED(name, parameters, arguments)                     \
  HOOK(name, parameters, arguments) {                            \
    if (!shared.counting || nested) return REAL(name) arguments; \
    nested++;                                                    \
    return counted(REAL(name) arguments, n, type, to);           \
  }

#define SEND(blocking, immediate, count_t)                                                                         \
  COUNTED(blocking, (word data, count_t n, word type, int to, int tag, word comm), (data, n, type, to, tag, comm)) \
  COUNTED(immediate, (word data, count_t n, word type, int to, int tag, word comm, word request),                  \
          (data, n, type, to, tag, comm, request))

#define SENDS(c, count_t)                                                                                     \
  SEND(Send##c, Isend##c, count_t)                                                                            \
  SEND(Ssend##c, Issend##c, count_t)                                                                          \
  SEND(Bsend##c, Ibsend##c, count_t)                                                                          \
  SEND(Rsend##c, Irsend##c, count_t)                                                                          \
  COUNTED(Sendrecv##c,                                                                                        \
          (word data, count_t n, word type, int to, int tag, word out, count_t m, word out_type, int from,    \
           int from_tag, word comm, word status),                                                             \
          (data, n, type, to, tag, out, m, out_type, from, from_tag, comm, status))                           \
  COUNTED(Sendrecv_replace##c,                                                                                \
          (word data, count_t n, word type, int to, int tag, int from, int from_tag, word comm, word status), \
          (data, n, type, to, tag, from, from_tag, comm, status))

SENDS(, int)
SENDS(_c, int64_t)
