package engine

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/memory"
)

// particles is an array of coordinates that move smoothly, of which some enter or leave now and then.
type particles struct {
	phases []float64 // of each value's oscillation
	narrow bool
	moves  int // one step in this many changes the array's members
}

var oddFloats = []float64{math.NaN(), math.Float64frombits(0xfff0000000000001), math.Inf(1), math.Inf(-1), math.MaxFloat64,
	-math.MaxFloat32, 1e-310, 1e-40, math.Copysign(0, -1)}

func (p *particles) step(rng *rand.Rand, time int) []byte {
	for changes := 1 + rng.IntN(4); changes > 0 && time%p.moves == 0; changes-- {
		if at := rng.IntN(len(p.phases) - 3); rng.IntN(2) == 0 && len(p.phases) > 80 {
			p.phases = slices.Delete(p.phases, at, at+3)
		} else {
			p.phases = slices.Insert(p.phases, at, 100*rng.Float64(), 100*rng.Float64(), 100*rng.Float64())
		}
	}
	wide, narrow := make([]float64, len(p.phases)), make([]float32, len(p.phases))
	for i, phase := range p.phases {
		if wide[i] = phase + math.Sin(7*phase+float64(time)/300); phase < 1 && time%16 > 4 {
			wide[i] = oddFloats[(int(1000*phase)+time/3)%len(oddFloats)]
		}
		narrow[i] = float32(wide[i])
	}
	if p.narrow {
		return memory.Bytes(narrow)
	}
	return memory.Bytes(wide)
}

// streamRecord is a frame and the piece that it stands for, or else notices.
type streamRecord struct{ frame, piece, notices []byte }

// lateConnections is two connections each way. Each keeps its own order, and delivers when it is told to.
type lateConnections struct {
	tb          testing.TB
	ends        streamEnds
	queues      [2][2][]streamRecord // by writer and connection
	plain, wire int
}

func (l *lateConnections) write(from, connection int, piece []byte) {
	frame, _ := l.ends[from].Encode(make([]byte, len(piece)+100),
		&StreamPiece{Bytes: piece, Header: streamHeader, Peer: 1 - from, Connection: uint64(1 + connection), Cost: 6})
	if l.plain += len(piece); frame == nil {
		l.wire += len(piece)
	} else {
		l.wire += len(frame)
		l.queues[from][connection] = append(l.queues[from][connection], streamRecord{frame: frame, piece: piece})
	}
	l.writeNotices(from, connection)
}

func (l *lateConnections) writeNotices(from, connection int) {
	for l.ends[from].NextDue() >= 0 {
		room := make([]byte, 64)
		l.queues[from][connection] = append(l.queues[from][connection], streamRecord{notices: room[:l.ends[from].WriteNotices(room, 1-from)]})
	}
}

// deliver reads all but the last few records of a connection.
func (l *lateConnections) deliver(from, connection, few int) {
	for queue := &l.queues[from][connection]; len(*queue) > few; *queue = (*queue)[1:] {
		r, reader := (*queue)[0], l.ends[1-from]
		got := make([]byte, len(r.piece))
		if r.frame == nil {
			if err := reader.ReadNotices(r.notices, from); err != nil {
				l.tb.Fatal(err)
			}
		} else if n, err := reader.Decode(got, r.frame); err != nil || !bytes.Equal(got[:n], r.piece) {
			l.tb.Fatalf("%d bytes came back as %d others: %v", len(r.piece), n, err)
		}
		l.writeNotices(1-from, connection)
	}
}

// The two ends agree although frames and notices are late, two connections overtake each other, memory is short,
// lengths change, and values are not finite.
func FuzzLateStreams(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		rng := rand.New(rand.NewPCG(seed, 1))
		l := lateConnections{tb: t, ends: newStreamEnds(128 << 10 << rng.IntN(7))}
		arrays, lateness, strays := make([]particles, 1+rng.IntN(8)), 1+rng.IntN(20), 2+rng.IntN(50)
		for i := range arrays {
			arrays[i] = particles{make([]float64, 70+rng.IntN(50<<rng.IntN(7))), rng.IntN(2) == 0, 1 + rng.IntN(10)}
			for j := range arrays[i].phases {
				arrays[i].phases[j] = 100 * rng.Float64()
			}
		}
		for time := range 100 {
			for i := range arrays {
				from, connection := i%3%2, 0
				if rng.IntN(strays) == 0 {
					connection = 1
				}
				piece := slices.Concat(bytes.Repeat([]byte{byte(time)}, streamHeader), arrays[i].step(rng, time))
				if l.write(from, connection, piece); rng.IntN(strays) == 0 {
					l.write(rng.IntN(2), 0, piece)
				}
				l.deliver(rng.IntN(2), rng.IntN(2), rng.IntN(lateness))
			}
		}
		for i := range 4 {
			l.deliver(i%2, i/2, 0)
		}
		t.Logf("%d bytes took %d", l.plain, l.wire)
	})
}
