// Command nosignals edits a library that Go has linked, so that its runtime leaves
// signals alone.
//
// The runtime installs handlers, and unblocks signals on every thread that it runs on,
// by the flags in its table of signals. It does so as the library is loaded, before any
// code of ours can run, and has no setting against it. With the flags cleared it does neither.
package main

import (
	"debug/elf"
	"fmt"
	"log"
	"os"
	"slices"
)

// The table has an entry for each signal from 0: 32 bits of flags, padding, and a string.
const (
	table      = "runtime.sigtable"
	entries    = 65
	entryBytes = 24
	flagBytes  = 4
)

// The C library's own signals keep their flags: every thread must answer them, or setuid would hang.
const sigcancel, sigsetxid = 32, 33

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: nosignals LIBRARY")
	}
	if err := clearFlags(os.Args[1]); err != nil {
		log.Fatalf("nosignals: %s: %v", os.Args[1], err)
	}
}

func clearFlags(path string) error {
	start, err := findTable(path)
	if err != nil {
		return err
	}
	library, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for signal := range uint64(entries) {
		if signal != sigcancel && signal != sigsetxid {
			clear(library[start+signal*entryBytes:][:flagBytes])
		}
	}
	return os.WriteFile(path, library, 0o644)
}

// findTable gives the table's offset in the file.
func findTable(path string) (uint64, error) {
	f, err := elf.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	if err != nil {
		return 0, fmt.Errorf("%w: strip it only after it is built", err)
	}
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == table })
	if i < 0 || symbols[i].Size != entries*entryBytes {
		return 0, fmt.Errorf("this version of Go has no %s of %d bytes", table, entries*entryBytes)
	}
	section := f.Sections[symbols[i].Section]
	return section.Offset + symbols[i].Value - section.Addr, nil
}
