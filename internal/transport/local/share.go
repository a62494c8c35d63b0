package local

import "github.com/skein-hpc/skein/internal/transport"

// Share implements [transport.Sharer].
func (c *Comm) Share(own transport.Shared, sent transport.Traffic, steps ...func(all []transport.Shared)) error {
	c.process.messages.Add(sent.Messages)
	c.process.bytes.Add(sent.Bytes)
	c.shared[c.rank] = own
	for _, step := range steps {
		if err := c.barrier(); err != nil {
			return err
		}
		step(c.shared)
	}
	err := c.barrier()
	if err == nil { // Otherwise a rank may still be reading it.
		c.shared[c.rank] = transport.Shared{}
	}
	return err
}
