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
	c.posts[c.rank].window = buf
	err := c.lead(func() {
		memory := make([][]byte, len(c.posts))
		for rank := range c.posts {
			memory[rank], c.posts[rank].window = c.posts[rank].window, nil
			c.posts[rank].windows = memory
		}
	})
	if err != nil {
		return nil, err
	}
	w := &window{comm: c, memory: c.posts[c.rank].windows}
	c.posts[c.rank].windows = nil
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
