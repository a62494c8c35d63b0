package local

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/skein-hpc/skein/internal/memory"
)

// site is the stack of a goroutine that waits.
type site struct {
	stack [32]uintptr
	depth int
}

var idleSites memory.FreeList[site]

// here records the caller's stack. It returns nil outside checking mode, since
// recording takes a microsecond.
func (w *world) here() *site {
	if !w.check {
		return nil
	}
	s := idleSites.Take(func() *site { return new(site) })
	s.depth = runtime.Callers(2, s.stack[:])
	return s
}

func (s *site) release() {
	if s != nil {
		idleSites.Put(s)
	}
}

// describe names the call by which the program entered the library, and
// reports whether the tag that it waits with is the program's own.
func (s *site) describe() (call string, ownTag bool) {
	if s.depth == 0 {
		return "", true
	}
	frames, entry, collective := runtime.CallersFrames(s.stack[:s.depth]), "", false
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		switch pkg, inLibrary := packageOf(frame.File); {
		case frame.Function == "runtime.goexit":
			return ", in a non-blocking collective", false
		case !inLibrary:
			return fmt.Sprintf(", in %s at %s:%d", entry, path.Base(frame.File), frame.Line), !collective && strings.HasPrefix(entry, "skein.")
		default:
			entry = pkg + "." + nameOf(frame.Function)
			collective = collective || pkg == "plain" || strings.Contains(frame.Function, ".(*call).")
		}
	}
	return "", false
}

// packageOf names the package of a source file, and reports whether it is part
// of the library. It goes by the file, since an inlined closure takes the name
// of its caller's package.
func packageOf(file string) (pkg string, inLibrary bool) {
	_, own, _, _ := runtime.Caller(0)
	file, inModule := strings.CutPrefix(file, strings.TrimSuffix(own, "internal/transport/local/site.go"))
	top, _, nested := strings.Cut(file, "/")
	if pkg = "skein"; nested {
		pkg = path.Base(path.Dir(file))
	}
	return pkg, inModule && !strings.HasSuffix(file, "_test.go") && !slices.Contains([]string{"bench", "cmd", "examples", "test"}, top)
}

// nameOf is the last exported identifier in a function's full name, which
// leaves out receivers and closures.
func nameOf(function string) string {
	for _, part := range slices.Backward(strings.FieldsFunc(function, func(r rune) bool { return strings.ContainsRune("./[]-", r) })) {
		if unicode.IsUpper(rune(part[0])) {
			return part
		}
	}
	return path.Base(function)
}
