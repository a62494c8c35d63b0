package transport

import "errors"

// ErrInterrupted ends a wait that was given up. A receive has then taken no message.
// A send may yet be delivered, and its buffer read.
var ErrInterrupted = errors.New("the wait was interrupted")

// Interrupter is a Comm whose waits another goroutine can end.
type Interrupter interface {
	// Interrupt makes every wait on the Comm fail with [ErrInterrupted], until each
	// call of Interrupt has had its Resume. It does not affect the calls of
	// [Native], nor a receive that has been matched.
	Interrupt()
	Resume()
}

// Canceller is a Request that can be cancelled.
type Canceller interface {
	// Cancel is Wait, but acts as if the request's Comm were interrupted.
	Cancel() (Status, error)
}

// Cancel cancels a request if it is a [Canceller], and otherwise waits for it.
func Cancel(r Request) (Status, error) {
	if c, ok := r.(Canceller); ok {
		return c.Cancel()
	}
	return r.Wait()
}
