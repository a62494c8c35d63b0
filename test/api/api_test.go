// Package api holds the exported API of the public packages to its record in
// api.txt, a line for each fact that a user's program may rely on.
package api

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

const record = "api.txt"

var private = regexp.MustCompile(`/(internal|bench|cmd|examples|preload|test)(/|$)`)

func TestAPIIsAsRecorded(t *testing.T) {
	var now []string
	for _, pkg := range publicPackages(t) {
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				for _, fact := range facts(pkg.Scope().Lookup(name)) {
					now = append(now, pkg.Name()+": "+fact+"\n")
				}
			}
		}
	}
	if testenv.Updating() {
		testenv.Golden(t, record, []byte(strings.Join(now, "")))
	}
	text, err := os.ReadFile(record)
	if err != nil {
		t.Fatal(err)
	}
	recorded := slices.Collect(strings.Lines(string(text)))
	if lost := without(recorded, now); lost != "" {
		t.Errorf("incompatible change: programs may rely on these, which no longer hold:\n%s", lost)
	}
	if added := without(now, recorded); added != "" {
		t.Errorf("these are new; if they are worth keeping for ever, run \"make api\":\n%s", added)
	}
}

func without(lines, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) }), "")
}

func publicPackages(t *testing.T) []*types.Package {
	t.Helper()
	job := testenv.Job{Dir: testenv.Root(t), Limit: 5 * time.Minute}
	paths := slices.DeleteFunc(strings.Fields(testenv.Run(t, job, "go", "list", "./...").OK(t).Stdout), private.MatchString)
	exports := testenv.Run(t, job, "go", append([]string{"list", "-export", "-f", "{{.Export}}"}, paths...)...).OK(t).Stdout
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.Split(exports, "\n")[slices.Index(paths, path)])
	})
	var packages []*types.Package
	for _, path := range paths {
		pkg, err := imports.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}

func facts(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", object.Name(), spell(object.Type()), object.Val().ExactString())}
	case *types.Func:
		return []string{"func " + object.Name() + signature(object.Signature())}
	case *types.TypeName:
		return typeFacts(object)
	}
	return []string{"var " + object.Name() + " " + spell(object.Type())}
}

func typeFacts(object *types.TypeName) []string {
	t, name := object.Type(), object.Name()
	declared := "type " + strings.TrimPrefix(spell(t), object.Pkg().Name()+".")
	var out []string
	if s, ok := t.Underlying().(*types.Struct); ok {
		out = append(out, declared+" struct")
		if types.Comparable(t) {
			out = append(out, "type "+name+" is comparable")
		}
		for f := range s.Fields() {
			if f.Exported() {
				out = append(out, fmt.Sprintf("field %s.%s %s", name, f.Name(), spell(f.Type())))
			}
		}
	} else {
		// An interface is one fact, since a new method breaks its implementations.
		out = append(out, declared+" "+spell(t.Underlying()))
	}
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if f, ok := m.Obj().(*types.Func); ok && f.Exported() {
			receiver := name
			if types.NewMethodSet(t).Lookup(f.Pkg(), f.Name()) == nil {
				receiver = "*" + name
			}
			out = append(out, fmt.Sprintf("method (%s) %s%s", receiver, f.Name(), signature(f.Signature())))
		}
	}
	return out
}

func spell(t types.Type) string {
	if s, ok := t.(*types.Signature); ok {
		return "func" + signature(s)
	}
	return types.TypeString(t, (*types.Package).Name)
}

// signature leaves out the names of parameters, on which no program relies.
func signature(s *types.Signature) string {
	var generic, in, out []string
	for p := range s.TypeParams().TypeParams() {
		generic = append(generic, p.Obj().Name()+" "+spell(p.Constraint()))
	}
	for v := range s.Params().Variables() {
		in = append(in, spell(v.Type()))
	}
	for v := range s.Results().Variables() {
		out = append(out, spell(v.Type()))
	}
	if s.Variadic() {
		in[len(in)-1] = "..." + strings.TrimPrefix(in[len(in)-1], "[]")
	}
	text := "(" + strings.Join(in, ", ") + ")"
	if len(generic) > 0 {
		text = "[" + strings.Join(generic, ", ") + "]" + text
	}
	if len(out) > 0 {
		text += " (" + strings.Join(out, ", ") + ")"
	}
	return text
}
