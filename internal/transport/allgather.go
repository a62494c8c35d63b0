package transport

// AllgatherAlgorithm is how an MPI makes a blocking Allgather or Allgatherv.
type AllgatherAlgorithm uint8

// The algorithms.
const (
	Ring AllgatherAlgorithm = iota // or an exchange between neighbours, which sends about as much
	Bruck
	RecursiveDoubling // among a power of two of ranks
)

// PartsSent calls send for each peer of a rank, with the number of the ranks' parts that the peer gets from it.
func (a AllgatherAlgorithm) PartsSent(rank, ranks int, send func(peer, parts int)) {
	if a == Ring {
		send((rank+1)%ranks, ranks-1)
		return
	}
	for distance := 1; distance < ranks; distance *= 2 {
		if a == Bruck {
			send((rank+ranks-distance)%ranks, min(distance, ranks-distance))
		} else {
			send(rank^distance, distance)
		}
	}
}
