package phase

import (
	"fmt"
	"iter"
)

// Messages yields each message of a phase that has been sent, empty ones
// included, and ends the phase after the last. Each must be read to its end: to
// go on from one that has not is an error.
//
// After this or another iterator yields an error, it stops. A loop that stops early leaves the phase open, and the
// next loop takes up where it stopped.
func (x *Messenger) Messages() iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		for {
			m, err := x.next("Messages")
			if (m == nil && err == nil) || !yield(m, err) || err != nil {
				return
			}
		}
	}
}

// Unread yields a message again and again for as long as it has unread bytes, so
// the loop's body can read one item. It skips empty messages, and ends the phase
// after the last byte. A body that reads nothing is an error.
func (x *Messenger) Unread() iter.Seq2[*Message, error] { return x.unread("Unread") }

func (x *Messenger) unread(call string) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		for {
			m, err := x.nextUnread(call)
			left := x.current.Len()
			if (m == nil && err == nil) || !yield(m, err) || err != nil {
				return
			}
			if m.Len() == left {
				yield(nil, failed(call, fmt.Errorf("the loop read nothing of rank %d's message, and would never end", m.rank)))
				return
			}
		}
	}
}

// Record is the bytes of one [Writer.WriteRecord]. Data is valid until the loop reaches the next sender's records.
type Record struct {
	Sender int
	Data   []byte
}

// Records yields every record of a phase that holds only records, empty ones
// included, and ends the phase after the last.
func (x *Messenger) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for m, err := range x.unread("Records") {
			var r Record
			if err == nil {
				r.Sender = m.rank
				r.Data, err = m.ReadRecord()
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// next returns the next message, or nil at the end of the phase.
func (x *Messenger) next(call string) (*Message, error) {
	if err := x.expect(call, reading); err != nil {
		return nil, err
	}
	if m := &x.current; m.Len() > 0 {
		return nil, failed(call, fmt.Errorf("%d of the %d bytes from rank %d have not been read", m.Len(), m.Size(), m.rank))
	}
	if more, err := x.advance(); !more {
		return nil, failed(call, err)
	}
	return &x.current, nil
}

func (x *Messenger) nextUnread(call string) (*Message, error) {
	for x.current.Len() == 0 {
		if m, err := x.next(call); m == nil {
			return nil, err
		}
	}
	return &x.current, nil
}
