// Proxy requests that move the core on while MPI waits for them, even in a wait that does not pass
// through the shim. They are MPICH's extended generalized requests, which cannot be persistent.
#pragma once

// Offers such requests to the core, if MPI has them.
void rt_polled_start(void);
