package skein

import (
	"cmp"

	"github.com/skein-hpc/skein/internal/comm"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
)

// route runs one of a call's two algorithms, as the policy chooses on all ranks
// alike. bytes is the call's size, as [comm.Request] defines it.
func (k *call) route(which config.Call, bytes int, plain func() error, compressed func(*comm.Call) error) error {
	c, counters := k.comm, k.comm.job.counters
	switch {
	case k.op != Sum:
		counters.AddPassed(which, report.Operator, report.Tally{Calls: 1, Bytes: int64(bytes)})
		return plain()
	case k.element.width == 0:
		counters.AddPassed(which, report.Type, report.Tally{Calls: 1, Bytes: int64(bytes)})
		return plain()
	case counters == nil && c.compressor.Passes(which, bytes):
		return plain()
	}
	chosen := c.compressor.Begin(comm.Request{Call: which, Bytes: bytes, Bound: k.bound, Repeatable: true})
	if chosen.Plain() {
		return cmp.Or(plain(), chosen.End())
	}
	return cmp.Or(compressed(chosen), chosen.End())
}

// nativeFor reports whether the transport's own collectives take that many bytes.
func (c *Comm) nativeFor(bytes int) bool { return c.native != nil && bytes <= transport.NativeLimit }

// cut divides buf into one part per rank, of counts values each or else all
// equal. The list is one of two that last until the next collective.
func (k *call) cut(list int, buf []byte, counts []int) [][]byte {
	c := k.comm
	if c.parts[list] == nil {
		c.parts[list] = make([][]byte, c.size)
	}
	length := len(buf) / c.size
	for rank := range c.size {
		if counts != nil {
			length = counts[rank] * k.element.size
		}
		c.parts[list][rank], buf = buf[:length:length], buf[length:]
	}
	k.hasParts = true
	return c.parts[list]
}
