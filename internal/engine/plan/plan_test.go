package plan

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/transport/topology"
)

// specsFor gives every rank's spec. length is that of what one rank has for another.
func specsFor(common Spec, length func(from, to int) int) []Spec {
	ranks := common.Hosts.Ranks()
	each := func(f func(peer int) int) []int {
		parts := make([]int, ranks)
		for peer := range parts {
			parts[peer] = f(peer)
		}
		return parts
	}
	one, shared := []int{length(0, 0)}, each(func(peer int) int { return length(peer, peer) })
	specs := slices.Repeat([]Spec{common}, ranks)
	for rank := range specs {
		s, own := &specs[rank], shared[rank:rank+1]
		s.Rank = rank
		switch s.Pattern {
		case Allreduce, Reduce, Bcast:
			s.In, s.Out = one, one
		case ReduceScatter, Scatter:
			s.In, s.Out = shared, own
		case Allgather, Gather:
			s.In, s.Out = own, shared
		default:
			s.In, s.Out = each(func(peer int) int { return length(rank, peer) }), each(func(peer int) int { return length(peer, rank) })
		}
		if rank != s.Root && (s.Pattern == Reduce || s.Pattern == Gather) {
			s.Out = nil
		} else if rank != s.Root && s.Pattern == Scatter {
			s.In = nil
		}
	}
	return specs
}

func all(bytes int) func(int, int) int { return func(int, int) int { return bytes } }

func mustProve(t *testing.T, s Spec, length func(from, to int) int, inPlace bool) *proof {
	t.Helper()
	p := &proof{inPlace: inPlace}
	if err := p.prove(specsFor(s, length)); err != nil {
		t.Fatalf("pattern %d of %d bytes, radix %d, root %d, direct %v, on %d hosts %.200v: %v",
			s.Pattern, length(0, 0), s.Radix, s.Root, s.Direct, s.Hosts.Count(), s.Hosts.Of[:min(s.Hosts.Ranks(), 64)], err)
	}
	return p
}

func TestRandomPlansAreSound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		labels, hosts := make([]int, 2+rng.IntN(1<<(1+rng.IntN(5)))), 1+rng.IntN(40)
		for rank := range labels {
			labels[rank] = rng.IntN(hosts)
		}
		s := Spec{
			Pattern: Pattern(rng.IntN(int(Neighbors))), Hosts: topology.New(labels).Compressing(), Root: rng.IntN(len(labels)),
			Width: 4 << rng.IntN(2), Radix: 2 + rng.IntN(1<<rng.IntN(6)), MinBytes: rng.IntN(9000), Direct: rng.IntN(4) == 0,
		}
		if rng.IntN(8) == 0 {
			s.MinPieces = rng.IntN(20)
		}
		seed, most, inPlace := rng.Uint64(), 1<<rng.IntN(20), rng.IntN(2) == 0
		if s.Pattern <= Reduce {
			most *= 8
		}
		mustProve(t, s, func(from, to int) int {
			if inPlace {
				from, to = min(from, to), max(from, to)
			}
			x := mix(seed, key(from, to)) >> 8
			return 8 * int(x%uint64(most)) >> (x >> 40 % 3 * 6) &^ 7
		}, inPlace)
	}
}

func TestPlansAreSoundOnManyHosts(t *testing.T) {
	layouts := [][2]int{{33, 3}, {100, 1}, {128, 2}, {1000, 1}, {1023, 1}, {1025, 2}, {4093, 1}, {4096, 1}}
	if testing.Short() {
		layouts = layouts[:3]
	}
	for _, layout := range layouts {
		hosts := topology.Even(layout[0], layout[1])
		for pattern := range Neighbors {
			bytes := 3 << 19
			if pattern == ReduceScatter || pattern == Allgather || pattern == Alltoall {
				if bytes = 20_000; hosts.Ranks() > 256 { // Their steps grow as the square of the ranks.
					continue
				}
			}
			mustProve(t, Spec{Pattern: pattern, Hosts: hosts, Root: hosts.Ranks() / 3, Width: 4, Radix: 32}, all(bytes), true)
		}
	}
}

func TestTheCheckerFindsFlaws(t *testing.T) {
	first := func(r *Round, op Op) *Step {
		return &r.Steps[slices.IndexFunc(r.Steps, func(s Step) bool { return s.Op == op })]
	}
	for want, tamper := range map[string]func(r *Round){
		"waits for ever":    func(r *Round) { *first(r, Send) = *first(r, Encode) },
		"after it is free":  func(r *Round) { r.Slots[1].Last = 0 },
		"exceed the bound":  func(r *Round) { first(r, Encode).Share.Absolute *= 1.01 },
		"the wrong terms":   func(r *Round) { first(r, Encode).From.Offset += 8 },
		"differ from rank":  func(r *Round) { first(r, Copy).Other = 0 },
		"are expected":      func(r *Round) { first(r, Receive).Total++ },
		"another round's":   func(r *Round) { first(r, Decode).Into.Offset = 0 },
		"share a tag":       func(r *Round) { r.Tag = 0 },
		"been overwritten":  func(r *Round) { r.RangeInputs[0].Offset = 0 },
		"before it is writ": func(r *Round) { first(r, Add).From = first(r, Add).Into },
	} {
		p := proof{inPlace: true, tamper: func(rank int, r *Round) {
			if rank == 1 || want == "share a tag" {
				tamper(r)
			}
		}}
		err := p.prove(specsFor(Spec{Pattern: Allreduce, Hosts: topology.Even(4, 1), Width: 4, Radix: 32}, all(4<<20)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for %q the checker says: %v", want, err)
		}
	}
}

func TestAHostHasFewPeersInAnAllreduce(t *testing.T) {
	for hosts := 3; hosts <= 1024; hosts++ {
		if _, peers := Stages(hosts, 32); peers > 64 {
			t.Errorf("on %d hosts there are %d", hosts, peers)
		}
	}
	p := mustProve(t, Spec{Pattern: Allreduce, Hosts: topology.Even(1024, 1), Width: 4, Radix: 32}, all(1<<20), false)
	most := 0
	for _, m := range p.ranks {
		most = max(most, len(m.peers))
	}
	t.Logf("on 1,024 hosts, a host has %d peers", most)
	if _, peers := Stages(1024, 32); most != peers {
		t.Errorf("Stages says %d", peers)
	}
}

func TestRanksShareTheCodecsWork(t *testing.T) {
	p := mustProve(t, Spec{Pattern: Allreduce, Hosts: topology.Even(16, 8), Width: 4, Radix: 32}, all(1<<20), false)
	most, sum := 0, 0
	for _, m := range p.ranks {
		most, sum = max(most, m.work), sum+m.work
	}
	share := float64(most*len(p.ranks)) / float64(sum)
	t.Logf("in 1 MiB on 16 hosts of 8 ranks, the busiest rank does %.2f times the mean", share)
	if share > 1.1 {
		t.Error("that is uneven")
	}
}

func TestMinPieces(t *testing.T) {
	for _, bytes := range []int{800, 1000, 4096, 100_000, 1 << 22} {
		for _, least := range []int{0, 2, 7, 100} {
			p := New(Spec{Pattern: Allreduce, Hosts: topology.Even(3, 1), In: []int{bytes}, Radix: 32, MinPieces: least})
			if p.Rounds < least || p.Rounds*p.piece < bytes {
				t.Errorf("%d bytes in at least %d pieces: %d rounds of %d", bytes, least, p.Rounds, p.piece)
			}
		}
	}
}
