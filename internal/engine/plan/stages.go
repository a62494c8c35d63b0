package plan

// Stages is the number of stages in a sum between some hosts, and the most peers that a host has over all the stages.
func Stages(hosts, radix int) (stages, peers int) {
	for hosts > 1 {
		k := columns(hosts, radix)
		rows := hosts / k
		stages, peers, hosts = stages+1, peers+k-1+ceilDiv(hosts%k, rows), rows
	}
	return stages, peers
}

// columns is the number of owners in each row of a stage, chosen so that all stages are about equally wide.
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

// A stage arranges some leaders in a grid. The values are split among its columns. In each row, the owner of a column
// adds up the row's values for that column, and goes on to the next stage with the owners of the same column in the
// other rows. Each leader that is left over after the last whole row joins one of the rows, and owns no column.
type stage struct {
	first, stride, size int // the members' positions
	own                 int // this leader's index among them
	columns, rows       int
}

func (s laneSum) newStage(first, stride, size, own int) stage {
	if size == 1 {
		return stage{size: 1}
	}
	k := columns(size, s.Radix)
	return stage{first, stride, size, own, k, size / k}
}

// locate gives this leader's row, its index in the row, and the row's length. The owners come first in a row.
func (g stage) locate() (row, index, length int) {
	owners := g.rows * g.columns
	row, index = g.own/g.columns, g.own%g.columns
	if g.own >= owners {
		row, index = (g.own-owners)%g.rows, g.columns+(g.own-owners)/g.rows
	}
	return row, index, g.columns + ceilDiv(g.size-owners-row, g.rows)
}

func (g stage) position(row, index int) int {
	member := row*g.columns + index
	if index >= g.columns {
		member = g.rows*g.columns + (index-g.columns)*g.rows + row
	}
	return g.first + g.stride*member
}

// inStages is a reduce-scatter, stage by stage, and then an allgather or a gather back through the stages. Whatever
// the radix, a result takes in one encoding for each host but one. It is itself encoded once, and all hosts decode
// those same bytes.
func (s laneSum) inStages(result, term Region) {
	hosts := s.Hosts.Count()
	stages, _ := Stages(hosts, s.Radix)
	share := Share{0.5 / float64(hosts-1), 0.5 / float64(stages)}
	s.descend(s.newStage(0, 1, hosts, s.position()), result, term, share, false)
}

// descend runs a stage and all later ones, and fills result unless that is Nowhere. With passOn, it also returns the
// whole result as a message, if this leader is to have it.
func (s laneSum) descend(g stage, result, term Region, share Share, passOn bool) Slot {
	if g.size == 1 {
		return s.finish(result, term)
	}
	row, index, length := g.locate()
	for k := 1; k < length; k++ {
		if to := (index + k) % length; to < g.columns {
			s.sendEncoded(term.split(to, g.columns), s.total, share, s.rankAt(g.position(row, to)))
		}
	}
	var own Slot
	if term = term.split(index, g.columns); index < g.columns && term.Length > 0 {
		sum := s.scratch(term.Length)
		for k := 1; k < length; k++ {
			term = s.addFrom(sum, term, s.rankAt(g.position(row, (index-k+length)%length)), s.total)
		}
		next := s.newStage(g.first+g.stride*index, g.stride*g.columns, g.rows, row)
		own = s.descend(next, result.split(index, g.columns), sum, share, true)
	}
	return s.ascend(g, result, own, passOn)
}

// finish encodes a complete sum. In a Reduce the root's host keeps its own, and does not encode it.
func (s laneSum) finish(result, sum Region) (m Slot) {
	if s.Pattern == Allreduce || result.Space == Nowhere {
		m = s.encode(sum, s.total, Share{0.5, 0.5})
	}
	if result.Space != Nowhere {
		s.keep(result, sum, m)
	}
	return m
}

// ascend sends the owners' results to their whole row, or in a Reduce to the stage's first member alone.
func (s laneSum) ascend(g stage, result Region, own Slot, passOn bool) (joined Slot) {
	row, index, length := g.locate()
	if s.Pattern == Reduce && g.own != 0 {
		s.send(own, s.rankAt(g.first))
		return 0
	}
	for k := 1; k < length && s.Pattern == Allreduce; k++ {
		s.send(own, s.rankAt(g.position(row, (index+k)%length)))
	}
	if passOn && (s.Pattern == Allreduce || result.Space == Nowhere) {
		joined = s.slot(result.Length)
	}
	for column := range g.columns {
		m := own
		if part := result.split(column, g.columns); column != index {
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
