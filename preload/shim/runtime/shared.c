#include "shared.h"

struct shared shared;
