package memory

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestViewsShareMemory(t *testing.T) {
	words := []uint32{0x04030201, 0x08070605}
	b := Bytes(words)
	if !slices.Equal(b, []byte{1, 2, 3, 4, 5, 6, 7, 8}) {
		t.Fatalf("Bytes gives %v", b)
	}
	View[uint32](b[4:])[0] = 9
	*Object[uint16](b) = 0
	Of(&words[0])[3] = 0
	if !slices.Equal(words, []uint32{0x030000, 9}) {
		t.Errorf("after writes through the views, the words are %#x", words)
	}
}

func TestViewTakesWholeValues(t *testing.T) {
	b := Bytes(make([]uint64, 2))
	for n, want := range map[int]int{0: 0, 7: 0, 8: 1, 15: 1, 16: 2} {
		if got := View[uint64](b[:n]); len(got) != want || cap(got) != want {
			t.Errorf("%d bytes give %d values with room for %d, want %d", n, len(got), cap(got), want)
		}
	}
	if len(View[struct{}](b)) != 0 || len(Bytes([]float64(nil))) != 0 || Of[int](nil) != nil {
		t.Error("a view of nothing is not empty")
	}
}

func TestObjectRefusesShortBytes(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("7 bytes passed for a uint64")
		}
	}()
	Object[uint64](make([]byte, 8)[:7])
}

func TestSameAndOverlap(t *testing.T) {
	b := make([]byte, 8)
	for i, c := range []struct {
		x, y          []byte
		same, overlap bool
	}{
		{b, b[:1], true, true},
		{b[:4], b[3:], false, true},
		{b, b[2:3], false, true},
		{b[:4], b[4:], false, false},
		{b, b[:0], false, false},
		{b, slices.Clone(b), false, false},
		{nil, nil, false, false},
	} {
		if Same(c.x, c.y) != c.same || Same(c.y, c.x) != c.same || Overlap(c.x, c.y) != c.overlap || Overlap(c.y, c.x) != c.overlap {
			t.Errorf("case %d: want Same %v and Overlap %v, in either order", i, c.same, c.overlap)
		}
	}
}

func TestTypesWithPointersAreRefused(t *testing.T) {
	type flat struct {
		Position [3]float64
		Phase    complex128
		Alive    bool
	}
	type nested struct {
		Body flat
		Tags [2]struct{ Name string }
	}
	if err := CheckElement(reflect.TypeFor[flat]()); err != nil {
		t.Error(err)
	}
	if err := CheckFlat(reflect.TypeFor[struct{}]()); err != nil {
		t.Error(err)
	}
	for typ, want := range map[reflect.Type]string{
		reflect.TypeFor[nested]():      "in field Tags.Name, a string",
		reflect.TypeFor[[]byte]():      "in a []uint8",
		reflect.TypeFor[[1]*int]():     "in a *int",
		reflect.TypeFor[map[int]int](): "holds pointers",
		reflect.TypeFor[error]():       "holds pointers",
		reflect.TypeFor[struct{}]():    "size zero",
	} {
		if err := CheckElement(typ); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", typ, err, want)
		}
	}
}

func newInt() *int { return new(int) }

func TestFreeListKeepsUpToItsLimit(t *testing.T) {
	l, a, b, c := FreeList[int]{Limit: 2}, newInt(), newInt(), newInt()
	l.Put(a)
	l.Put(b)
	l.Put(c)
	if l.Take(newInt) != b || l.Take(newInt) != a {
		t.Error("the values do not come back last in, first out")
	}
	if x := l.Take(newInt); x == nil || x == a || x == b || x == c {
		t.Error("an empty list did not create a value")
	}
	if allocs := testing.AllocsPerRun(100, func() { l.Put(l.Take(newInt)) }); allocs != 0 {
		t.Errorf("a steady loop allocates %v times", allocs)
	}
}

func TestFreeListGivesAValueToOneGoroutineAtATime(t *testing.T) {
	const goroutines, rounds = 4, 10000
	var l FreeList[int]
	var all sync.WaitGroup
	for range goroutines {
		all.Go(func() {
			for range rounds {
				uses := l.Take(newInt)
				*uses++
				l.Put(uses)
			}
		})
	}
	all.Wait()
	total := 0
	for _, uses := range l.idle {
		total += *uses
	}
	if total != goroutines*rounds || len(l.idle) > goroutines {
		t.Errorf("%d values were used %d times, want at most %d and %d times", len(l.idle), total, goroutines, goroutines*rounds)
	}
}
