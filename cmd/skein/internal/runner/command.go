package runner

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// cannotRun explains why a command did not start. No shell reads the command, so it says what to do about a first
// word that only a shell would understand.
func cannotRun(name string, err error) error {
	err = fmt.Errorf("cannot run %s: %w", name, cmp.Or(errors.Unwrap(err), err))
	switch {
	case strings.ContainsAny(name, " \t\n"):
		return fmt.Errorf("%w\nIf that is the whole command, take the quotes off it, or give it to a shell: sh -c '...'", err)
	case strings.Contains(name, "="):
		return fmt.Errorf("%w\nTo set a variable, start the command with: env %s", err, name)
	}
	return err
}

// A Wrapper is one "skein run" among the words of a command. The words from Start to FlagsEnd are those two
// and their flags, and the program's name is the word at Program.
type Wrapper struct {
	Start, FlagsEnd, Program int
	Flags                    []string // their names, without dashes
}

// FindWrappers lists every "skein run" in a command. A launcher may be given several programs, and so several.
func FindWrappers(command []string) (found []Wrapper) {
	for i := 1; i < len(command); i++ {
		if command[i] != "run" || filepath.Base(command[i-1]) != "skein" {
			continue
		}
		w := Wrapper{Start: i - 1}
		for i++; i < len(command) && strings.HasPrefix(command[i], "--") && command[i] != "--"; i++ {
			flag, _, hasValue := strings.Cut(command[i][2:], "=")
			if w.Flags = append(w.Flags, flag); !hasValue {
				i++
			}
		}
		w.FlagsEnd = min(i, len(command))
		if w.Program = w.FlagsEnd; i < len(command) && command[i] == "--" {
			w.Program++
		}
		found, i = append(found, w), w.Program
	}
	return found
}
