package engine

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

const secondsPerByte = 8e-9

// freshRun is the messages of one job, whose values never repeat.
type freshRun struct {
	codecPair
	time time.Duration // of both ends
	wire int
}

// seconds is what the messages take at 1 Gbit/s, if nothing overlaps.
func (r *freshRun) seconds() float64 { return r.time.Seconds() + secondsPerByte*float64(r.wire) }

// sendFresh sends each of some messages in all runs, which take turns at being first.
func sendFresh(runs []*freshRun, bytes, messages int) error {
	source, values := rand.NewPCG(1, 6), make([]float64, bytes/8)
	m := Outgoing{Bytes: memory.Bytes(values), Width: 8}
	dst, room := make([]byte, bytes), make([]byte, CompressRoom(bytes))
	for turn := range messages {
		for i := range values {
			values[i] = 1 + float64(source.Uint64()>>11)*0x1p-53
		}
		for i := range runs {
			r, start := runs[(turn+i)%len(runs)], time.Now()
			sent, err := r.carry(dst, room, &m)
			if r.time, r.wire = r.time+time.Since(start), r.wire+sent; err != nil {
				return err
			}
		}
	}
	return nil
}

// onGigabit makes jobs in mode auto, at one level so that timing does not choose it.
func onGigabit(history int) func(transport.Comm) *Job {
	return func(world transport.Comm) *Job {
		j := jobWithHistory(world, config.Auto, history)
		j.settings.Level = fast
		if history > 0 {
			j.selector.AllowHistory()
		}
		g := j.selector.Guess()
		g.Link = secondsPerByte
		j.selector.SetGuess(g, 1)
		return j
	}
}

// BenchmarkSearchInVain gives what history adds to the time of messages at 1 Gbit/s where it gains
// nothing: in the first 32 MiB, which are all searched, and in 1 GiB. The ratio is that without history.
func BenchmarkSearchInVain(b *testing.B) {
	history := config.Default().History
	for _, bytes := range []int{4 << 10, 16 << 10, 128 << 10, 1 << 20} {
		for _, total := range []int{32 << 20, 1 << 30} {
			b.Run(fmt.Sprintf("bytes=%d/MiB=%d", bytes, total>>20), func(b *testing.B) {
				var with, without freshRun
				for b.Loop() {
					withCodecs(b, onGigabit(0), func(r codecPair) (err error) {
						without.codecPair = r
						withCodecs(b, onGigabit(history), func(r codecPair) error {
							with.codecPair = r
							err = sendFresh([]*freshRun{&with, &without}, bytes, total/bytes)
							return nil
						})
						return err
					})
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(100*(float64(with.wire)/float64(without.wire)-1), "%-more-bytes")
				b.ReportMetric(float64(b.N*total)/float64(without.wire), "ratio")
				b.ReportMetric(100*(with.seconds()/without.seconds()-1), "%-longer")
			})
		}
	}
}
