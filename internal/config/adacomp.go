package config

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
)

const adaCompDefaultFile = "adacomp.conf"

var adaCompFile = Variable{Name: "ADACOMP_CONFIG"}

// AdaComp's modes.
const (
	adaCompPlain = iota
	adaCompLossless
	adaCompLossy
	adaCompAdaptive
	adaCompPipelined
)

// AdaComp holds the settings of AdaComp, the library that Skein can stand in
// for. Thresholds count float32 elements.
type AdaComp struct {
	Mode              int
	ThresholdLossless int
	ThresholdLossy    int
	ThresholdPipeline int
	PipelineChunks    int     // at least 2
	ErrorBound        float64 // absolute
	ZstdLevel         int
	Verbose           bool
}

// Tier is how AdaComp's rules treat a call.
type Tier uint8

// The tiers.
const (
	Raw Tier = iota
	Lossless
	Lossy
)

// String is the tier's name in AdaComp's verbose line.
func (t Tier) String() string { return [...]string{"RAW", "LOSSLESS", "LOSSY"}[t] }

// Tier classifies an Allreduce, Reduce or Bcast of count float32 values.
func (a *AdaComp) Tier(c Call, count int) (tier Tier, pipelined bool) {
	switch {
	case a.Mode == adaCompPlain:
		return Raw, false
	case a.Mode == adaCompLossless:
		return Lossless, false
	case a.Mode == adaCompLossy:
		return Lossy, false
	case count < a.ThresholdLossless:
		return Raw, false
	}
	tier = Lossless
	if count >= a.ThresholdLossy {
		tier = Lossy
	}
	return tier, a.Mode == adaCompPipelined && c == Allreduce && count >= a.ThresholdPipeline
}

var adaCompVariables = []Variable{
	bind(Variable{Name: "ADACOMP_MODE"},
		func(s *Settings) *int { return &s.AdaComp.Mode }, between(adaCompPlain, adaCompPipelined)),
	bind(Variable{Name: "ADACOMP_THRESHOLD_LOSSLESS"},
		func(s *Settings) *int { return &s.AdaComp.ThresholdLossless }, between(0, maxCount)),
	bind(Variable{Name: "ADACOMP_THRESHOLD_LOSSY"},
		func(s *Settings) *int { return &s.AdaComp.ThresholdLossy }, between(0, maxCount)),
	bind(Variable{Name: "ADACOMP_THRESHOLD_PIPELINE"},
		func(s *Settings) *int { return &s.AdaComp.ThresholdPipeline }, between(0, maxCount)),
	bind(Variable{Name: "ADACOMP_PIPELINE_CHUNKS"},
		func(s *Settings) *int { return &s.AdaComp.PipelineChunks }, parseChunks),
	bind(Variable{Name: "ADACOMP_ERROR_BOUND"},
		func(s *Settings) *float64 { return &s.AdaComp.ErrorBound }, parseErrorBound),
	bind(Variable{Name: "ADACOMP_ZSTD_LEVEL"},
		func(s *Settings) *int { return &s.AdaComp.ZstdLevel }, between(-1<<17, 22)), // zstd's own range
	bind(Variable{Name: "ADACOMP_VERBOSE"},
		func(s *Settings) *bool { return &s.AdaComp.Verbose }, parseSwitch),
}

func parseChunks(text string) (int, error) {
	n, err := between(math.MinInt32, math.MaxInt32)(text)
	return max(n, 2), err
}

func parseErrorBound(text string) (float64, error) {
	e, err := parseNumber(text)
	if e < 0 {
		return 0, fmt.Errorf("%q is negative", text)
	}
	return e, err
}

// adaCompTrigger is a variable of AdaComp's that is set, or empty. Names that
// are not its settings, such as a module system's ADACOMP_ROOT, do not count.
func adaCompTrigger(getenv Getenv) string {
	if i := slices.IndexFunc(adaCompVariables, func(v Variable) bool { return getenv.value(v.Name) != "" }); i >= 0 {
		return adaCompVariables[i].Name
	}
	if getenv.value(adaCompFile.Name) != "" {
		return adaCompFile.Name
	}
	return ""
}

// loadAdaComp puts AdaComp's rules in force, for the reason given.
func (s *Settings) loadAdaComp(getenv Getenv, reason string) error {
	for _, v := range skeinVariables {
		if s.isSet(v) && (v.Name == modeVar || v.Name == boundVar || v.ofCall) {
			return fmt.Errorf("%s%s cannot be mixed with AdaComp's rules, which apply because %s", v.Name, fromSource(s.sources[v.Name]), reason)
		}
	}
	s.AdaComp = &AdaComp{
		Mode: adaCompAdaptive, ThresholdLossless: 2048, ThresholdLossy: 32768, ThresholdPipeline: 65536,
		PipelineChunks: 4, ErrorBound: 1e-4, ZstdLevel: 1,
	}
	if getenv.value(adaCompFile.Name) == "" {
		if err := s.readFile(adaCompVariables, adaCompDefaultFile, getenv); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.load(adaCompVariables, adaCompFile, getenv)
}
