// A preload that takes a transport's reads straight to the kernel, as a library for kernel bypass would.
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t readv(int fd, const struct iovec *buffers, int count) { return syscall(SYS_readv, fd, buffers, count); }
ssize_t recv(int fd, void *bytes, size_t length, int flags) { return syscall(SYS_recvfrom, fd, bytes, length, flags, NULL, NULL); }
