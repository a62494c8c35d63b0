package engine

import (
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/selector"
)

func TestOnlyBatchesThatAreWaitedForAreCompressed(t *testing.T) {
	const rounds, perByte = 60, 32 * time.Nanosecond
	r, m := newCodecPair(t, config.Auto), smoothMessage(256<<10)
	r.sender.job.selector.SetGuess(selector.Guess{Link: perByte.Seconds()}, 1)
	m.Batch = new(Batch)
	for _, waits := range []bool{false, true, false} {
		compressed := 0
		for round := range 5 * rounds {
			if r.compress(m) != nil && round >= 4*rounds {
				compressed++
			}
			idle := time.Duration(0)
			if waits {
				idle = time.Duration(m.Batch.wire) * perByte
			}
			r.sender.waited(m.Batch, idle)
		}
		if waits && compressed < rounds*9/10 || !waits && compressed > rounds/10 {
			t.Errorf("where waiting is %v, %d of the last %d messages were compressed", waits, compressed, rounds)
		}
	}
}
