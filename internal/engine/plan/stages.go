package plan

// Stages is the number of stages in a sum between some hosts, and the most other
// hosts that one deals with in them all.
func Stages(hosts, radix int) (stages, peers int) {
	for hosts > 1 {
		k := columns(hosts, radix)
		rows := hosts / k
		stages, peers, hosts = stages+1, peers+k-1+ceilDiv(hosts%k, rows), rows
	}
	return stages, peers
}

// columns is the number of owners in a row, such that all stages are about as wide.
func columns(members, radix int) int {
	stages := 1
	for reach := radix; reach < members; reach *= radix {
		stages++
	}
	for k := 2; ; k++ {
		reach := 1
		for range stages {
			reach *= k
		}
		if reach >= members {
			return k
		}
	}
}

// A stage sets some carriers out in rows. In each row, the owner of a column adds
// up that column's share of the values, and goes on to the next stage with the
// owners of that column in the other rows. Those that are left over after the last
// whole row each join one, and own nothing.
type stage struct {
	first, stride, size int // the members' positions
	own                 int // this carrier's index among them
	columns, rows       int
}

func (s laneSum) newStage(first, stride, size, own int) stage {
	if size == 1 {
		return stage{size: 1}
	}
	k := columns(size, s.Radix)
	return stage{first, stride, size, own, k, size / k}
}

// seat gives this carrier's row, its seat in it, and the number of seats. The first are the owners'.
func (g stage) seat() (row, seat, seats int) {
	owners := g.rows * g.columns
	row, seat = g.own/g.columns, g.own%g.columns
	if g.own >= owners {
		row, seat = (g.own-owners)%g.rows, g.columns+(g.own-owners)/g.rows
	}
	return row, seat, g.columns + ceilDiv(g.size-owners-row, g.rows)
}

func (g stage) position(row, seat int) int {
	member := row*g.columns + seat
	if seat >= g.columns {
		member = g.rows*g.columns + (seat-g.columns)*g.rows + row
	}
	return g.first + g.stride*member
}

// inStages is a reduce-scatter, stage by stage, and then the way back. Whatever the
// radix, a result takes in one encoding for each host but one, and is itself
// encoded once: all hosts decode those same bytes.
func (s laneSum) inStages(result, term Region) {
	hosts := s.Hosts.Count()
	stages, _ := Stages(hosts, s.Radix)
	share := Share{0.5 / float64(hosts-1), 0.5 / float64(stages)}
	s.descend(s.newStage(0, 1, hosts, s.position()), result, term, share, false)
}

// descend fills result, unless that is nowhere. With passOn, it gives the whole
// result as a message, if this carrier is to have it.
func (s laneSum) descend(g stage, result, term Region, share Share, passOn bool) Slot {
	if g.size == 1 {
		return s.finish(result, term)
	}
	row, seat, seats := g.seat()
	for k := 1; k < seats; k++ {
		if to := (seat + k) % seats; to < g.columns {
			s.sendEncoded(term.split(to, g.columns), s.total, share, s.rankAt(g.position(row, to)))
		}
	}
	var own Slot
	if term = term.split(seat, g.columns); seat < g.columns && term.Length > 0 {
		sum := s.scratch(term.Length)
		for k := 1; k < seats; k++ {
			term = s.addFrom(sum, term, s.rankAt(g.position(row, (seat-k+seats)%seats)), s.total)
		}
		next := s.newStage(g.first+g.stride*seat, g.stride*g.columns, g.rows, row)
		own = s.descend(next, result.split(seat, g.columns), sum, share, true)
	}
	return s.ascend(g, result, own, passOn)
}

// finish encodes a whole sum. That of the root's host in a Reduce goes nowhere else.
func (s laneSum) finish(result, sum Region) (m Slot) {
	if s.Pattern == Allreduce || result.Space == Nowhere {
		m = s.encode(sum, s.total, Share{0.5, 0.5})
	}
	if result.Space != Nowhere {
		s.keep(result, sum, m)
	}
	return m
}

// ascend takes the owners' results to all of their row, or in a Reduce to the
// stage's first member alone.
func (s laneSum) ascend(g stage, result Region, own Slot, passOn bool) (joined Slot) {
	row, seat, seats := g.seat()
	if s.Pattern == Reduce && g.own != 0 {
		s.send(own, s.rankAt(g.first))
		return 0
	}
	for k := 1; k < seats && s.Pattern == Allreduce; k++ {
		s.send(own, s.rankAt(g.position(row, (seat+k)%seats)))
	}
	if passOn && (s.Pattern == Allreduce || result.Space == Nowhere) {
		joined = s.slot(result.Length)
	}
	for column := range g.columns {
		m := own
		if part := result.split(column, g.columns); column != seat {
			if m = s.receive(s.rankAt(g.position(row, column)), part.Length, s.total); part.Space != Nowhere {
				s.decode(part, m)
			}
		}
		if joined != 0 && m != 0 {
			s.step(Step{Op: Join, Message: joined, Other: m, Total: s.total})
		}
	}
	return joined
}
