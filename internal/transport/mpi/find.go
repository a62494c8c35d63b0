//go:build cgo && linux

package mpi

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/internal/transport/launcher"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

const advice = "set SKEIN_MPI_LIB to the path of the launcher's MPI library"

// Find describes the library that [Init] would use, without initializing it.
func Find(lib string) (Info, error) {
	by, _ := launcher.Detect()
	l, err := open(lib, by)
	if err != nil {
		return Info{}, err
	}
	return Info{Path: l.Path, ABI: l.ABI.String(), Version: l.Version}, nil
}

func open(lib string, by launcher.Launcher) (*libmpi.Library, error) {
	// Find needs this too. UCX's hooks for its cache rewrite libc's mmap as UCX loads, while Go's threads may be
	// inside mmap.
	libmpi.PreventRegistrationCaches()
	name, source := lib, "SKEIN_MPI_LIB"
	if lib == "" {
		var err error
		if name, err = choose(by, libmpi.Exists); err != nil {
			return nil, err
		}
		source = "opening the MPI library"
	}
	l, err := libmpi.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	// Other mismatches may work, through PMIx. If they do not, the world's size shows it.
	if l.ABI == abi.OpenMPI && (by.Kind == launcher.Hydra || by.Kind == launcher.MVAPICH) {
		return nil, fmt.Errorf("%s is Open MPI's library, but %s started this program: %s", l.Path, by.Kind, advice)
	}
	return l, nil
}

// choose names the library that belongs to a launcher.
func choose(by launcher.Launcher, loadable func(name string) bool) (string, error) {
	var names []string
	switch by.Kind {
	case launcher.OpenMPI:
		names = slices.Concat(openMPINames, standardNames)
	case launcher.Hydra, launcher.MVAPICH:
		// MVAPICH comes first, since it is installed only where it is wanted.
		names = slices.Concat(mvapichNames, mpichNames, standardNames)
	default:
		return onlyLibrary(loadable)
	}
	if path := beside(by.Prefix, names); path != "" {
		return path, nil
	}
	if i := slices.IndexFunc(names, loadable); i >= 0 {
		return names[i], nil
	}
	return "", fmt.Errorf("%s started this program, but none of %s can be loaded: %s", by.Kind, strings.Join(names, ", "), advice)
}

// beside is the path of the first of names that the installation at prefix has, or empty.
func beside(prefix string, names []string) string {
	if prefix == "" {
		return ""
	}
	for _, name := range names {
		for _, dir := range []string{"lib", "lib64", "lib/release"} {
			path := filepath.Join(prefix, dir, name)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return ""
}

// onlyLibrary names the one MPI library that can be loaded, for launchers that belong to no particular MPI. A library
// with the standard ABI usually comes with a native one, and so does not count as a second.
func onlyLibrary(loadable func(name string) bool) (string, error) {
	var found []string
	for _, names := range [][]string{openMPINames, mpichNames, mvapichNames} {
		if i := slices.IndexFunc(names, loadable); i >= 0 {
			found = append(found, names[i])
		}
	}
	if len(found) > 1 {
		return "", fmt.Errorf("both %s and %s are on the loader's path: %s", found[0], found[1], advice)
	}
	if len(found) == 1 {
		return found[0], nil
	}
	if i := slices.IndexFunc(standardNames, loadable); i >= 0 {
		return standardNames[i], nil
	}
	return "", fmt.Errorf("no MPI library is on the loader's path: %s", advice)
}
