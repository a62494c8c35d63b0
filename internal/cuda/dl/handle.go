package dl

// Library is an open shared library.
type Library uintptr

// Function is the address of a C function.
type Function uintptr
