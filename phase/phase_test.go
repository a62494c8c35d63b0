package phase_test

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/phase"
	"github.com/skein-hpc/skein/skeintest"
)

func with(body func(*skein.Comm, *phase.Messenger)) func(*skein.Comm) error {
	return func(c *skein.Comm) error {
		x := Must(phase.New(c))
		body(c, x)
		return x.Close()
	}
}

func TestEverywhere(t *testing.T) {
	Everywhere(t, []int{1, 2, 3, 5}, []Case{
		{Name: "worked example", Run: with(workedExample)},
		{Name: "records", Run: with(records)},
		{Name: "stamped phases", Run: with(func(c *skein.Comm, x *phase.Messenger) {
			stampedPhases(c, x, map[bool]int{true: 10_000, false: 300}[c.Size() == 2 && !testing.Short()])
		})},
		{Name: "apart from other traffic", Run: with(apart)},
		{Name: "split and switch", Run: with(splitAndSwitch)},
		{Name: "an ignored write to no rank", Run: with(writeToNoRank)},
		{Name: "misuse", Run: with(misuse)},
	})
}

func TestMoreRanks(t *testing.T) {
	skeintest.Run(t, []int{7, 16}, func(_ *testing.T, c *skein.Comm) error {
		return with(func(c *skein.Comm, x *phase.Messenger) { stampedPhases(c, x, 500) })(c)
	})
}

// Up to four ranks and more ranks send in different ways.
func TestMessagesAreCompressed(t *testing.T) {
	type particle struct {
		ID   int64
		X    float64
		Kind int32
	}
	const count = 5000
	of := func(rank, i int) particle {
		return particle{int64(rank<<20 + 3*i), float64(i*i%1000) / 10, int32(i * i % 3)}
	}
	for _, ranks := range []int{3, 6} {
		Check(skein.RunLocal(t.Context(), ranks, with(func(c *skein.Comm, x *phase.Messenger) {
			before, read := c.Traffic().Bytes, 0
			Check(x.Begin())
			for i := range count {
				Check(phase.Append(x.To((c.Rank()+1)%ranks), of(c.Rank(), i)))
			}
			Check(x.Send())
			for m, err := range x.Messages() {
				for Check(err); m.Len() > 0; read++ {
					Equal(Must(phase.Read[particle](m)), of(m.Sender(), read))
				}
			}
			if sent := c.Traffic().Bytes - before; read != count || sent <= 0 || sent > 4*count {
				t.Errorf("on %d ranks, %d particles took %d bytes, and %d came", ranks, count, sent, read)
			}
		}), skein.WithMode(skein.Always)))
	}
}

// transcript reads a phase to its end.
func transcript(messages func(func(*phase.Message, error) bool)) (seen []string) {
	for m, err := range messages {
		Check(err)
		Equal(m.Len(), m.Size())
		seen = append(seen, fmt.Sprintf("%d:%s", m.Sender(), Must(io.ReadAll(m))))
	}
	return seen
}

func workedExample(c *skein.Comm, x *phase.Messenger) {
	if c.Size() != 3 {
		return
	}
	for _, skipEmpty := range []bool{false, true} {
		Check(x.Begin())
		switch c.Rank() {
		case 2:
			Must(io.WriteString(x.To(1), "c"))
		case 0:
			Check(phase.Append(x.To(1), byte('a')))
			Must(x.To(2).Write(nil))
			Must(io.WriteString(x.To(1), "b"))
			Equal([]int{x.To(0).Len(), x.To(1).Len(), x.To(2).Len()}, []int{0, 2, 0})
		}
		Check(x.Send())
		if skipEmpty {
			Equal(transcript(x.Unread()), [][]string{nil, {"0:ab", "2:c"}, nil}[c.Rank()])
		} else {
			Equal(transcript(x.Messages()), [][]string{nil, {"0:ab", "2:c"}, {"0:"}}[c.Rank()])
		}
	}
}

