package install

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/skein-hpc/skein/internal/config"
)

// PreloadEnv returns the variables that make the loader preload the library in
// dir after whatever it preloads already, so that profilers still see the
// program's calls. If LD_PRELOAD has another copy of the library, the one in
// dir replaces it, under the same file name. Nothing is preloaded for a job that
// is [config.IsPlain].
func PreloadEnv(dir string, getenv func(string) string) (map[string]string, error) {
	if strings.ContainsAny(dir, ":;") {
		return nil, fmt.Errorf("the loader cannot preload from %s: move it to a path without a colon or semicolon", dir)
	}
	list, name := SplitPreload(getenv("LD_PRELOAD"))
	if name == Library && config.IsPlain(getenv) {
		return map[string]string{"LD_PRELOAD": strings.Join(list, ":")}, nil
	}
	env := map[string]string{}
	if strings.Contains(dir, " ") {
		// A space would end an entry of LD_PRELOAD, so put dir in the search path,
		// where spaces are allowed.
		env["LD_LIBRARY_PATH"] = strings.TrimSuffix(dir+":"+getenv("LD_LIBRARY_PATH"), ":")
	} else {
		name = filepath.Join(dir, name)
	}
	env["LD_PRELOAD"] = strings.Join(append(list, name), ":")
	return env, nil
}

// SplitPreload returns the entries of an LD_PRELOAD that are not Skein's, and the file name under which to preload Skein.
func SplitPreload(preload string) (others []string, name string) {
	name = Library
	for _, entry := range strings.FieldsFunc(preload, func(r rune) bool { return r == ':' || r == ' ' }) {
		switch filepath.Base(entry) {
		case AdaCompLibrary:
			name = AdaCompLibrary
		case Library:
		default:
			others = append(others, entry)
		}
	}
	return others, name
}
