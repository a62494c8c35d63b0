package selector

const (
	// A choice takes over only if it is quicker than the present one by this share.
	margin = 0.03
	// After a trial, the winner runs for firstFactor times the time that the trial lost. Each trial that confirms the
	// winner multiplies that by factorGrowth, up to lastFactor.
	firstFactor, factorGrowth, lastFactor = 32, 2, 128
	// A trial is taken to have lost at least this share of its time.
	leastLoss = 0.1
)

// backoff is the one rule for when a choice that has lost is tried again.
type backoff struct{ factor float64 }

// after gives how long the winner runs before the next trial. Its arguments and its result are in one unit, such as
// calls or bytes: length is that of the trial, and loss is what the winner could have done in the time that it lost.
func (b *backoff) after(length, loss float64) float64 {
	b.factor = min(max(b.factor*factorGrowth, firstFactor), lastFactor)
	return b.factor * max(loss, leastLoss*length)
}

// reset follows a trial that changed the choice.
func (b *backoff) reset() { b.factor = 0 }
