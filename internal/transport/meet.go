package transport

import "fmt"

// Signature is what all ranks must agree on in one collective call. Back ends
// only compare it.
type Signature [8]uint64

// Meeter is the optional fast path of a Comm on which comparing the ranks'
// arguments is cheap enough to do for every collective.
type Meeter interface {
	// Meet is an Ibarrier, and takes its place in their order. The request
	// fails on all ranks alike: with a *RankError if any passed a fault, or
	// else with a *MismatchError if their signatures differ.
	Meet(s Signature, fault error) (Request, error)

	// MeetAndCombine is Meet and its Wait, and if they succeed, an Allreduce in
	// rank order that costs nothing more. src holds at most MeetingBytes.
	MeetAndCombine(s Signature, dst, src []byte, op Combiner) error
}

// MeetingBytes is the most that a rank can bring to a meeting.
const MeetingBytes = 64

// Combiner is an associative operation.
type Combiner interface {
	// Combine sets dst to mine and theirs combined, theirs on the left if
	// theirsFirst. dst is mine or apart from it. theirs may be overwritten.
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
	// Culprit is Rank in the job's numbering, in an error from a [Meeter].
	Culprit *int
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }

func (e *RankError) Unwrap() error { return e.Err }
