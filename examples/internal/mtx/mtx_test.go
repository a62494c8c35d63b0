package mtx

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const clean = "%%MatrixMarket matrix coordinate real symmetric\n% a comment\n3 3 2\n1 1 2.5\n3 2 -1e-3\n"

func read(t *testing.T, text string) (*Matrix, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.mtx")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := &Matrix{Rows: 3, Cols: 3, Mirror: 1, Entries: []Entry{{0, 0, 2.5}, {2, 1, -1e-3}}}
	for _, text := range []string{
		clean, "\ufeff" + clean, "\n" + clean + "\n\n", strings.TrimSpace(clean), strings.ToUpper(clean), clean[1:],
		strings.ReplaceAll(clean, "\n", " \r\n"), strings.ReplaceAll(clean, " ", "\t "), strings.Replace(clean, "e-3", "D-3", 1),
	} {
		if got, err := read(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{clean, "", "ends before"},
		{"%%MatrixMarket", "hello", "line 1: a Matrix Market file starts"},
		{"coordinate", "array", `"array"`},
		{"real", "complex", `"complex"`},
		{"3 3 2", "3 4 2", "3 by 4"},
		{"3 3 2", "3 3 9", "has 2 entries, and its header says 9"},
		{"3 2 -", "4 2 -", `line 5: row "4"`},
		{"1 1 2.5", "1 0 2.5", `line 4: column "0"`},
		{"2.5", "2,5", `line 4: value "2,5"`},
		{" 2.5", "", "line 4"},
	} {
		if _, err := read(t, strings.Replace(clean, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), "a.mtx: ") || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %q", c[1], err, c[2])
		}
	}
}
