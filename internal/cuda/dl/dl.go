//go:build cgo && linux

// Package dl opens shared libraries and calls their functions. Every argument
// is an integer or an address, which amd64 and arm64 pass alike.
package dl

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uintptr_t word;
typedef struct { word at[11]; } words;
typedef struct { char bytes[128]; } block;

// dlerror belongs to the thread, so it is read before Go can change threads.
static word open_library(const char *name, int resident, char *why, size_t room) {
	void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | (resident ? RTLD_NOLOAD : 0));
	const char *text = library ? NULL : dlerror();
	snprintf(why, room, "%s", text ? text : "not loaded");
	return (word)library;
}

static word find_symbol(word library, const char *name) {
	void *symbol = dlsym((void *)library, name);
	if (!symbol) dlerror();
	return (word)symbol;
}

static int read_loads(struct dl_phdr_info *info, size_t size, void *loads) {
	*(uint64_t *)loads = info->dlpi_adds;
	return 1;
}

static uint64_t count_loads(void) {
	uint64_t loads = 0;
	dl_iterate_phdr(read_loads, &loads);
	return loads;
}

static word call(word f, words a) {
	typedef word function(word, word, word, word, word, word, word, word, word, word, word);
	return ((function *)f)(a.at[0], a.at[1], a.at[2], a.at[3], a.at[4], a.at[5], a.at[6], a.at[7], a.at[8], a.at[9], a.at[10]);
}

static int call_with_block(word f, word *out, int a, block *b, int c) {
	return ((int (*)(word *, int, block, int))f)(out, a, *b, c);
}

static const char *text_at(word address) { return (const char *)address; }
*/
import "C"

import (
	"errors"
	"unsafe"
)

// Open loads a library, which then stays for the life of the process. With
// resident, it succeeds only if the process has loaded the library already.
func Open(name string, resident bool) (Library, error) {
	path := C.CString(name)
	defer C.free(unsafe.Pointer(path))
	var why [512]C.char
	var only C.int
	if resident {
		only = 1
	}
	library := C.open_library(path, only, &why[0], C.size_t(len(why)))
	if library == 0 {
		return 0, errors.New(C.GoString(&why[0]))
	}
	return Library(library), nil
}

// Loads is a count that grows whenever the process loads a library.
func Loads() uint64 { return uint64(C.count_loads()) }

// Find is the function of that name, or 0.
func (l Library) Find(name string) Function {
	symbol := C.CString(name)
	defer C.free(unsafe.Pointer(symbol))
	return Function(C.find_symbol(C.word(l), symbol))
}

// Call passes up to 11 arguments. Of an int result, only the low 32 bits count.
//
//go:uintptrescapes
func (f Function) Call(args ...uintptr) uintptr {
	var all C.words
	for i, arg := range args {
		all.at[i] = C.word(arg)
	}
	return uintptr(C.call(C.word(f), all))
}

// CallWithBlock calls int f(void **out, int a, struct b, int c), for a
// structure of 128 bytes that is passed by value.
func (f Function) CallWithBlock(out *uintptr, a int, b *[128]byte, c int) uintptr {
	return uintptr(C.call_with_block(C.word(f), (*C.word)(unsafe.Pointer(out)), C.int(a), (*C.block)(unsafe.Pointer(b)), C.int(c)))
}

// String is the C string at an address, or "" for 0.
func String(address uintptr) string { return C.GoString(C.text_at(C.word(address))) }