func records(c *skein.Comm, x *phase.Messenger) {
	Check(x.Begin())
	var want, got []string
	for rank := range c.Size() {
		Check(x.To(rank).WriteRecord([]byte("hi")))
		Check(x.To(rank).WriteRecord(nil))
		Equal(x.To(rank).Len(), 18)
		want = append(want, fmt.Sprint(rank, "hi"), fmt.Sprint(rank))
	}
	Check(x.Send())
	for r, err := range x.Records() {
		Check(err)
		got = append(got, fmt.Sprint(r.Sender, string(r.Data)))
		break // The next loop takes up from here.
	}
	for r, err := range x.Records() {
		Check(err)
		got = append(got, fmt.Sprint(r.Sender, string(r.Data)))
	}
	Equal(got, want)
}

type stamp struct{ Phase, From, To int32 }

// stamps is how many stamps one rank sends another in a phase, or -1 for no message.
func stamps(round, from, to int) int {
	random := rand.NewPCG(uint64(round), uint64(from<<16+to)).Uint64()
	if round%7 == 0 {
		return -1
	}
	return []int{-1, -1, -1, 0, 1, 2, 3, 900}[random%8]
}

func stampedPhases(c *skein.Comm, x *phase.Messenger, rounds int) {
	for round := range rounds {
		ordered := (round+c.Rank())%3 != 0
		Check(x.SetOrdered(ordered))
		Check(x.Begin())
		var want, got []int
		for peer := range c.Size() {
			if n := stamps(round, c.Rank(), peer); n >= 0 {
				Check(phase.Append(x.To(peer), slices.Repeat([]stamp{{int32(round), int32(c.Rank()), int32(peer)}}, n)...))
			}
			if stamps(round, peer, c.Rank()) >= 0 {
				want = append(want, peer)
			}
		}
		Check(x.Send())
		for m, err := range x.Messages() {
			Check(err)
			if c.Rank() == 1 && round%50 == 1 {
				time.Sleep(time.Millisecond)
			}
			values := make([]stamp, stamps(round, m.Sender(), c.Rank()))
			Check(phase.ReadInto(values, m))
			for _, v := range values {
				Assert(v == stamp{int32(round), int32(m.Sender()), int32(c.Rank())}, "phase %d has the stamp %v", round, v)
			}
			got = append(got, m.Sender())
		}
		if !ordered {
			slices.Sort(got)
		}
		Equal(got, want)
	}
}

func apart(c *skein.Comm, x *phase.Messenger) {
	y, next := Must(phase.New(c)), (c.Rank()+1)%c.Size()
	own := make([]int, 1)
	pending := Must(skein.Irecv(c, own, skein.AnySource, skein.AnyTag))
	for i, z := range []*phase.Messenger{x, y} {
		Check(z.Begin())
		Check(phase.Append(z.To(next), i))
		Check(c.Barrier())
		Check(z.Send())
	}
	Equal(Must(skein.AllreduceValue(x.Comm(), 1, skein.Sum)), c.Size())
	for i, z := range slices.Backward([]*phase.Messenger{x, y}) {
		count := 0
		for m, err := range z.Unread() {
			Check(err)
			Equal(Must(phase.Read[int](m)), i)
			count++
		}
		Equal(count, 1)
	}
	Check(skein.Send(c, []int{7}, next, 0))
	Must(pending.Wait())
	Equal(own[0], 7)
	Check(y.Close())
	Check(c.Barrier())
}

func splitAndSwitch(c *skein.Comm, x *phase.Messenger) {
	half := Must(x.Split(c.Rank()%2, 0))
	part := half.Comm()
	Equal(part.Size(), (c.Size()+1-c.Rank()%2)/2)
	stampedPhases(part, half, 3+c.Rank()%2)

	Assert(Must(x.Switch(c)) == c && Must(x.Switch(part)) == c && x.Comm() == part, "Switch returned another communicator")
	stampedPhases(part, x, 3+c.Rank()%2)
	Assert(Must(x.Switch(c)) == part, "Switch returned another communicator")
	stampedPhases(c, x, 4)

	Check(half.Close())
	Check(half.Close())
	Assert(errors.Is(part.Barrier(), skein.ErrClosed) && errors.Is(half.Begin(), skein.ErrClosed), "Close left something open")
	Assert(Must(x.Split(-1, 0)) == nil, "a negative color gave a messenger")
}

func firstError[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		if err != nil {
			return err
		}
	}
	return nil
}

