package engine

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

var threadBounds = []codec.Bound{{}, codec.Rel(1e-3), codec.Pointwise(1e-3), codec.Abs(1e-2)}

// untilAWorkerRuns repeats a trial until it reports that workers did some of its work. The owner of the
// work does all of it if no worker is scheduled in time, and such a trial shows nothing about threads.
func untilAWorkerRuns(t *testing.T, what string, threads int, trial func() (byWorkers int)) {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(32)) // Ranks that poll would keep the workers from a few processors.
	for range 200 {
		if trial() > 0 || threads == 1 || t.Failed() {
			return
		}
	}
	t.Errorf("in %s on %d threads no worker ever ran", what, threads)
}

func TestCollectivesDoNotDependOnThreads(t *testing.T) {
	for i, call := range engineCalls {
		hostOf := [][]int{{0, 1}, {0, 1, 2, 0}}[i%2]
		inputs := windInputs(len(hostOf), 1<<18+i)
		for k, bound := range threadBounds[:3] {
			var want [][]float32
			for _, threads := range []int{1, 2 + k} {
				untilAWorkerRuns(t, call.String(), threads, func() int {
					tr := trial[float32]{call: call, hostOf: hostOf, inputs: inputs, inPlace: k == 1, scatter: k == 2, Request: Request{Bound: bound}}
					tr.MinPieces = leastShared
					byWorkers, err := tr.runOnThreads(threads, k != 0)
					if threads == 1 {
						want = tr.outputs
					}
					same := slices.EqualFunc(want, tr.outputs, func(a, b []float32) bool { return bytes.Equal(memory.Bytes(a), memory.Bytes(b)) })
					if err != nil || !same || tr.ratio() < 1.1 {
						t.Errorf("%v within %v on %d threads: the same bits: %v; ratio %.2f; error %v", call, bound, threads, same, tr.ratio(), err)
					}
					return byWorkers
				})
			}
		}
	}
}

func (tr *trial[T]) runOnThreads(threads int, sleeps bool) (byWorkers int, err error) {
	var done atomic.Int64
	tr.prepare()
	err = onCluster(tr.hostOf, func(c *Comm, _ *cluster) (err error) {
		c.job.SetCores(transport.Cores{Own: threads})
		c.sleeps = sleeps
		tr.outputs[c.rank], tr.stats[c.rank], err = tr.runRank(c)
		done.Add(int64(c.job.workers.Done()))
		return err
	})
	return int(done.Load()), err
}

func TestCompressedMessagesDoNotDependOnThreads(t *testing.T) {
	// Noise among the values leaves some pieces as they are.
	wind := memory.Bytes(windInputs(1, 1<<19)[0])
	for i := range wind[300_000:700_000] {
		wind[300_000+i] = byte(uint64(i) * uint64(i) * 0x9e3779b97f4a7c15 >> 56)
	}
	for k, bound := range threadBounds {
		m, want := Outgoing{Bytes: wind, Width: 4, Bound: bound}, []byte(nil)
		if k == 0 {
			m = Outgoing{Bytes: wind[:len(wind)-3]}
		}
		for _, threads := range []int{1, 2, 5} {
			r, got := newCodecPair(t, config.Always), make([]byte, len(m.Bytes))
			r.sender.job.SetCores(transport.Cores{Own: threads})
			r.receiver.job.SetCores(transport.Cores{Own: threads})
			untilAWorkerRuns(t, "a message", threads, func() int {
				clear(got)
				message := r.compress(m)
				err := r.decompress(got, message)
				if threads == 1 {
					want = got
				}
				if err != nil || !bytes.Equal(got, want) || k == 0 && !bytes.Equal(got, m.Bytes) {
					t.Errorf("within %v on %d threads the values differ, or: %v", bound, threads, err)
				}
				return min(r.sender.job.workers.Done(), r.receiver.job.workers.Done())
			})
		}
	}
}

// BenchmarkThreads gives the speed of two threads as a multiple of one's, by the best times of turns in one run.
func BenchmarkThreads(b *testing.B) {
	for _, level := range []config.Level{fast, dense} {
		b.Run(fmt.Sprint(level), func(b *testing.B) {
			m := smoothMessage(4 << 20)
			room, got := make([]byte, CompressRoom(len(m.Bytes))), make([]byte, len(m.Bytes))
			var codecs [2]*MessageCodec
			in, out := [2]time.Duration{time.Hour, time.Hour}, [2]time.Duration{time.Hour, time.Hour}
			for i := range codecs {
				codecs[i] = newCodecPair(b, config.Always).sender
				codecs[i].job.settings.Level = level
				codecs[i].job.SetCores(transport.Cores{Own: 1 + i})
			}
			for b.Loop() {
				for i := range codecs {
					c, start := codecs[i], time.Now()
					message := c.Compress(room, &m)
					middle := time.Now()
					if header, is := c.Recognize(message); !is || c.Decompress(got, message, header) != nil {
						b.Fatal("the message was not compressed, or is damaged")
					}
					in[i], out[i] = min(in[i], middle.Sub(start)), min(out[i], time.Since(middle))
				}
			}
			b.ReportMetric(float64(in[0])/float64(in[1]), "x-encoding")
			b.ReportMetric(float64(out[0])/float64(out[1]), "x-decoding")
		})
	}
}
