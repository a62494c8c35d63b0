package plan

// Round is the steps for one stretch of the buffers. It depends on no other round.
type Round struct {
	Tag int
	// RangeInputs is the original input from which a rel bound may take its range.
	RangeInputs []Region
	Steps       []Step
	Slots       []Lifetime // by [Slot]
}

// Slot names a message or a scratch buffer of a round. Zero is none.
type Slot int32

// Lifetime describes a slot, which begins at the first step that names it.
type Lifetime struct {
	Bytes int // of the values that it holds or stands for
	Last  int // the step after which it is free
}

// Op is what a step does.
type Op uint8

// The steps.
const (
	Wrap    Op = iota // Message holds From as it is
	Encode            // Message holds From, within Share
	Join              // Message is followed by Other
	Send              // Message goes to Peer
	Receive           // Message comes from Peer
	Decode            // Into is Message's values
	Add               // Into is From, rounded as Other was, plus Message's values
	Copy              // Into is From, rounded as Other was
)

// Step is one thing to do. Its Op says which fields count.
type Step struct {
	Op Op
	// Last makes From the second operand of an Add. The order decides which of two NaNs the sum is.
	Last bool
	// Private says that an Encode's message goes to Peer alone, and is read once. Such a message may use history.
	Private        bool
	Message, Other Slot
	Peer           int
	// Total is the length of the part that a message comes from. Both ends compare it.
	Total      int
	From, Into Region
	Share      Share
}

// Space is where a region lies.
type Space uint8

// The spaces.
const (
	Nowhere Space = iota
	Input
	Output
	Scratch
)

// Region is some bytes of a part of the call's buffers, or of a scratch buffer.
type Region struct {
	Space          Space
	Part           int // in Scratch, a [Slot]
	Offset, Length int
}

// Share is how much of a call's bound one encoding may spend.
type Share struct {
	// Absolute shares add up to at most 1 over all the encodings that a result depends on.
	Absolute float64
	// Pointwise shares add up to at most 1 over those that any one term goes through.
	Pointwise float64
}

var whole = Share{1, 1}

// Granule divides the length of every encoding but the last in a joined message.
// It holds whole values of any width, and whole blocks of the codec.
const Granule = 256

// piece is the i-th run of some bytes in r, which is empty past the end.
func (r Region) piece(bytes, i int) Region {
	from, to := min(i*bytes, r.Length), min((i+1)*bytes, r.Length)
	r.Offset, r.Length = r.Offset+from, to-from
	return r
}

// split is the i-th of n nearly equal runs.
func (r Region) split(i, n int) Region { return r.piece(ceilDiv(r.Length, n*Granule)*Granule, i) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
