package skein

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/transport"
)

var (
	// ErrTruncated is in the error of a receive whose buffer was too short.
	// The message is consumed, and the buffer's contents are undefined.
	ErrTruncated = errors.New("the receive buffer is too short")

	// ErrClosed is in the error of a call on something that has been closed, before or during it.
	ErrClosed = lifetime.ErrClosed
)

// RankError is an error and the rank that it came from.
type RankError struct {
	Rank int
	Err  error

	jobRank *int // Rank as the whole job numbers it, if a collective told all ranks of the error
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }

// Unwrap returns e.Err.
func (e *RankError) Unwrap() error { return e.Err }

// failed puts the name of a call before its error, if there is one.
func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return &callError{call, public(err)}
}

// callError is formatted only when it is read, since a cancelled or timed-out receive is no rare event.
type callError struct {
	call string
	err  error
}

func (e *callError) Error() string { return "skein: " + e.call + ": " + e.err.Error() }

func (e *callError) Unwrap() error { return e.err }

// public turns a transport's own error into one that users can test for.
func public(err error) error {
	switch e := err.(type) { //nolint:errorlint // A wrapped error, such as why the job failed, is not this call's own.
	case *transport.RankError:
		return &RankError{Rank: e.Rank, Err: e.Err, jobRank: e.Culprit}
	case *transport.MismatchError:
		return check.Describe(e, argumentNames)
	case *transport.TruncatedError:
		return fmt.Errorf("%w: %s", ErrTruncated, e.Lengths())
	}
	if errors.Is(err, transport.ErrInterrupted) {
		return lifetime.ErrEnded
	}
	return err
}
