// Keeping setuid and its relatives apart from threads that hold their signals.
//
// The C library changes the IDs of every thread by a signal, and keeps its list of threads locked until all
// have answered. A thread in Go does not answer, and may be waiting for Go to start another thread, which
// needs that list. So the shim defines these functions, and they wait until no thread holds its signals.
#pragma once

// Keeps the IDs from changing until rt_credentials_unpin. It reports false if they are changing now. Pins may nest.
int rt_credentials_try_pin(void);
void rt_credentials_unpin(void);
