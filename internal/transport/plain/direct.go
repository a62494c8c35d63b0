package plain

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// On more than messageRanks ranks, a few barriers cost less than a message between every pair.
const messageRanks = 4

// Direct runs collectives by reading and writing the other ranks' memory. The ranks must have compared their lengths.
// Its traffic is counted as that of the messages that it replaces.
type Direct struct {
	t          transport.Sharer
	rank, size int
	starts     []int
	totals     []uint64 // scratch memory of Scan
}

// NewDirect returns the direct collectives over t, or nil where there are none or messages are quicker.
func NewDirect(t transport.Comm) *Direct {
	sharer, ok := t.(transport.Sharer)
	if !ok || t.Hosts().Count() > 1 || t.Size() <= messageRanks {
		return nil
	}
	return &Direct{t: sharer, rank: t.Rank(), size: t.Size()}
}

// Alltoall moves the r-th of src's equal parts to rank r. dst and src do not overlap.
func (d *Direct) Alltoall(dst, src []byte) error {
	n := len(src) / d.size
	sent := transport.Traffic{Messages: int64(min(n, 1) * (d.size - 1)), Bytes: int64(len(src) - n)}
	return d.t.Share(transport.Shared{Buf: src}, sent, func(all []transport.Shared) {
		for from := range all {
			copy(dst[from*n:], all[from].Buf[d.rank*n:][:n])
		}
	})
}

// AlltoallCounts is Alltoall for one count per rank. It touches another rank's memory only for a count that is not 0.
func (d *Direct) AlltoallCounts(dst, src []int) error {
	clear(dst)
	sent := transport.Traffic{Messages: int64(d.size - 1), Bytes: int64(len(memory.Bytes(src[1:])))}
	return d.t.Share(transport.Shared{Ints: dst}, sent, func(all []transport.Shared) {
		for to, n := range src {
			if n != 0 {
				all[to].Ints[d.rank] = n
			}
		}
	})
}

// Cut describes src as a part for each rank, of counts[rank] values of width bytes. The result does not refer to
// counts, and lasts until the next Cut.
func (d *Direct) Cut(src []byte, counts []int, width int) Parts {
	if d.starts == nil {
		d.starts = make([]int, d.size+1)
	}
	sent, end := transport.Traffic{Bytes: int64(len(src) - counts[d.rank]*width)}, 0
	for to, n := range counts {
		if end += n * width; n > 0 && to != d.rank {
			sent.Messages++
		}
		d.starts[to+1] = end
	}
	return Parts{transport.Shared{Buf: src, Ints: d.starts}, sent}
}

// Parts is a buffer that [Direct.Cut] has divided.
type Parts struct {
	shared transport.Shared // Ints says where each part starts
	sent   transport.Traffic
}

// Fill sets list to the parts, and returns it.
func (p Parts) Fill(list [][]byte) [][]byte {
	for rank := range list {
		list[rank] = p.shared.Buf[p.shared.Ints[rank]:p.shared.Ints[rank+1]]
	}
	return list
}

// Alltoallv joins in dst the parts that the ranks have for this one. counts is 0 for the ranks that have none.
func (d *Direct) Alltoallv(dst []byte, counts []int, src Parts) error {
	return d.t.Share(src.shared, src.sent, func(all []transport.Shared) {
		for from, n := range counts {
			if n > 0 {
				dst = dst[copy(dst, all[from].Buf[all[from].Ints[d.rank]:all[from].Ints[d.rank+1]]):]
			}
		}
	})
}

// ReduceScatter is [Comm.ReduceScatter], and combines in the same order. The ranks' dst say how src is cut. It returns
// their total length, and combines nothing unless that is src's.
func (d *Direct) ReduceScatter(dst, src []byte, op Operator) (total int, _ error) {
	sent := transport.Traffic{Messages: int64(min(len(src), 1) * (d.size - 1)), Bytes: int64(max(len(src)-len(dst), 0))}
	err := d.t.Share(transport.Shared{Buf: src, Dst: dst}, sent, func(all []transport.Shared) {
		first := 0
		for rank := range all {
			if rank == d.rank {
				first = total
			}
			total += len(all[rank].Dst)
		}
		for done := 0; done < len(dst) && total == len(src); done += segmentBytes {
			into, start := dst[done:min(done+segmentBytes, len(dst))], first+done
			copy(into, src[start:])
			op.Fold(into, all[:d.rank], start, true)
			op.Fold(into, all[d.rank+1:], start, false)
		}
	})
	return total, err
}

// Allgather joins the ranks' own in every dst, where this rank's starts at start. They are joined in rank 0's dst first.
func (d *Direct) Allgather(dst, own []byte, start int) error {
	sent := transport.Traffic{Messages: int64(min(len(dst), 1) * bits.Len(uint(d.size-1))), Bytes: int64(len(own) * (d.size - 1))}
	return d.t.Share(transport.Shared{Buf: dst}, sent,
		func(all []transport.Shared) { assign(all[0].Buf[start:], own) },
		func(all []transport.Shared) { assign(dst, all[0].Buf) })
}

// A rank's slice of a Scan is a multiple of about lineBytes, a cache line, and is done about scanBytes at a time.
const lineBytes, scanBytes = 64, 16 << 10

// Scan is [Comm.Scan], or with exclusive [Comm.Exscan]. Each rank does one slice of the vector for all ranks.
func (d *Direct) Scan(dst, src []byte, r Reduction, exclusive bool) error {
	line, step := max(lineBytes/r.Width, 1)*r.Width, max(scanBytes/r.Width, 1)*r.Width
	slice := (len(src)/d.size/line + 1) * line
	var sent transport.Traffic
	if len(src) > 0 && d.rank < d.size-1 {
		sent = transport.Traffic{Messages: 1, Bytes: int64(len(src))}
	}
	return d.t.Share(transport.Shared{Buf: src, Dst: dst}, sent, func(all []transport.Shared) {
		for at, end := d.rank*slice, min((d.rank+1)*slice, len(src)); at < end; at += step {
			d.scanRange(all, at, min(at+step, end), r, exclusive)
		}
	})
}

func (d *Direct) scanRange(all []transport.Shared, start, end int, op transport.Combiner, exclusive bool) {
	n, words := end-start, (end-start+7)/8
	if len(d.totals) < 2*words {
		d.totals = make([]uint64, 2*words)
	}
	below, upTo := memory.Bytes(d.totals)[:n], memory.Bytes(d.totals[words:])[:n]
	copy(below, all[0].Buf[start:end])
	if !exclusive {
		copy(all[0].Dst[start:], below)
	}
	for _, rank := range all[1:] {
		op.Combine(upTo, below, rank.Buf[start:end], false)
		if exclusive {
			copy(rank.Dst[start:], below)
		} else {
			copy(rank.Dst[start:], upTo)
		}
		below, upTo = upTo, below
	}
}
