package ranktest

import (
	"fmt"
	"reflect"
	"strings"
)

// A case has no testing.T under MPI, so the functions here fail it by
// panicking. The job then ends with the rank's number and a stack that shows
// the line.

// Check fails the case on an error.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is v, and fails the case on an error.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// ErrorOf returns only the error of a call with two results.
func ErrorOf[T any](_ T, err error) error { return err }

// Equal fails the case unless got is deeply equal to want.
func Equal[T any](got, want T) {
	if !reflect.DeepEqual(got, want) {
		panic(fmt.Sprintf("got %.400s, want %.400s", fmt.Sprint(got), fmt.Sprint(want)))
	}
}

// Assert fails the case unless ok.
func Assert(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

// Refused fails the case unless err is an error whose text has all the parts.
func Refused(err error, parts ...string) {
	for _, part := range parts {
		Assert(err != nil && strings.Contains(err.Error(), part), "got the error %v, want one with %q", err, part)
	}
}
