package main

import (
	"bufio"
	"context"
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// mpiDependency matches a line of ldd's for any of MPI's libraries, its bindings included.
var mpiDependency = regexp.MustCompile(`(?m)^\s*(?:\S*/)?(libmpi(?:ch|fort|cxx)?[._]\S*)`)

// describeProgram says what preloading would do for a program, or why it cannot work.
func describeProgram(ctx context.Context, name string) (string, error) {
	const fit = " can be preloaded into; --report stderr shows what Skein reaches"
	path, err := findProgram(name)
	if err != nil {
		return "", err
	}
	if _, err := buildinfo.ReadFile(path); err == nil {
		return "", fmt.Errorf("%s is a Go program, and a process has room for one Go runtime: import the skein package instead", name)
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		return "", fmt.Errorf("%s is set-user-ID or set-group-ID, so the loader ignores LD_PRELOAD", name)
	}
	file, err := elf.Open(path)
	if err != nil {
		return describeScript(name, path)
	}
	defer file.Close()
	if !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "", fmt.Errorf("%s is linked statically: link it with MPI's shared library", name)
	}
	// MPI is often a dependency of another library, so ask ldd, which resolves
	// those.
	ldd := exec.CommandContext(ctx, "ldd", "--", path)
	ldd.Env = append(os.Environ(), "LD_PRELOAD=", "LC_ALL=C")
	libraries, err := ldd.Output()
	switch {
	case err != nil || mpiDependency.Match(libraries):
		return name + fit, nil
	case definesMPI(file):
		return "", fmt.Errorf("%s has its MPI linked in statically: link it with MPI's shared library", name)
	case strings.Contains(string(libraries), "not found"):
		return name + " needs libraries that are not found here, so whether it uses MPI is unknown: load its modules first", nil
	}
	return name + " uses no MPI library, so Skein does nothing for it unless it opens one while it runs, as Python does", nil
}

// describeScript is for a file that is not a whole ELF program.
func describeScript(name, path string) (string, error) {
	if err := checkScript(path); err != nil {
		return "", fmt.Errorf("%s cannot be started: %w", name, err)
	}
	return name + " is a script, so Skein reaches the MPI programs that it starts; give doctor one of those", nil
}

// checkScript says why the kernel would refuse a script. Its own errors do not: a missing interpreter is "no such
// file", as if the script were missing. A file that cannot be read passes, since it may still be executable.
func checkScript(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	first, _ := bufio.NewReader(file).ReadSlice('\n') // The start of a long line is enough.
	line, isScript := strings.CutPrefix(strings.TrimSuffix(string(first), "\n"), "#!")
	words := strings.Fields(line)
	switch {
	case strings.HasPrefix(line, elf.ELFMAG):
		return errors.New("it is damaged, or was built for another kind of machine")
	case !isScript || len(words) == 0:
		return errors.New("it is neither a Linux program nor a script whose first bytes are a line such as #!/bin/sh")
	case strings.HasSuffix(line, "\r"):
		return errors.New("it has Windows line ends; convert it, as with dos2unix")
	}
	if _, err := os.Stat(words[0]); err != nil {
		return fmt.Errorf("its interpreter %s is not on this host", words[0])
	}
	return nil
}

func definesMPI(file *elf.File) bool {
	symbols, _ := file.Symbols() // a stripped program has none
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
		return s.Section != elf.SHN_UNDEF && (s.Name == "PMPI_Init" || s.Name == "PMPI_Init_thread")
	})
}
