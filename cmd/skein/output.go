package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// outputPath returns the path to write for the output name, with links
// resolved. An existing file is an error, unless force is set.
func outputPath(name string, force bool) (string, error) {
	old, err := os.Stat(name)
	switch {
	case name == "":
		return "", errors.New("the name of the output is empty")
	case errors.Is(err, fs.ErrNotExist):
		return name, nil
	case err != nil:
		return "", err
	case !old.Mode().IsRegular():
		return "", fmt.Errorf("the output %s is not a regular file", name)
	case !force:
		return "", fmt.Errorf("the output %s exists; name another, or replace it with --force", name)
	}
	return filepath.EvalSymlinks(name)
}

// writeAtomically writes a temporary file beside path, and renames it once its
// bytes are on the disk.
func writeAtomically(path string, mode fs.FileMode, write func(io.Writer) error) (size int64, err error) {
	f, err := os.CreateTemp(filepath.Dir(path), ".skein-*")
	if err != nil {
		return 0, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if err = write(f); err == nil {
		size, err = f.Seek(0, io.SeekCurrent)
		err = errors.Join(err, f.Sync())
		_ = f.Chmod(mode) // some file systems have no modes
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return 0, errors.Join(err, os.Remove(f.Name()))
	}
	return size, nil
}
