package tree

import "slices"

// round is a batch of transfers that run together. An operation is a sequence
// of rounds, the same on the host and on a device.
type round struct {
	recvs, sends []transfer
	unit         int  // how many values one index of a transfer's runs stands for
	add          bool // what arrives is added, in the order of recvs
	staging      int  // how many values of scratch space the round needs
}

// transfer is one message, made of runs of the local array.
type transfer struct {
	rank   int
	runs   []interval
	length int // in values
	stage  int // its place in the scratch space, or inPlace
}

// inPlace marks a message that goes straight from or to the local array.
const inPlace = -1

func (r *round) send(rank int, runs ...interval) { r.sends = r.extend(r.sends, rank, runs, false) }
func (r *round) recv(rank int, runs ...interval) { r.recvs = r.extend(r.recvs, rank, runs, r.add) }

// extend keeps an empty transfer too: its other end may expect values, and only a message can tell it otherwise.
func (r *round) extend(list []transfer, rank int, runs []interval, staged bool) []transfer {
	t := transfer{rank: rank, runs: runs, stage: inPlace}
	for _, run := range runs {
		t.length += run.len() * r.unit
	}
	if staged || len(runs) > 1 {
		t.stage = r.staging
		r.staging += t.length
	}
	return append(list, t)
}

func nonEmpty(rounds ...round) []round {
	return slices.DeleteFunc(rounds, func(r round) bool { return len(r.recvs)+len(r.sends) == 0 })
}

func (l *Level) plan(k kind, seg int, scope Scope) []round {
	switch k {
	case merge:
		return l.mergeRounds(l.start(l.total) * seg)
	case share:
		return l.shareRounds(l.start(l.total) * seg)
	case sizeExchange:
		return append(l.neighborRounds(seg, scope, false), l.shareRounds(l.start(l.total)*seg)...)
	}
	return l.neighborRounds(seg, scope, k == reduce)
}

// scratchLength is the space that suffices for each of the rounds.
func scratchLength(rounds []round) int {
	length := 0
	for _, r := range rounds {
		length = max(length, r.staging)
	}
	return length
}

// neighborRounds is a broadcast or, with the directions reversed, a reduction.
func (l *Level) neighborRounds(seg int, scope Scope, reversed bool) []round {
	if !l.Leads() {
		return nil
	}
	r := round{unit: seg, add: reversed}
	owned, copied := r.send, r.recv
	if reversed {
		owned, copied = copied, owned
	}
	for _, other := range l.readers {
		owned(other.rank, l.runs(scope, block{cells: l.own, offset: l.offset, listed: other.listed})...)
	}
	for _, b := range l.blocks {
		if b.cells != l.own {
			copied(b.leader, l.runs(scope, b)...)
		}
	}
	return nonEmpty(r)
}

// runs is the parts of the local array, in units of seg values, that a scope takes from a block.
func (l *Level) runs(s Scope, b block) []interval {
	cells := b.listed
	if s == WholeBlocks {
		cells = []interval{b.cells}
	}
	runs, shift := make([]interval, len(cells)), b.offset-b.cells.first
	for i, run := range cells {
		runs[i] = interval{l.start(run.first + shift), l.start(run.end + shift)}
	}
	return runs
}

// mergeRounds has each member of the merge group sum one part of the array, and send that sum to the rest. So all
// get the same bits, and none moves more than twice the array. A group of two just swaps arrays, since a+b is b+a.
func (l *Level) mergeRounds(length int) []round {
	group := l.MergeGroup()
	part := func(member int) interval {
		if len(group) == 2 {
			return interval{0, length}
		}
		return interval{member * length / len(group), (member + 1) * length / len(group)}
	}
	me := slices.Index(group, l.tree.rank)
	sum, spread := round{unit: 1, add: true}, round{unit: 1}
	for member, rank := range group {
		if member == me {
			continue
		}
		sum.send(rank, part(member))
		sum.recv(rank, part(me))
		if len(group) > 2 {
			spread.send(rank, part(me))
			spread.recv(rank, part(member))
		}
	}
	return nonEmpty(sum, spread)
}

// shareFanOut is how many replicas each rank passes the array to.
const shareFanOut = 4

func (l *Level) shareRounds(length int) []round {
	ranks, whole := l.sharers(), interval{0, length}
	if ranks.len() < 2 {
		return nil
	}
	me := l.tree.rank - ranks.first
	get, pass := round{unit: 1}, round{unit: 1}
	if me > 0 {
		get.recv(ranks.first+(me-1)/shareFanOut, whole)
	}
	for next := me*shareFanOut + 1; next <= (me+1)*shareFanOut && next < ranks.len(); next++ {
		pass.send(ranks.first+next, whole)
	}
	return nonEmpty(get, pass)
}
