package local

import "github.com/skein-hpc/skein/internal/transport"

// window reads and writes the other ranks' memory directly. Its fences are
// barriers, which order those accesses.
type window struct {
	comm   *Comm
	memory [][]byte
}

// OpenWindow implements [transport.WindowOpener].
func (c *Comm) OpenWindow(buf []byte) (transport.Window, error) {
	if c.world.links.BitsPerSecond > 0 {
		return nil, transport.ErrNoWindow // Direct access would go round the paced links.
	}
	c.slots[c.rank].window = buf
	err := c.onRankZero(func() {
		memory := make([][]byte, len(c.slots))
		for rank := range c.slots {
			memory[rank], c.slots[rank].window = c.slots[rank].window, nil
			c.slots[rank].windows = memory
		}
	})
	if err != nil {
		return nil, err
	}
	w := &window{comm: c, memory: c.slots[c.rank].windows}
	c.slots[c.rank].windows = nil
	return w, nil
}

func (w *window) Get(dst []byte, rank, offset int) error {
	return w.move(dst, w.memory[rank][offset:offset+len(dst)])
}

func (w *window) Put(src []byte, rank, offset int) error {
	return w.move(w.memory[rank][offset:], src)
}

func (w *window) move(dst, src []byte) error {
	if err := w.comm.world.err(); err != nil {
		return err // The other rank may have left, and unmapped its memory.
	}
	w.comm.count(copy(dst, src))
	return nil
}

func (w *window) Fence() error { return w.comm.barrier() }

func (w *window) Close() error { return nil }
