package encoded

import (
	"encoding/gob"
	"reflect"
	"strings"
	"testing"
	"time"
)

// travels sends x several times, so that both new and kept coders are used.
func travels[S, R any](t *testing.T, x S, want R) {
	t.Helper()
	for range 4 {
		message, err := Encode(nil, x)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Decode[R](message); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%#v came as %#v, %v", x, got, err)
		}
	}
}

func TestValuesTravelByGobsRules(t *testing.T) {
	type node struct {
		When time.Time
		Next *node
		Tags map[string][]int
	}
	type point struct{ X, Y int }
	type holder struct{ Items []any }
	gob.Register(point{})
	full := node{time.Unix(5, 0).UTC(), &node{}, map[string][]int{"a": {1}}}
	travels(t, node{}, node{})
	travels(t, full, &full)
	travels(t, holder{[]any{1}}, holder{[]any{1}})
	travels(t, holder{[]any{point{1, 2}}}, holder{[]any{point{1, 2}}})
	travels(t, point{1, 2}, point{1, 2})
	travels(t, struct{ Y, Z int8 }{3, 4}, point{0, 3})
	travels(t, []float32{1, 2, 3}, []float32{1, 2, 3})
	travels(t, []int32{-1, 2}, []int64{-1, 2})
	travels(t, []int{}, []int(nil))
	travels[any, any](t, []int{7}, []int{7})
}

func TestOtherMessagesAreRefused(t *testing.T) {
	floats, _ := Encode(nil, []float64{1})
	text, _ := Encode(nil, "text")
	for _, message := range [][]byte{nil, floats, text, text[1:], []byte("no encoded value")} {
		if got, err := Decode[[]int](message); err == nil {
			t.Errorf("%q came as %v", message, got)
		}
	}
}

func errorOf[S, R any](x S) error {
	message, err := Encode(nil, x)
	if err == nil {
		_, err = Decode[R](message)
	}
	return err
}

func TestErrorsNameTheCallersTypes(t *testing.T) {
	type hidden struct{ n int }
	type point struct{ X int }
	type label struct{ X string }
	for want, err := range map[string]error{
		"type func() cannot be encoded":         errorOf[func(), int](func() {}),
		"type chan []int cannot be encoded":     errorOf[chan []int, int](nil),
		"received type string":                  errorOf[string, int]("text"),
		"received type []float64":               errorOf[[]float64, []string]([]float64{1}),
		"received type map[string][]int":        errorOf[map[string][]int, int](nil),
		"encoded.hidden has no exported fields": errorOf[hidden, hidden](hidden{1}),
		"point.X":                               errorOf[point, label](point{1}),
		"for interface: encoded.label":          errorOf[any, any](label{}),
		"func()":                                errorOf[int, func()](1),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "boxed") {
			t.Errorf("the error %q should say %q", err, want)
		}
	}
}
