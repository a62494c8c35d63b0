package selector

import (
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
)

// choice is a way to send some bytes: as they are, or at a level, with or without history.
type choice uint8

const (
	raw        choice = 0
	numChoices        = 1 + 2*choice(codec.Fastest+1)
)

func choiceOf(l codec.Level, history bool) choice {
	if history {
		return 2 + 2*choice(l)
	}
	return 1 + 2*choice(l)
}

func (c choice) level() codec.Level { return codec.Level((c - 1) / 2) }
func (c choice) history() bool      { return c != raw && c%2 == 0 }

func (c choice) String() string {
	switch {
	case c == raw:
		return "raw"
	case c.history():
		return c.level().String() + " with history"
	}
	return c.level().String()
}

// choicesFor lists the choices that the settings allow. The first is the one that they name.
func choicesFor(s *config.Settings, history bool) (allowed []choice) {
	allowed = []choice{choiceOf(s.Level.Codec(), false)}
	if history { // The level matters little beside history, so no other is tried with it.
		allowed = append(allowed, choiceOf(s.Level.Codec(), true))
	}
	if s.Mode == config.Always {
		return allowed
	}
	if s.Level == config.LevelAuto {
		allowed = append(allowed, choiceOf(codec.Fastest, false), choiceOf(codec.Dense, false))
	}
	return append(allowed, raw)
}

// expense is what a choice spends on each byte that it is given.
type expense struct {
	seconds float64 // in the codec, at both ends
	wire    float64 // bytes on the link
}

// hoped is the first guess of each level's expense. It is hopeful, since it only decides what is worth a trial.
var hoped = [...]expense{codec.Fastest: {0.2e-9, 0.275}, codec.Fast: {0.5e-9, 0.25}, codec.Dense: {2e-9, 0.22}}

// History is hoped to take this much more time than level Fast alone, and to leave this share of the bytes.
var hopedOfHistory = expense{0.25e-9, 0.5}

func (c choice) hope() expense {
	e := hoped[c.level()]
	if c.history() {
		e.seconds, e.wire = e.seconds+hopedOfHistory.seconds, e.wire*hopedOfHistory.wire
	}
	return e
}

// hopeBeside is the hope for c on data on which another choice has been measured.
func (c choice) hopeBeside(other choice, measured expense) expense {
	own, others := c.hope(), other.hope()
	return expense{measured.seconds * own.seconds / others.seconds, min(measured.wire*own.wire/others.wire, 1)}
}
