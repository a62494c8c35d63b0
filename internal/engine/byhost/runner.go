package byhost

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

const stampBytes, lengthBytes = 8, 4

// Call is one rank's buffers for a run of a plan.
type Call struct {
	In, Out  [][]byte // as many as the plan has inputs and results; Out may also be empty
	Unit     int      // the length of every block, or if lengths vary, of the longest that there is room for
	Varying  bool
	Combiner transport.Combiner // of an Allreduce
}

// Runner runs plans on a private transport, one at a time.
type Runner struct {
	Comm transport.Comm
	Tag  int

	scratch, unused []byte
	stamp           uint64
	slots           [][]byte
	sends           []transport.Request
	receives        []receipt
}

// receipt is a receive that has started.
type receipt struct {
	transport.Request
	step    *Step
	message []byte
}

// Reserve is as in [Peers].
func (r *Runner) Reserve(bytes int) bool {
	if bytes > len(r.scratch) {
		r.scratch = memory.Bytes(make([]uint64, (bytes+7)/8))
	}
	return true
}

// take gives scratch memory that is aligned for any element.
func (r *Runner) take(bytes int) (taken []byte) {
	taken, r.unused = r.unused[:bytes:bytes], r.unused[(bytes+7)&^7:]
	return taken
}

// Run makes a call, unless some rank vetoes it. It is collective. It reads all inputs before it writes any result.
func (r *Runner) Run(p *Plan, c *Call) (vetoed bool, err error) {
	r.unused, r.stamp, r.sends, r.receives = r.scratch, uint64(c.Unit), r.sends[:0], r.receives[:0]
	r.slots = slices.Grow(r.slots[:0], p.Slots)[:p.Slots]
	defer clear(r.slots)
	for i, in := range c.In {
		if r.slots[i] = in; len(in) > c.Unit {
			r.stamp = Veto
		} else {
			r.slots[i] = append(r.take(len(in))[:0], in...)
		}
	}
	var latest []byte
	for i := 0; i < len(p.Steps) && err == nil; i++ {
		switch s := &p.Steps[i]; s.Action {
		case Receive:
			err = r.receive(s, c)
		case Wait:
			err = r.wait(c)
		case Combine:
			if r.stamp != Veto {
				c.Combiner.Combine(r.slots[s.Second], r.slots[s.Second], r.slots[s.First], true)
			}
		case Send:
			latest = r.compose(p.Lists[s.First:][:s.Count], c)
			fallthrough
		case Resend:
			var send transport.Request
			send, err = r.Comm.Isend(latest, int(s.Peer), r.Tag)
			r.sends = append(r.sends, send)
		}
	}
	for i := 0; i < len(r.sends) && err == nil; i++ {
		_, err = r.sends[i].Wait()
	}
	if err != nil {
		r.scratch = make([]byte, len(r.scratch)) // Transfers may still be using the old one.
		return false, err
	}
	if r.stamp == Veto {
		return true, nil
	}
	for i, out := range c.Out {
		result := r.slots[p.Out[i]]
		if len(out) != len(result) {
			return false, fmt.Errorf("the ranks disagree on a length: %d bytes came for a part of %d", len(result), len(out))
		}
		copy(out, result)
	}
	return false, nil
}

func (c *Call) headerBytes(blocks int) int {
	if c.Varying {
		return stampBytes + blocks*lengthBytes
	}
	return stampBytes
}

func (r *Runner) compose(slots []int32, c *Call) []byte {
	message := binary.NativeEndian.AppendUint64(r.unused[:0], r.stamp)
	if r.stamp == Veto {
		return r.take(len(message))
	}
	if c.Varying {
		for _, slot := range slots {
			message = binary.NativeEndian.AppendUint32(message, uint32(len(r.slots[slot])))
		}
	}
	for _, slot := range slots {
		message = append(message, r.slots[slot]...)
	}
	return r.take(len(message))
}

func (r *Runner) receive(s *Step, c *Call) error {
	message := r.take(c.headerBytes(int(s.Count)) + int(s.Count)*c.Unit)
	request, err := r.Comm.Irecv(message, int(s.Peer), r.Tag)
	r.receives = append(r.receives, receipt{request, s, message})
	return err
}

// wait completes the receives, and points their slots at the blocks in their messages.
func (r *Runner) wait(c *Call) error {
	for _, got := range r.receives {
		if _, err := got.Wait(); err != nil {
			return err
		}
		if binary.NativeEndian.Uint64(got.message) != r.stamp {
			r.stamp = Veto
		}
		blocks := got.message[c.headerBytes(int(got.step.Count)):]
		for i := 0; i < int(got.step.Count) && r.stamp != Veto; i++ {
			length := c.Unit
			if c.Varying {
				length = int(binary.NativeEndian.Uint32(got.message[stampBytes+i*lengthBytes:]))
			}
			r.slots[int(got.step.First)+i], blocks = blocks[:length], blocks[length:]
		}
	}
	r.receives = r.receives[:0]
	return nil
}
