package vecop

import "github.com/skein-hpc/skein/internal/memory"

// The message of a call's collective is a slice of words, which keeps objects aligned. It has a header word, and
// then a slot for each object. The header holds these flags and, above them, a hash of the reductions, which shows
// up ranks that apply different ones.
const (
	flagFailed = 1 << iota
	flagDiffer
	allFlags = flagFailed | flagDiffer
)

func (j *job[T]) slot(message []byte) []byte { return message[j.at : j.at+j.size] }

func (b *batch[T]) encode() {
	for _, j := range b.shared {
		if j.coder != nil && b.failure == nil {
			if err := j.coder.Encode(j); err != nil {
				b.fail(j, err)
			}
		}
	}
}

// layOut makes a message of zeros, with a slot for each object. Its length depends only on what all ranks know.
func (b *batch[T]) layOut() {
	var digest hash
	end := 1
	for _, j := range b.shared {
		words := wordsFor[byte](int(j.bytes))
		if j.coder != nil {
			words = max(j.coder.Room(j), b.space.rooms[j.name])
		} else if j.customObject != nil {
			words = len(j.words)
		}
		j.at, j.size = end*wordBytes, words*wordBytes
		end += words
		digest = digest.add(j.digest())
	}
	b.sent, b.total = resize(b.sent, end), resize(b.total, end)
	clear(b.sent)
	b.sent[0] = uint64(digest) &^ allFlags
	message := memory.Bytes(b.sent)
	for _, j := range b.shared {
		if j.customObject == nil && j.image == nil {
			j.image = j.slot(message)
		}
	}
}

// pack copies into the message the objects that do not already live in it.
func (b *batch[T]) pack() {
	if b.failure != nil {
		b.sent[0] |= flagFailed
	}
	message := memory.Bytes(b.sent)
	for _, j := range b.shared {
		if j.coder != nil || &j.image[0] != &message[j.at] {
			copy(j.slot(message), j.image)
		}
	}
	b.watch.charge(&b.space.timers.Encode)
}

// digest hashes what the ranks must agree on about a reduction.
func (j *job[T]) digest() int {
	d := j.size
	for i := range len(j.name) {
		d = d*31 + int(j.name[i])
	}
	if j.rooted || j.windowed || j.ranged {
		w := j.window
		d = int(hash(d).add(j.root).add(w.first).add(w.n).add(w.index).add(j.span.first).add(j.span.n))
	}
	return d
}

func (b *batch[T]) combineHeaders(acc, x []uint64) {
	if ((acc[0]^x[0])|(acc[0]^b.sent[0]))&^allFlags != 0 {
		acc[0] |= flagDiffer
	}
	acc[0] |= x[0] & allFlags
}

func (b *batch[T]) combineMessages(acc, x []uint64) {
	if b.combineHeaders(acc, x); acc[0]&allFlags != 0 {
		return
	}
	into, from := memory.Bytes(acc), memory.Bytes(x)
	for _, j := range b.shared {
		j.merger.Merge(j, j.slot(into), j.slot(from))
	}
}

// widen makes room for encoded objects that outgrew their slots, and reports whether any did.
func (b *batch[T]) widen() (again bool) {
	for _, j := range b.shared {
		if j.coder == nil {
			continue
		}
		if need := wordsNeeded(memory.View[uint64](j.slot(memory.Bytes(b.total)))); need*wordBytes > j.size {
			b.space.rooms[j.name], again = max(2*need, b.space.rooms[j.name]), true
		}
	}
	return again
}

func (b *batch[T]) unpack() error {
	message := memory.Bytes(b.total)
	for _, j := range b.shared {
		if j.result = j.slot(message); j.coder == nil {
			continue
		}
		slot := memory.View[uint64](j.result)
		if !j.receives() && slot[0] != combineFailed {
			continue
		}
		if err := j.coder.Decode(j, slot); err != nil {
			return b.describe(j, err)
		}
	}
	b.watch.charge(&b.space.timers.Encode)
	return nil
}
