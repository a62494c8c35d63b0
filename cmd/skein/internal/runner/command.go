package runner

import (
	"path/filepath"
	"strings"
)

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
