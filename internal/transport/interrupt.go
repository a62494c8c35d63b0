package transport

import "errors"

// ErrInterrupted ends a wait that was given up. A receive has then taken no message.
// A send may yet be delivered, and its buffer read.
var ErrInterrupted = errors.New("the wait was interrupted")

// Interrupter is a Comm whose waits another goroutine can end.
type Interrupter interface {
	// Interrupt makes every wait on the Comm fail with [ErrInterrupted], until each such
	// call has had its Resume. It does not reach [Native], nor a receive that has been matched.
	Interrupt()
	Resume()
}

// Canceller is a Request that can be given up.
type Canceller interface {
	// Cancel is Wait, as if its Comm were interrupted.
	Cancel() (Status, error)
}

// Cancel gives a request up if it can, and otherwise waits for it.
func Cancel(r Request) (Status, error) {
	if c, ok := r.(Canceller); ok {
		return c.Cancel()
	}
	return r.Wait()
}
