#include "cursor.h"

#include <string.h>
#include <sys/syscall.h>

static void cursor_copy(struct socket_cursor theirs, uint8_t *ours, size_t bytes, int into_theirs) {
  while (bytes) {
    const struct iovec run = socket_cursor_run(&theirs);
    const size_t length = socket_min(run.iov_len, bytes);
    memcpy(into_theirs ? run.iov_base : ours, into_theirs ? ours : run.iov_base, length);
    socket_cursor_advance(&theirs, length);
    ours += length;
    bytes -= length;
  }
}

void socket_cursor_copy_out(struct socket_cursor from, void *to, size_t bytes) { cursor_copy(from, to, bytes, 0); }
void socket_cursor_copy_in(struct socket_cursor to, const void *from, size_t bytes) { cursor_copy(to, (void *)from, bytes, 1); }

// The kernel copies within one process too, and checks the caller's side as it does for a socket.
// Where a sandbox refuses the call, an invalid buffer raises a signal as it would in memcpy.
static size_t cursor_copy_checked(struct socket_cursor theirs, uint8_t *ours, size_t bytes, int into_theirs) {
  static _Atomic pid_t process;
  static _Atomic int refused;
  const int error = errno;
  size_t done = 0;
  if (!process) process = getpid();
  while (done < bytes && !refused) {
    struct socket_vectors v;
    struct socket_cursor next = theirs;
    socket_vectors_clear(&v);
    const struct iovec own = {ours + done, socket_vectors_take(&v, &next, bytes - done)};
    const long copied = syscall(into_theirs ? SYS_process_vm_readv : SYS_process_vm_writev, (long)process, v.list, v.count, &own, 1L, 0L);
    if (copied < 0 && errno != EFAULT) refused = 1;
    else if (copied < (long)own.iov_len) {
      errno = error;
      return done + (copied > 0 ? copied : 0);
    } else {
      theirs = next;
      done += copied;
    }
  }
  cursor_copy(theirs, ours + done, bytes - done, into_theirs);
  errno = error;
  return bytes;
}

size_t socket_cursor_gather(struct socket_cursor from, void *to, size_t bytes) { return cursor_copy_checked(from, to, bytes, 0); }
size_t socket_cursor_scatter(struct socket_cursor to, const void *from, size_t bytes) { return cursor_copy_checked(to, (void *)from, bytes, 1); }
