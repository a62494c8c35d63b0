package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"testing"
)

func TestOverlappingReceivesAreComparedAsASet(t *testing.T) {
	a, b := NewTypeID("int64", 8), NewTypeID("float64", 8)
	for _, c := range []struct {
		sent, received []TypeID
		ok             bool
	}{
		{[]TypeID{a, b}, []TypeID{b, a}, true},
		{[]TypeID{a, b}, []TypeID{bytesID, a}, true},
		{[]TypeID{bytesID}, []TypeID{a}, true},
		{[]TypeID{a}, []TypeID{b}, false},
		{[]TypeID{a, a}, []TypeID{bytesID, b}, false},
	} {
		var f flow
		for i := range c.sent {
			f.record(c.sent[i], c.received[i])
		}
		if err := f.compare(flowKey{}); (err == nil) != c.ok {
			t.Errorf("%v received as %v: %v", c.sent, c.received, err)
		}
	}
}

func TestSentinelsSurviveTwoProcesses(t *testing.T) {
	_, missing := os.Open("no such file")
	original := fmt.Errorf("reading: %w", errors.Join(io.EOF, missing))
	got := unpackError(packError(unpackError(packError(original))))
	if got.Error() != original.Error() || !errors.Is(got, io.EOF) || !errors.Is(got, fs.ErrNotExist) || errors.Is(got, fs.ErrExist) {
		t.Errorf("%q came back as %q, or with other sentinels", original, got)
	}
}
