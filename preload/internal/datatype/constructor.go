//go:build cgo && linux

package datatype

import (
	"slices"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// basic is the layout of a type without parts, whose bytes end at high. Only a pair
// such as MPI_SHORT_INT has a gap inside, which comes before its int.
func basic(size, high int) *layout {
	const index = 4
	if high > size && size > index {
		return ofRuns([]run{{0, size - index}, {high - index, index}})
	}
	return ofRuns([]run{{0, size}})
}

// derived is the layout that a constructor makes of its parts, or nil if it is not known.
func derived(in abi.ABI, made libmpi.Constructor, parts []element) *layout {
	// MPICH places parts of negative extent in its own way, even where its bounds are the standard's.
	if slices.ContainsFunc(parts, func(part element) bool { return part.layout == nil || part.extent < 0 }) {
		return nil
	}
	args, part := arguments{made}, parts[0]
	blocks := list{elements: parts, unit: 1}
	switch made.Combiner {
	case abi.CombinerDup.Value(in), abi.CombinerResized.Value(in):
		return part.layout
	case abi.CombinerContiguous.Value(in):
		return part.times(args.count())
	case abi.CombinerVector.Value(in):
		count, length, stride := args.count(), args.count(), args.count()
		return element{part.times(length), stride * part.extent}.times(count)
	case abi.CombinerHvector.Value(in):
		count, length, stride := args.count(), args.count(), args.addresses(1).at(0)
		return element{part.times(length), stride}.times(count)
	case abi.CombinerSubarray.Value(in):
		return subarray(in, &args, part)
	case abi.CombinerIndexed.Value(in):
		n := args.count()
		blocks.lengths, blocks.places, blocks.unit = args.counts(n), args.counts(n), part.extent
	case abi.CombinerIndexedBlock.Value(in):
		n := args.count()
		blocks.lengths, blocks.places, blocks.unit = numbers{every: args.count()}, args.counts(n), part.extent
	case abi.CombinerHindexed.Value(in), abi.CombinerStruct.Value(in):
		n := args.count()
		blocks.lengths, blocks.places = args.counts(n), args.addresses(n)
	case abi.CombinerHindexedBlock.Value(in):
		n := args.count()
		blocks.lengths, blocks.places = numbers{every: args.count()}, args.addresses(n)
	default:
		return nil
	}
	return ofList(blocks)
}

func subarray(in abi.ABI, args *arguments, part element) *layout {
	dimensions := args.integer()
	sizes, lengths, starts := args.counts(dimensions), args.counts(dimensions), args.counts(dimensions)
	lastIsFastest := args.integer() == abi.OrderC.Value(in)
	offset := 0
	for d := range dimensions {
		if lastIsFastest {
			d = dimensions - 1 - d
		}
		offset += starts.at(d) * part.extent
		part = element{part.times(lengths.at(d)), sizes.at(d) * part.extent}
	}
	return part.layout.shifted(offset)
}

// arguments hands out a constructor's arguments in the order of its C declaration.
// The _c forms have their counts and their addresses together in one array.
type arguments struct{ libmpi.Constructor }

func (a *arguments) integer() int { return int(take(&a.Integers, 1)[0]) }

func (a *arguments) count() int { return a.counts(1).at(0) }

func (a *arguments) counts(n int) numbers {
	if len(a.Counts) > 0 {
		return numbers{wide: take(&a.Counts, n)}
	}
	return numbers{narrow: take(&a.Integers, n)}
}

func (a *arguments) addresses(n int) numbers {
	if len(a.Counts) > 0 {
		return a.counts(n)
	}
	return numbers{wide: take(&a.Addresses, n)}
}

func take[T any](from *[]T, n int) (taken []T) {
	taken, *from = (*from)[:n], (*from)[n:]
	return taken
}
