package vecop

import (
	"slices"

	"github.com/skein-hpc/skein"
)

// shortWords is the longest message that is sent to all ranks even when only a root needs its objects. The header
// must reach every rank anyway, to tell of a failure, and so short a message takes no longer.
const shortWords = 32

// onlyRoot returns the one rank that needs the objects. It reports false if there is no such rank, or if a separate
// Reduce would not pay.
func (b *batch[T]) onlyRoot() (root int, ok bool) {
	root = b.shared[0].root
	elsewhere := func(j *job[T]) bool { return !j.rooted || j.root != root }
	return root, len(b.sent) > shortWords && !b.nonblocking && !slices.ContainsFunc(b.shared, elsewhere)
}

// reduce leaves the total of the headers on every rank, and that of the objects on the root.
func (b *batch[T]) reduce(root int) error {
	c := b.space.comm
	if err := skein.AllreduceFunc(c, b.total[:1], b.sent[:1], b.agree); err != nil || b.total[0]&allFlags != 0 {
		return err
	}
	if err := skein.ReduceFunc(c, b.total, b.sent, b.combine, root, skein.Whole()); err != nil || !b.coded {
		return err
	}
	// All ranks need the first word of each encoded object, which says whether it fitted its slot and whether
	// combining failed.
	b.firstWords = b.firstWords[:0]
	for _, j := range b.shared {
		b.firstWords = append(b.firstWords, b.total[j.at/wordBytes])
	}
	err := skein.Bcast(c, b.firstWords, root)
	for i, j := range b.shared {
		b.total[j.at/wordBytes] = b.firstWords[i]
	}
	return err
}
