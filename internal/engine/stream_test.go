package engine

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// twoRanks is enough of a world for history on streams, which never uses it to communicate.
type twoRanks struct {
	transport.Comm
	rank int
}

func (w twoRanks) Rank() int { return w.rank }
func (w twoRanks) Size() int { return 2 }

// streamEnds is the codecs at the two ends of a connection.
type streamEnds [2]*StreamCodec

func newStreamEnds(history int) (ends streamEnds) {
	for rank := range ends {
		settings := config.Default()
		settings.Mode, settings.History = config.Always, history
		j := NewJob(&settings, nil, channel.NewPool(false))
		if history > 0 {
			j.KeepHistory(twoRanks{rank: rank}, 0, func(bytes int) []byte { return memory.Bytes(make([]uint64, bytes/8)) })
		}
		ends[rank] = j.NewStreamCodec([]int{0, 1})
	}
	return ends
}

const streamHeader = 40

// pass sends an array behind a header, and then any notices that are due. It gives the bytes that travelled.
func (ends streamEnds) pass(tb testing.TB, from int, array []byte) (wire int) {
	tb.Helper()
	piece := slices.Concat(bytes.Repeat([]byte{byte(len(array))}, streamHeader), array)
	frame, _ := ends[from].Encode(make([]byte, len(piece)), &StreamPiece{Bytes: piece, Header: streamHeader, Peer: 1 - from, Connection: 1, Cost: 6})
	if frame == nil {
		return len(piece)
	}
	got := make([]byte, len(piece)+100)
	if n, err := ends[1-from].Decode(got, frame); err != nil || !bytes.Equal(got[:n], piece) {
		tb.Fatalf("%d bytes came back as %d others: %v", len(piece), n, err)
	}
	for rank, end := range ends {
		for end.NextDue() >= 0 {
			notices := got[:end.WriteNotices(got[:64], 1-rank)]
			if err := ends[1-rank].ReadNotices(notices, rank); err != nil {
				tb.Fatal(err)
			}
			wire += len(notices)
		}
	}
	return wire + len(frame)
}

func smoothField[T codec.Float](count int) []T {
	values := make([]T, count)
	for i := range values {
		values[i] = T(float32(300 + 20*math.Sin(float64(i)/200)))
	}
	return values
}

func TestStreamCodecFindsFloatsHoweverTheyAreCut(t *testing.T) {
	for name, array := range map[string][]byte{"float32": memory.Bytes(smoothField[float32](4000)), "float64": memory.Bytes(smoothField[float64](2000))} {
		aligned := newStreamEnds(0).pass(t, 0, array)
		if aligned > len(array)/2 {
			t.Errorf("%d bytes of %s became %d", len(array), name, aligned)
		}
		for cut := range 64 {
			if wire := newStreamEnds(0).pass(t, 0, array[cut%8:len(array)-cut/8]); wire > aligned+aligned/10 {
				t.Errorf("%s without its first %d bytes and last %d takes %d bytes, and whole %d", name, cut%8, cut/8, wire, aligned)
			}
		}
	}
}

func TestStreamCodecCodesRoundedValuesOnTheirGrid(t *testing.T) {
	values, rng := smoothField[float32](8000), rand.New(rand.NewPCG(1, 1))
	for i := range values {
		values[i] += rng.Float32()
	}
	ends, rounded := newStreamEnds(0), make([]byte, 4*len(values))
	for _, bound := range []codec.Bound{codec.Abs(0.07), codec.Abs(0.01)} {
		if _, _, err := ends[0].job.PrepareSend(&Send{Buffer: Direct(memory.Bytes(values)), Width: 4, Bound: bound, Copy: rounded}); err != nil {
			t.Fatal(err)
		}
	}
	if informed, blind := ends.pass(t, 0, rounded), newStreamEnds(0).pass(t, 0, rounded); informed > len(rounded)/4 || informed > blind {
		t.Errorf("%d rounded bytes take %d, and %d where their grid is not known", len(rounded), informed, blind)
	}
	memory.View[float32](rounded)[5000] += 0.001 // One value off the grid must arrive exactly too.
	ends.pass(t, 0, rounded)
}