func misuse(c *skein.Comm, x *phase.Messenger) {
	self := x.To(c.Rank())
	Refused(x.Send(), "phase: Send", "Begin")
	Refused(phase.Append(self, 1), "Append", "Begin")
	Refused(firstError(x.Messages()), "Messages", "Begin")
	Refused(firstError(x.Records()), "phase: Records", "Begin")

	Check(x.Begin())
	Refused(x.Begin(), "Begin", "Send first")
	Refused(x.SetOrdered(false), "SetOrdered")
	Refused(ErrorOf(x.Switch(c)), "Switch")
	Refused(ErrorOf(x.To(c.Size()).Write(nil)), "Write", fmt.Sprint("rank ", c.Size()))
	Refused(phase.Append(self, "text"), "string", "pointers")
	Check(phase.Append[int64](self, 1000, 2))
	Refused(x.Send(), "Send", "refused Append", "pointers")

	Refused(phase.Append(self, 1), "read to its end")
	Refused(x.Close(), "Close", "read to its end")
	Refused(firstError(x.Messages()), "16 of the 16 bytes")
	Refused(firstError(x.Unread()), "read nothing")
	for m, err := range x.Unread() {
		Check(err)
		Assert(errors.Is(ErrorOf(m.Next(17)), io.ErrUnexpectedEOF), "read past the end")
		Refused(ErrorOf(m.Next(-1)), "-1 bytes")
		Refused(ErrorOf(m.ReadRecord()), "1000 bytes")
		Refused(ErrorOf(phase.Read[*int](m)), "pointers")
		Equal(Must(phase.Read[[2]int64](m)), [2]int64{1000, 2})
	}
	stampedPhases(c, x, 3)
}

func TestAPhaseThatOneRankSkipsIsReported(t *testing.T) {
	returns := func(*skein.Comm) error { return nil }
	for _, job := range []struct {
		ranks int
		skip  func(*skein.Comm) error
		want  string
	}{
		{2, (*skein.Comm).Barrier, "from rank 1"}, {5, (*skein.Comm).Barrier, "for rank 1"},
		{2, returns, "rank 1: it returned"}, {5, returns, "rank 1: it returned"},
	} {
		Refused(skein.RunLocal(t.Context(), job.ranks, with(func(c *skein.Comm, x *phase.Messenger) {
			if c.Rank() == 1 {
				_ = job.skip(c)
			} else if x.Begin() == nil && x.Send() == nil {
				_ = firstError(x.Messages())
			}
		}), skein.WithCheck(true)), job.want)
	}
}

func writeToNoRank(c *skein.Comm, x *phase.Messenger) {
	Check(x.Begin())
	_ = phase.Append(x.To(skein.NoRank), 1.5)
	Must(io.WriteString(x.To(c.Rank()), "kept"))
	Refused(x.Send(), "phase: Send", "refused Append", "rank -2")
	Equal(transcript(x.Messages()), []string{fmt.Sprint(c.Rank(), ":kept")})
	stampedPhases(c, x, 2)
}

func TestCheckingModeFindsAValueReadAsAnotherType(t *testing.T) {
	Everywhere(t, []int{2, 5}, []Case{{Name: "types", Run: with(func(c *skein.Comm, x *phase.Messenger) {
		Check(x.Begin())
		for rank := range c.Size() {
			Check(phase.Append(x.To(rank), 1.5, 2.5))
			Check(x.To(rank).WriteRecord(nil))
			Check(phase.Append(x.To(rank), stamp{1, 2, 3}))
			Check(phase.Append[int32](x.To(rank), 4))
		}
		Check(x.Send())
		for m, err := range x.Messages() {
			Check(err)
			Equal(m.Size(), 40)
			Refused(ErrorOf(phase.Read[int64](m)), fmt.Sprintf("Read: rank %d wrote float64", m.Sender()), "reads int64")
			Refused(phase.ReadInto(make([]float64, 4), m), "stamp", "at byte 24")
			Equal(Must(phase.Read[[2]float64](m)), [2]float64{1.5, 2.5})
			Equal(Must(phase.Read[uint64](m)), 0)
			Equal(Must(phase.Read[stamp](m)), stamp{1, 2, 3})
			Equal(Must(phase.Read[[4]byte](m)), [4]byte{4})
		}
	})}}, skein.WithCheck(true))
}
