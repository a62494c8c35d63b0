// Point-to-point sends, which are only counted, for the report.
#include "counters.h"
#include "datatypes.h"
#include "slow.h"

int counted_send(const struct hook *h, arguments a) {
  const int error = call_mpi(h, a, NULL);
  struct derived *derived;
  if (!error && shared.counting && !nested && (int)a[h->peer] != shared.proc_null)
    count_call(&shared.sends, bytes_of(a[h->send.count], a[h->send.type], &derived));
  return error;
}
