package skein

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
)

// Mode says when data is compressed.
type Mode int

// The modes.
const (
	Auto   Mode = iota // compress where timing the program's own calls shows a gain
	Always             // compress in every call that is long enough, on one host too
	Off                // never compress
)

// String is the mode as SKEIN_MODE has it.
func (m Mode) String() string {
	if mode, ok := modes[m]; ok {
		return mode.String()
	}
	return fmt.Sprintf("Mode(%d)", int(m))
}

var modes = map[Mode]config.Mode{Auto: config.Auto, Always: config.Always, Off: config.Off}

// Option is a setting of a job. It overrides the SKEIN_ variable of the same
// name, and must be the same on all ranks.
type Option struct {
	apply func(*config.Settings) error
}

// WithMode says when to compress.
func WithMode(m Mode) Option {
	return Option{func(s *config.Settings) error {
		mode, ok := modes[m]
		if !ok {
			return fmt.Errorf("mode %d is none of Auto, Always and Off", m)
		}
		s.Mode = mode
		return nil
	}}
}

// WithLevel fixes the compression level, which mode Auto otherwise chooses.
func WithLevel(l codec.Level) Option {
	return Option{func(s *config.Settings) error {
		if l != codec.Fastest && l != codec.Fast && l != codec.Dense {
			return fmt.Errorf("level %d is not Fastest, Fast or Dense", l)
		}
		s.Level = config.LevelOf(l)
		return nil
	}}
}

// WithCheck turns checking mode on or off. Under MPI, it makes every collective
// compare its arguments between the ranks first, as goroutine ranks always do.
// It fails a receive of another type than was sent, unless either is byte, and a job
// that ends with a message never received or a request never waited for.
// On goroutine ranks, it ends a deadlocked job and says what each rank waits for,
// and a long Send waits for its receive, as it may under MPI.
func WithCheck(on bool) Option {
	return Option{func(s *config.Settings) error {
		s.Check = on
		return nil
	}}
}

func loadSettings(opts []Option) (config.Settings, error) {
	s, err := config.Load(os.Getenv)
	for _, o := range opts {
		if err == nil && o.apply != nil {
			err = o.apply(&s)
		}
	}
	return s, err
}

// withoutObserving turns the mode observe, which only the drop-in has, into Off. Rank 0 says so.
func withoutObserving(s config.Settings, rank int) config.Settings {
	if s.Mode != config.Observe {
		return s
	}
	if s.Mode = config.Off; rank == 0 {
		fmt.Fprintln(os.Stderr, "skein: only the drop-in has the mode observe, so this Go program runs in mode off")
	}
	return s
}

// CallOption changes one call. All ranks of a collective pass the same ones.
type CallOption struct {
	bound                      codec.Bound
	bounded, whole, compressed bool
	deadline                   context.Context
}

// Within lets the floating-point and complex values of a call arrive with an
// error of at most b, so that fewer bytes are sent. So may arrays and structs that
// are made only of floats of one width; a relative bound then takes one range over
// all their fields. Without it a call is exact, whatever the environment says.
//
// A call may ignore the bound and stay exact. Allreduce, Iallreduce, Reduce and ReduceScatter use it for [Sum].
// Bcast, Gather, Scatter, Allgather, Alltoall, their v and I forms, Send, Isend, Sendrecv and [Exchange] use it for
// any data of those types. Other calls are always exact. Where all ranks get the same result they get the same
// bits, so a lossy Bcast rounds the root's buffer too.
func Within(b codec.Bound) CallOption { return CallOption{bound: b, bounded: true} }

// Whole makes a call with a combine function pass it whole slices, never
// sub-slices. That suits one object whose size is known only at run time.
func Whole() CallOption { return CallOption{whole: true} }

// Compressed lets [Ssend] and [Issend] compress their message, exactly, as the [Mode] says. The send may then be over
// once the receiver has probed for the message, since a probe receives a compressed message early.
func Compressed() CallOption { return CallOption{compressed: true} }

// Deadline makes [Recv], [RecvAppend] or [RecvEncoded] fail with ctx's cause if ctx is done before a message comes.
// The call has then received nothing. Other calls cannot be cancelled, and refuse the option: start them without
// blocking, and pass ctx to [WaitAny].
func Deadline(ctx context.Context) CallOption { return CallOption{deadline: ctx} }

var errDeadline = errors.New("the option Deadline is only for Recv, RecvAppend and RecvEncoded; WaitAny takes a context for any request")

// BoundOf is the bound that opts set: that of the last [Within], or exact.
func BoundOf(opts ...CallOption) codec.Bound { return merge(opts).bound }

func merge(opts []CallOption) (all CallOption) {
	for _, o := range opts {
		if o.bounded {
			all.bound, all.bounded = o.bound, true
		}
		if o.deadline != nil {
			all.deadline = o.deadline
		}
		all.whole, all.compressed = all.whole || o.whole, all.compressed || o.compressed
	}
	return all
}

func (o CallOption) validate() error {
	if o.deadline != nil {
		return errDeadline
	}
	if !o.bounded {
		return nil
	}
	return o.bound.Validate()
}
