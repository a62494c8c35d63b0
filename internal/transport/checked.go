package transport

import "fmt"

// Signature is what all ranks must agree on in one collective call. Back ends
// only compare it.
type Signature [8]uint64

// BarrierChecker is an optional fast path: a Comm that can compare the ranks'
// arguments cheaply enough to do so in every collective.
type BarrierChecker interface {
	// CheckedBarrier is an Ibarrier, and is ordered with the other Ibarriers. The
	// request fails on all ranks alike: with a *RankError if any passed a fault, or
	// else with a *MismatchError if their signatures differ.
	CheckedBarrier(s Signature, fault error) (Request, error)

	// CheckedAllreduce is CheckedBarrier and its Wait. If they succeed, it also
	// does an Allreduce in rank order, at no further cost. src holds at most
	// CheckedAllreduceBytes.
	CheckedAllreduce(s Signature, dst, src []byte, op Combiner) error
}

// CheckedAllreduceBytes is the longest buffer that CheckedAllreduce takes.
const CheckedAllreduceBytes = 64

// Combiner is an associative operation.
type Combiner interface {
	// Combine sets dst to mine op theirs, or with theirsFirst to theirs op mine.
	// dst is either mine or does not overlap it. theirs may be overwritten.
	Combine(dst, mine, theirs []byte, theirsFirst bool)
}

// MismatchError names two ranks whose signatures differ.
type MismatchError struct {
	Ranks      [2]int
	Signatures [2]Signature
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("ranks %d and %d are in different collective calls", e.Ranks[0], e.Ranks[1])
}

// RankError is an error and the rank that it came from.
type RankError struct {
	Rank int
	Err  error
	// Culprit is Rank in the world's numbering. It is set only in errors from a
	// [BarrierChecker].
	Culprit *int
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }

func (e *RankError) Unwrap() error { return e.Err }
