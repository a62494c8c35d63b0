#include "credentials.h"

#include <dlfcn.h>
#include <grp.h>
#include <pthread.h>
#include <unistd.h>

// Each row is a name, its parameters and its arguments. initgroups calls setgroups by a way that has no hook.
#define SETTERS(X)                                               \
  X(setuid, (uid_t u), (u))                                      \
  X(setgid, (gid_t g), (g))                                      \
  X(seteuid, (uid_t u), (u))                                     \
  X(setegid, (gid_t g), (g))                                     \
  X(setreuid, (uid_t r, uid_t e), (r, e))                        \
  X(setregid, (gid_t r, gid_t e), (r, e))                        \
  X(setresuid, (uid_t r, uid_t e, uid_t s), (r, e, s))           \
  X(setresgid, (gid_t r, gid_t e, gid_t s), (r, e, s))           \
  X(setgroups, (size_t n, const gid_t *groups), (n, groups))     \
  X(initgroups, (const char *user, gid_t group), (user, group))

static struct {
#define DECLARE(name, parameters, arguments) int(*name) parameters;
  SETTERS(DECLARE)
} next;

// A pin is a reader. By default readers pass a waiting writer, as they must: one thread in Go may be waiting for another to enter.
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static pid_t lock_process;
static _Thread_local int pins;

int rt_credentials_try_pin(void) { return !pthread_rwlock_tryrdlock(&lock) && ++pins; }

void rt_credentials_unpin(void) {
  if (pins) pins--, pthread_rwlock_unlock(&lock);
}

// A forked child has none of the threads that held the lock.
static void renew_lock(void) { lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER, lock_process = getpid(), pins = 0; }

static void find_setters(void) {
#define FIND(name, parameters, arguments) next.name = dlsym(RTLD_NEXT, #name);
  SETTERS(FIND)
}

// It runs before main, since dlsym cannot be called from a signal handler.
__attribute__((constructor)) static void prepare(void) {
  find_setters();
  renew_lock();
  pthread_atfork(NULL, NULL, renew_lock);
}

// Reports whether it took the lock. A thread cannot wait for its own pin, and a child of vfork or clone has no lock of its own.
static int begin_change(void) {
  if (!next.initgroups) find_setters(); // Another library's constructor may come before ours.
  return !pins && getpid() == lock_process && !pthread_rwlock_wrlock(&lock);
}

#define DEFINE(name, parameters, arguments)                      \
  __attribute__((visibility("default"))) int name parameters {   \
    const int locked = begin_change();                           \
    const int result = next.name arguments;                      \
    if (locked) pthread_rwlock_unlock(&lock);                    \
    return result;                                               \
  }
SETTERS(DEFINE)
