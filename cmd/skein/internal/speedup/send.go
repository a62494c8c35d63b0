package speedup

import (
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/p2p"
	"github.com/skein-hpc/skein/internal/memory"
)

// sendTag is one that no collective uses.
const sendTag = 32767

// receiver is the rank that the root sends to, which is the likeliest to be on another host.
func (r *rank) receiver() int { return r.t.Size() - 1 }

// openPosts is collective. Each compresses every message that it can, at its own level.
func (r *rank) openPosts(pool *channel.Pool) error {
	r.posts = map[codec.Level]*p2p.Comm{}
	for _, level := range []codec.Level{codec.Fastest, codec.Fast, codec.Dense} {
		s := config.Default()
		s.Mode, s.MinBytes, s.Level = config.Always, 0, config.LevelOf(level)
		s.History = 0 // Every round sends the same values.
		office := &p2p.Office{Job: engine.NewJob(&s, nil, pool), Pool: pool, Mode: s.Mode}
		if err := office.Open(r.t); err != nil {
			return err
		}
		r.posts[level] = office.World(r.t)
	}
	return nil
}

func (j *job[T]) send(p *p2p.Comm, f p2p.Floats) error {
	switch j.t.Rank() {
	case root:
		in, before := memory.Bytes(j.in), p.Traffic().Bytes
		sent, err := p.IsendFloats(in, j.receiver(), sendTag, f)
		if err == nil {
			_, err = sent.Wait()
		}
		j.stats = engine.Stats{Raw: int64(len(in)), Wire: p.Traffic().Bytes - before}
		return err
	case j.receiver():
		_, err := p.Recv(memory.Bytes(j.out), root, sendTag)
		return err
	}
	return nil
}

func (j *job[T]) sendPlain() (err error) {
	switch j.t.Rank() {
	case root:
		err = j.t.Send(memory.Bytes(j.in), j.receiver(), sendTag)
	case j.receiver():
		_, err = j.t.Recv(memory.Bytes(j.out), root, sendTag)
	}
	return err
}
