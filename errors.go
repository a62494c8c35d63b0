package skein

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/internal/transport"
)

var (
	// ErrTruncated is in the error of a receive whose buffer was too short.
	// The message is consumed, and the buffer's contents are undefined.
	ErrTruncated = errors.New("the receive buffer is too short")

	// ErrClosed is in the error of a call on something that has been closed, before or during it.
	ErrClosed = errors.New("it is closed")
)

var errGoexit = errors.New("its goroutine exited without returning")

// RankError is an error and the rank that it came from.
type RankError struct {
	Rank int
	Err  error

	culprit *int // for a fault that ranks were told of, Rank as the whole job numbers it
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }

// Unwrap returns e.Err.
func (e *RankError) Unwrap() error { return e.Err }

// failed puts the name of a call before its error, if there is one.
func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("skein: %s: %w", call, public(err))
}

// public turns a transport's own error into one that users can test for.
func public(err error) error {
	switch e := err.(type) { //nolint:errorlint // What another error wraps, such as a job's cause, is not this call's.
	case *transport.RankError:
		return &RankError{Rank: e.Rank, Err: e.Err, culprit: e.Culprit}
	case *transport.MismatchError:
		return describeMismatch(e)
	case *transport.TruncatedError:
		return fmt.Errorf("%w: %s", ErrTruncated, e.Lengths())
	}
	if errors.Is(err, transport.ErrInterrupted) {
		return errEnded
	}
	return err
}
