package shm

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func create(t *testing.T, pages int) (*File, int) {
	t.Helper()
	page := os.Getpagesize()
	f, err := Create(pages * page)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.Close(); err != nil || mappings.Load() != 0 {
			t.Errorf("Close: %v, with %d mappings booked", err, mappings.Load())
		}
	})
	return f, page
}

func TestViewsShareTheFile(t *testing.T) {
	f, page := create(t, 3)
	whole, err := f.Map(Span{0, 3 * page})
	if err != nil {
		t.Fatal(err)
	}
	defer whole.Close()
	view, err := f.Map(Span{2 * page, page}, Span{0, page})
	if err != nil {
		t.Fatal(err)
	}
	defer view.Close()
	copy(view.Bytes()[page-1:], "ab")
	if all := whole.Bytes(); all[3*page-1] != 'a' || all[0] != 'b' {
		t.Errorf("the file's last and first bytes are %q and %q", all[3*page-1], all[0])
	}
	if err := view.Close(); err != nil || view.Bytes() != nil {
		t.Errorf("Close: %v, leaving %d bytes", err, len(view.Bytes()))
	}
}

func TestFailuresAreErrors(t *testing.T) {
	f, page := create(t, 2)
	for want, spans := range map[string][]Span{
		"invalid argument": {{0, page}, {1, page}},
		"reserving":        {{0, 1 << 60}},
		"max_map_count":    slices.Repeat([]Span{{0, page}}, 1000),
	} {
		taken := mappingLimit()/4*3 - 999
		mappings.Add(taken)
		if _, err := f.Map(spans...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		mappings.Add(-taken)
	}
}

func TestOpenFindsOnlyTheFileNamed(t *testing.T) {
	f, page := create(t, 1)
	other, err := Open(f.Handle())
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	written, err1 := f.Map(Span{0, page})
	read, err2 := other.Map(Span{0, page})
	if err1 != nil || err2 != nil {
		t.Fatal(err1, err2)
	}
	defer read.Close()
	data := written.Bytes()
	data[7] = 1
	if err := written.Abandon(); err != nil {
		t.Fatal(err)
	}
	if data[7] = 2; read.Bytes()[7] != 1 {
		t.Errorf("read %d, want what was written before the view was abandoned", read.Bytes()[7])
	}

	wrong := f.Handle()
	wrong.Token[0]++
	if _, err := Open(wrong); err == nil {
		t.Error("opened a file with another token")
	}
}
