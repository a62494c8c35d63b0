package vecop

import (
	"slices"

	"github.com/skein-hpc/skein"
)

// Every rank must hear of a failure, so the header of a message goes to all. Up to this many
// words, the objects go with it in no more time.
const shortWords = 32

// onlyRoot gives the one rank that needs the objects, if they are worth a collective of their own.
func (b *batch[T]) onlyRoot() (root int, ok bool) {
	root = b.travelers[0].root
	elsewhere := func(j *job[T]) bool { return !j.rooted || j.root != root }
	return root, len(b.sent) > shortWords && !b.nonblocking && !slices.ContainsFunc(b.travelers, elsewhere)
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
	// The first word of an encoded object says whether it fitted, and whether it is sound.
	b.leads = b.leads[:0]
	for _, j := range b.travelers {
		b.leads = append(b.leads, b.total[j.at/wordBytes])
	}
	err := skein.Bcast(c, b.leads, root)
	for i, j := range b.travelers {
		b.total[j.at/wordBytes] = b.leads[i]
	}
	return err
}
