package check

import (
	"fmt"
	"math"
	"strings"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Args are the arguments of a collective that must be the same on all ranks.
type Args struct {
	Collective      uint8
	Type            TypeID
	Count, Root, Op int
	Bound           codec.Bound
	Whole           bool
}

// The words of a signature. The first also holds the bound's kind, and Whole.
const (
	collectiveWord = iota
	countWord
	rootWord
	opWord
	boundWord
	typeWords
)

// Signature packs a into the form that ranks compare.
func (a *Args) Signature() transport.Signature {
	s := transport.Signature{
		collectiveWord: uint64(a.Collective) | uint64(a.Bound.Kind())<<8,
		countWord:      uint64(a.Count),
		rootWord:       uint64(a.Root),
		opWord:         uint64(a.Op),
		boundWord:      math.Float64bits(a.Bound.Value()),
	}
	if a.Whole {
		s[collectiveWord] |= 1 << 16
	}
	copy(s[typeWords:], a.Type[:])
	return s
}

// Namer gives the names that the user knows for the numbers in [Args].
type Namer func(collective uint8, op int) (collectiveName, opName string)

// argument is one field of [Args], in words.
type argument struct{ name, value string }

func arguments(s transport.Signature, name Namer) []argument {
	collective, op := name(uint8(s[collectiveWord]), int(s[opWord]))
	return []argument{
		{"collective", collective},
		{"type", TypeID(s[typeWords:]).String()},
		{"length", fmt.Sprint(s[countWord])},
		{"root", fmt.Sprint(s[rootWord])},
		{"operation", op},
		{"bound", strings.TrimSuffix(fmt.Sprint(codec.Kind(uint8(s[collectiveWord]>>8)), ":", math.Float64frombits(s[boundWord])), ":0")},
		{"option Whole", fmt.Sprint(s[collectiveWord]>>16 != 0)},
	}
}

// Describe turns a mismatch into an error that names the first argument that differs, with both values.
func Describe(e *transport.MismatchError, name Namer) error {
	low, high := 0, 1
	if e.Ranks[0] > e.Ranks[1] {
		low, high = 1, 0
	}
	others := arguments(e.Signatures[high], name)
	for i, a := range arguments(e.Signatures[low], name) {
		if a != others[i] {
			return fmt.Errorf("ranks disagree on the %s: rank %d has %s, and rank %d has %s",
				a.name, e.Ranks[low], a.value, e.Ranks[high], others[i].value)
		}
	}
	return fmt.Errorf("ranks disagree on the type: rank %d and rank %d have types with different names", e.Ranks[low], e.Ranks[high])
}

// Comparer compares signatures with an Allreduce, for a transport that is not a [transport.BarrierChecker].
// The zero value is ready to use.
type Comparer struct{ verdict [1]verdict }

// Compare is a barrier on c, in which this is the given rank. It fails on all ranks alike: with a
// [*transport.RankError] if any passed a fault, or else with a [*transport.MismatchError] if their signatures differ.
func (m *Comparer) Compare(c *plain.Comm, rank int, s transport.Signature, fault error) error {
	v := &m.verdict[0]
	*v = verdict{faulty: none, compared: transport.MismatchError{Ranks: [2]int{rank, none}, Signatures: [2]transport.Signature{s}}}
	var packed []byte
	if fault != nil {
		packed = packError(fault)
		v.faulty, v.faultBytes = rank, len(packed)
	}
	buf := memory.Bytes(m.verdict[:])
	if err := c.Allreduce(buf, buf, plain.Reduction{Width: len(buf), Combiner: plain.Func[verdict](mergeVerdicts)}); err != nil {
		return err
	}
	switch {
	case v.faulty != none:
		if rank != v.faulty {
			packed = make([]byte, v.faultBytes)
		}
		if err := c.Bcast(packed, v.faulty); err != nil {
			return err
		}
		if rank != v.faulty {
			fault = unpackError(packed)
		}
		return &transport.RankError{Rank: v.faulty, Err: fault}
	case v.compared.Ranks[1] != none:
		mismatch := v.compared
		return &mismatch
	}
	return nil
}

const none = -1

// verdict is the result of comparing a range of consecutive ranks.
type verdict struct {
	compared           transport.MismatchError // the first rank, and the first that differs from it, or none
	faulty, faultBytes int                     // the first rank with an error, or none; the length of its packed error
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
