// Package install finds the preloaded library that belongs to the running
// command, and builds it for a command that was installed alone.
package install

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// The names under which the library can be preloaded.
const (
	Library        = "libskein.so"
	AdaCompLibrary = "libadacomp.so"
)

// Core is the file that the library loads from its own directory.
const Core = "libskein-core.so"

// Locate returns the library's directory: ../lib from the command, where "make"
// and the archive put it, or else a directory in the user's cache that is named
// after the command's hash. If present is false, [Build] has yet to fill it.
func Locate() (dir string, present bool, err error) {
	command, err := os.Executable()
	if err != nil {
		return "", false, err
	}
	if dir = filepath.Join(command, "..", "..", "lib"); exists(filepath.Join(dir, Library)) {
		return dir, true, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", false, fmt.Errorf("%s is not in %s, and there is no cache directory to build it in: %w", Library, dir, err)
	}
	key, err := digest(command)
	if err != nil {
		return "", false, err
	}
	dir = filepath.Join(cache, "skein", key)
	return dir, exists(filepath.Join(dir, Library)), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func digest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)[:8]), nil
}
