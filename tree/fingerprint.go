package tree

import (
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
)

// fingerprint is a set of hashes by which ranks check that they were given the same tree.
type fingerprint struct {
	cells                      int
	children, ranks, near, far uint64
}

// hashedList is Near or Far, with its hash so far. Entries are hashed in the pass that scans them, since reading
// them from memory is most of the set-up's time.
type hashedList struct {
	Table
	name   string
	digest *xxhash.Digest
}

func newHashedList(name string, list Table) hashedList {
	h := hashedList{list, name, xxhash.New()}
	// A table without entries must hash the same whether or not it has its Starts.
	if len(list.Columns) > 0 {
		h.add(list.Starts)
	}
	return h
}

func (h hashedList) add(values []int) { _, _ = h.digest.Write(memory.Bytes(values)) }

func newFingerprint(children []int, s *shape, near, far hashedList) fingerprint {
	return fingerprint{len(children), xxhash.Sum64(memory.Bytes(children)), xxhash.Sum64(memory.Bytes(s.cells)), near.digest.Sum64(), far.digest.Sum64()}
}

// agree fails on all ranks if any has failed, or has another tree than rank 0.
func (f fingerprint) agree(c *skein.Comm, own error) error {
	first, err := skein.BcastValue(c, f, 0)
	if err != nil {
		return err
	}
	if own == nil {
		own = f.compare(first)
	}
	return c.Agree(own)
}

func (f fingerprint) compare(first fingerprint) error {
	const differ = "the ranks have different trees: "
	switch {
	case f.cells != first.cells:
		return fmt.Errorf(differ+"this one has %d cells, and rank 0's has %d", f.cells, first.cells)
	case f.children != first.children:
		return errors.New(differ + "Children is not the same as on rank 0")
	case f.ranks != first.ranks:
		return errors.New(differ + "Weights or WithRanks gives the cells other ranks than on rank 0")
	case f.near != first.near:
		return errors.New(differ + "Near is not the same as on rank 0")
	case f.far != first.far:
		return errors.New(differ + "Far is not the same as on rank 0")
	}
	return nil
}
