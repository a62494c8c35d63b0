package observer

import "time"

const (
	// pieceCost is the fixed time of a piece at both ends, and historyCost what keeping and predicting a byte adds to the
	// codec's time. The observer has only summaries of earlier pieces, so it cannot time history.
	pieceCost, historyCost = 4e-6, 0.85e-9
	// History is taken to be off on links that take less time than this for a byte.
	quickestHistoryLink = 2.5e-9
	// timedTrials of a stratum are also decoded, for their time.
	timedTrials = 3
)

// speed is the codec's time for a byte of some pieces, at both ends together. It is the least of several trials,
// since the first also allocates, and any may lose its core.
type speed struct {
	perByte float64
	trials  int
}

func (s *speed) wanted() bool { return s != nil && s.trials < timedTrials }

func (s *speed) record(elapsed time.Duration, bytes int) {
	if perByte := elapsed.Seconds() / float64(bytes); s.trials == 0 || perByte < s.perByte {
		s.perByte = perByte
	}
	s.trials++
}

// seconds is the time of some pieces, if none of it overlaps with the link's.
func (s *speed) seconds(bytes, pieces float64, withHistory bool) float64 {
	perByte := s.perByte
	if withHistory {
		perByte += historyCost
	}
	return bytes*perByte + pieces*pieceCost
}
