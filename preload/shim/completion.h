// The calls that complete requests.
#pragma once

#include "shared.h"

// MPI_Wait, as the program's own would be.
int wait_for(word request, word status);
