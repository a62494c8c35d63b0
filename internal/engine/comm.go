package engine

import (
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/engine/selector"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// Tags is the number of tags that a Comm uses, from 0.
const Tags = 2 * plan.Tags

// Request is what a front door tells the selector.
type Request = selector.Request

// Peers is how a Comm reaches the other ranks of its communicator, on tags that nothing else uses.
type Peers interface {
	channel.Wire
	selector.Agreer
}

// Comm is one rank's end of a communicator. One goroutine uses it and its tasks at a
// time. After a task has failed, messages may be in flight, and all later ones fail.
type Comm struct {
	selector.Router
	job     *Job
	rank    int
	hosts   *topology.Hosts
	channel channel.Channel
	inWorld func(rank int) int // nil if the communicator's calls use no history
	sleeps  bool               // the transport can block, so waiting for one transfer is cheaper than polling several

	// first and last are the ends of the queue of tasks. Tasks share the tags, so each posts its transfers only when
	// those before it have posted theirs.
	first, last *Task
	err         error
}

// NewComm makes this rank's end of a communicator. It does not communicate.
func (j *Job) NewComm(peers Peers, rank int, hosts *topology.Hosts) *Comm {
	return &Comm{
		Router: j.selector.NewRouter(hosts, peers), job: j, rank: rank, hosts: hosts,
		channel: channel.New(peers, j.pool, rank, hosts.Compressing()),
	}
}

// Over is NewComm on a private transport. It leaves the tags from [Tags] on to packages byhost and plain.
func (j *Job) Over(t transport.Comm) *Comm {
	c := j.NewComm(&transportPeers{Comm: t}, t.Rank(), t.Hosts())
	_, c.sleeps = t.(transport.Sleeper)
	return c
}

// Locate lets calls use the job's history, given the rank that each peer has in its world.
func (c *Comm) Locate(inWorld func(rank int) int) { c.inWorld = inWorld }

type transportPeers struct {
	transport.Comm
	plain *plain.Comm
}

func (p *transportPeers) Max(values []int64) error {
	if p.plain == nil {
		p.plain = plain.New(p.Comm)
	}
	b := memory.Bytes(values)
	return p.plain.Allreduce(b, b, plain.Reduction{Width: 8, Combiner: plain.Builtin(transport.Int64, transport.Max)})
}

// Run is a blocking call: Start, Wait and Close.
func (c *Comm) Run(r Request, d *Data) (Stats, error) {
	t := c.Start(r, d)
	t.Wait()
	return t.Close()
}

func (c *Comm) enqueue(t *Task) {
	if c.first == nil {
		c.first = t
	} else {
		c.last.behind = t
	}
	c.last, t.queued = t, true
}

// dequeue removes the first task from the queue, which lets the next one begin.
func (c *Comm) dequeue() {
	t := c.first
	c.first, t.behind, t.queued = t.behind, nil, false
}