// A long message arrives as many pieces of one length, more than history searches.
func TestStreamCodecPredictsEachFragmentOfALongMessage(t *testing.T) {
	const fragments, count, steps = 50, 512, 8
	ends, rng := newStreamEnds(32<<20), rand.New(rand.NewPCG(1, 1))
	message := make([]float64, fragments*count+100)
	for i := range message {
		message[i] = 1 + rng.Float64()
	}
	var wire int
	for range steps {
		for i := range message {
			message[i] += 1e-12
		}
		wire = ends.pass(t, 0, memory.Bytes(message[:100+count]))
		for fragment := range slices.Chunk(message[100+count:], count) {
			wire += ends.pass(t, 0, memory.Bytes(fragment))
		}
	}
	if wire > len(message) {
		t.Errorf("the last step's %d bytes took %d", 8*len(message), wire)
	}
}

func TestStreamCodecPredictsShortPieces(t *testing.T) {
	ends, rng, values := newStreamEnds(1<<20), rand.New(rand.NewPCG(1, 1)), make([]float64, 65)
	for i := range values {
		values[i] = 1 + rng.Float64()
	}
	var wire int
	for range 8 {
		for i := range values {
			values[i] += 1e-12
		}
		wire = ends.pass(t, 1, memory.Bytes(values))
	}
	if wire > 2*len(values) {
		t.Errorf("%d bytes and their header took %d", 8*len(values), wire)
	}
}

func TestAHeaderIsCodedAgainstThatOfItsParent(t *testing.T) {
	ends, rng := newStreamEnds(1<<20), rand.New(rand.NewPCG(1, 2))
	piece, length := slices.Concat(make([]byte, streamHeader), memory.Bytes(smoothField[float64](100))), 0
	for i := range streamHeader {
		piece[i] = byte(1 + rng.IntN(255))
	}
	for sequence := range byte(6) {
		piece[20] = sequence
		frame, _ := ends[0].Encode(make([]byte, len(piece)), &StreamPiece{Bytes: piece, Header: streamHeader, Peer: 1})
		got, notices := make([]byte, len(piece)), make([]byte, 64)
		if _, err := ends[1].Decode(got, frame); err != nil || !bytes.Equal(got, piece) {
			t.Fatalf("message %d came back changed: %v", sequence, err)
		}
		if err := ends[0].ReadNotices(notices[:ends[1].WriteNotices(notices, 0)], 1); err != nil {
			t.Fatal(err)
		}
		length = len(frame)
	}
	if length > streamHeader*3/4 {
		t.Errorf("a repeat whose header differs in one byte takes %d bytes", length)
	}
}

func TestAHeadersZerosDoNotTravel(t *testing.T) {
	array, lengths := memory.Bytes(smoothField[float64](500)), map[byte]int{}
	for _, fill := range []byte{0, 1} {
		ends, piece := newStreamEnds(0), slices.Concat([]byte{7}, bytes.Repeat([]byte{fill}, streamHeader-1), array)
		frame, _ := ends[0].Encode(make([]byte, len(piece)), &StreamPiece{Bytes: piece, Header: streamHeader, Peer: 1})
		got := bytes.Repeat([]byte{0xff}, len(piece))
		if _, err := ends[1].Decode(got, frame); err != nil || !bytes.Equal(got, piece) {
			t.Fatalf("a header of %ds came back changed: %v", fill, err)
		}
		lengths[fill] = len(frame)
	}
	if lengths[1]-lengths[0] != streamHeader-1 {
		t.Errorf("the frames have the lengths %v", lengths)
	}
}

// A damaged frame gives an error or the very piece, and never other bytes.
func FuzzStreamFrame(f *testing.F) {
	for _, array := range [][]byte{memory.Bytes(smoothField[float32](600)), memory.Bytes(smoothField[float64](300))[3:], make([]byte, 2000), bytes.Repeat([]byte("text, "), 400)} {
		for place := range 24 {
			f.Add(array, uint16(place*place), byte(1<<(place%8)), place%2 == 0)
		}
	}
	f.Fuzz(func(t *testing.T, array []byte, place uint16, flip byte, withHistory bool) {
		if len(array) < 128 {
			return
		}
		ends := newStreamEnds(map[bool]int{true: 1 << 20}[withHistory])
		for range 3 {
			ends.pass(t, 0, array)
		}
		frame, _ := ends[0].Encode(make([]byte, len(array)), &StreamPiece{Bytes: array, Header: int(place) % streamHeader, Peer: 1})
		if frame == nil {
			frame = array
		}
		frame = slices.Clone(frame)
		frame[int(place)%len(frame)] ^= flip
		got := make([]byte, len(array))
		if n, err := ends[1].Decode(got, frame); err == nil && !bytes.Equal(got[:n], array) {
			t.Errorf("a damaged frame gave %d wrong bytes", n)
		}
		_ = ends[1].ReadNotices(frame, 0) // It may refuse them, but must not panic.
	})
}
