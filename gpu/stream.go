package gpu

import "time"

// Stream is a queue of work that a device does in order.
type Stream struct{ *object }

// NewStream makes a stream that does not synchronise with CUDA's default stream.
func NewStream(d *Device) (*Stream, error) {
	o, err := d.newObject("stream", d.context.NewStream, d.context.FreeStream)
	if err != nil {
		return nil, failed("NewStream", err)
	}
	return &Stream{o}, nil
}

// WrapStream borrows a CUstream or cudaStream_t of the device; 0 is the default stream. Close leaves it to its
// owner. Goroutines move between threads, so pass cudaStreamPerThread only from a goroutine that has locked its
// thread.
func WrapStream(d *Device, handle uintptr) (*Stream, error) {
	o, err := d.borrow("stream", handle)
	if err != nil {
		return nil, failed("WrapStream", err)
	}
	return &Stream{o}, nil
}

// Handle is the CUstream or cudaStream_t, for queueing other work.
func (s *Stream) Handle() uintptr { return s.handle }

// Synchronize waits for the work queued so far. It fails if any open [Group] on
// the device has failed, since the work may have been cut short.
func (s *Stream) Synchronize() error { return failed("Synchronize", s.synchronize()) }

func (s *Stream) synchronize() error {
	if err := s.device.usable(s.object); err != nil {
		return err
	}
	return s.device.shared.await(func() (bool, error) { return s.device.context.StreamDone(s.handle) })
}

// Record queues an event, which happens when the work before it has completed.
func (s *Stream) Record(e *Event) error {
	if err := s.device.usable(s.object, e.object); err != nil {
		return failed("Record", err)
	}
	return failed("Record", s.device.context.Record(e.handle, s.handle))
}

// Follow holds the stream's later work back until the event, as last recorded,
// has happened. It does not block the caller.
func (s *Stream) Follow(e *Event) error {
	if err := s.device.usable(s.object, e.object); err != nil {
		return failed("Follow", err)
	}
	return failed("Follow", s.device.context.StreamWait(s.handle, e.handle))
}

// Close releases the stream. Work that is queued still runs. It may be repeated.
func (s *Stream) Close() error { return s.close() }

// Event marks a point in a stream, and the time at which it was reached.
type Event struct{ *object }

// NewEvent makes an event, for [Stream.Record].
func NewEvent(d *Device) (*Event, error) {
	o, err := d.newObject("event", d.context.NewEvent, d.context.FreeEvent)
	if err != nil {
		return nil, failed("NewEvent", err)
	}
	return &Event{o}, nil
}

// Synchronize waits for the event, if it has been recorded. It fails as
// [Stream.Synchronize] does.
func (e *Event) Synchronize() error { return failed("Synchronize", e.synchronize()) }

func (e *Event) synchronize() error {
	if err := e.device.usable(e.object); err != nil {
		return err
	}
	return e.device.shared.await(func() (bool, error) { return e.device.context.EventDone(e.handle) })
}

// Done reports, without waiting, whether the event as last recorded has happened.
func (e *Event) Done() (bool, error) {
	if err := e.device.usable(e.object); err != nil {
		return false, failed("Done", err)
	}
	done, err := e.device.context.EventDone(e.handle)
	return done, failed("Done", err)
}

// Since waits for two recorded events, and gives the device's time from start to e.
func (e *Event) Since(start *Event) (time.Duration, error) {
	for _, event := range []*Event{e, start} {
		if err := event.synchronize(); err != nil {
			return 0, failed("Since", err)
		}
	}
	elapsed, err := e.device.context.Elapsed(start.handle, e.handle)
	return elapsed, failed("Since", err)
}

// Close releases the event. It may be repeated.
func (e *Event) Close() error { return e.close() }
