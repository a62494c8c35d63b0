package skein

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Agree turns an error on some ranks into an error on all, so that they can
// give up together. It is collective. If any rank passes an error, every rank
// gets a [*RankError] with that of the lowest such rank. Between processes the
// error's text travels, with enough for [errors.Is] to find the sentinel errors in it.
// [errors.As] finds more than the RankError only in the process that passed the error.
func (c *Comm) Agree(own error) error {
	var agreed error
	k := c.newCall(agreeCall)
	err := k.exclusively(func() error {
		err := c.meet(k.signature(), own)
		if _, ok := err.(*transport.RankError); ok { //nolint:errorlint // One that is wrapped is a job's cause.
			agreed, err = public(err), nil
		}
		return err
	})
	return cmp.Or(err, agreed)
}

// The words of a signature.
const (
	kindWord = iota
	countWord
	rootWord
	opWord
	boundWord
	elementWords
)

func (k *call) signature() transport.Signature {
	s := transport.Signature{
		kindWord:  uint64(k.kind) | uint64(k.bound.Kind())<<8,
		countWord: uint64(k.count),
		rootWord:  uint64(k.root),
		opWord:    uint64(k.op),
		boundWord: math.Float64bits(k.bound.Value()),
	}
	if k.whole {
		s[kindWord] |= 1 << 16
	}
	copy(s[elementWords:], k.element.id[:])
	return s
}

// aspect is one thing that ranks can disagree on, in words.
type aspect struct{ name, value string }

func aspects(s transport.Signature) []aspect {
	op := Op(s[opWord]).String()
	if Op(s[opWord]) == callersOp {
		op = "a combine function"
	}
	return []aspect{
		{"collective", kind(s[kindWord]).String()},
		{"type", typeID(s[elementWords:]).String()},
		{"length", fmt.Sprint(s[countWord])},
		{"root", fmt.Sprint(s[rootWord])},
		{"operation", op},
		{"bound", strings.TrimSuffix(fmt.Sprint(codec.Kind(uint8(s[kindWord]>>8)), ":", math.Float64frombits(s[boundWord])), ":0")},
		{"option Whole", fmt.Sprint(s[kindWord]>>16 != 0)},
	}
}

func describeMismatch(e *transport.MismatchError) error {
	low, high := 0, 1
	if e.Ranks[0] > e.Ranks[1] {
		low, high = 1, 0
	}
	others := aspects(e.Signatures[high])
	for i, a := range aspects(e.Signatures[low]) {
		if a != others[i] {
			return fmt.Errorf("ranks disagree on the %s: rank %d has %s, and rank %d has %s",
				a.name, e.Ranks[low], a.value, e.Ranks[high], others[i].value)
		}
	}
	return fmt.Errorf("ranks disagree on the type: rank %d and rank %d have types with different names", e.Ranks[low], e.Ranks[high])
}

// meet is a barrier that fails as [transport.Meeter] says, on any transport.
func (c *Comm) meet(s transport.Signature, fault error) error {
	if c.meeter != nil {
		return wait(c.meeter.Meet(s, fault))
	}
	c.verdict[0] = verdict{faulty: none, compared: transport.MismatchError{Ranks: [2]int{c.rank, none}, Signatures: [2]transport.Signature{s}}}
	var packed []byte
	if fault != nil {
		packed = packError(fault)
		c.verdict[0].faulty, c.verdict[0].faultBytes = c.rank, len(packed)
	}
	buf := memory.Bytes(c.verdict[:])
	if err := c.plain.Allreduce(buf, buf, plain.Reduction{Width: len(buf), Combiner: plain.Func[verdict](mergeVerdicts)}); err != nil {
		return err
	}
	switch v := &c.verdict[0]; {
	case v.faulty != none:
		return c.spreadFault(v.faulty, v.faultBytes, fault, packed)
	case v.compared.Ranks[1] != none:
		mismatch := v.compared
		return &mismatch
	}
	return nil
}

const none = -1

// verdict is what a run of ranks has found so far.
type verdict struct {
	compared           transport.MismatchError // its first rank, and the first that differs from it
	faulty, faultBytes int
}

func mergeVerdicts(acc, x []verdict) {
	a, b := &acc[0], &x[0]
	if a.faulty == none {
		a.faulty, a.faultBytes = b.faulty, b.faultBytes
	}
	if a.compared.Ranks[1] != none {
		return
	}
	other := 1
	if b.compared.Signatures[0] != a.compared.Signatures[0] {
		other = 0
	}
	a.compared.Ranks[1], a.compared.Signatures[1] = b.compared.Ranks[other], b.compared.Signatures[other]
}

func (c *Comm) spreadFault(rank, bytes int, fault error, packed []byte) error {
	if c.rank != rank {
		packed = make([]byte, bytes)
	}
	if err := c.plain.Bcast(packed, rank); err != nil {
		return err
	}
	if c.rank != rank {
		fault = unpackError(packed)
	}
	return &transport.RankError{Rank: rank, Err: fault}
}

func wait(r transport.Request, err error) error {
	if err == nil {
		_, err = r.Wait()
	}
	return err
}
