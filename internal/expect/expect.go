// Package expect has checks for test code that runs on ranks. They panic, since
// a rank may be another process: skein.Run reports a panic as that rank's
// error, with its stack.
package expect

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
)

// Check expects no error.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// OK expects no error, and passes the value on.
func OK[T any](x T, err error) T {
	Check(err)
	return x
}

// Same expects equal values. A nil slice equals an empty one.
func Same[T any](what string, got, want T) {
	if !reflect.DeepEqual(got, want) && fmt.Sprint(got) != fmt.Sprint(want) {
		panic(fmt.Sprintf("%s is %v, want %v", what, got, want))
	}
}

// Fails expects an error whose message holds text.
func Fails(err error, text string) {
	if err == nil || !strings.Contains(err.Error(), text) {
		panic(fmt.Sprintf("got the error %v, want one with %q", err, text))
	}
}

// ErrorOf drops a call's value.
func ErrorOf[T any](_ T, err error) error { return err }

// RankMain makes a rank's main function of one that uses these checks.
func RankMain(f func(*skein.Comm)) func(*skein.Comm) error {
	return func(c *skein.Comm) error {
		f(c)
		return nil
	}
}

// RunLocal expects f to succeed on goroutine ranks, within a time limit.
func RunLocal(t *testing.T, ranks int, f func(*skein.Comm), opts ...skein.Option) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	if err := skein.RunLocal(ctx, ranks, RankMain(f), opts...); err != nil {
		t.Fatal(err)
	}
}
