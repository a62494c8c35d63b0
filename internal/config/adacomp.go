package config

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"slices"

	"github.com/skein-hpc/skein/internal/config/adacomp"
)

const adaCompDefaultFile = "adacomp.conf"

var adaCompFile = Variable{Name: "ADACOMP_CONFIG"}

var adaCompVariables = []Variable{
	bind(Variable{Name: "ADACOMP_MODE"},
		func(s *Settings) *int { return &s.AdaComp.Mode }, between(adacomp.ModePlain, adacomp.ModePipelined)),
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

// floatSuffix matches the end of a C literal such as 1e-4f, which AdaComp reads as far as it is a number.
var floatSuffix = regexp.MustCompile(`([\d.])[fFlL]$`)

func parseErrorBound(text string) (float64, error) {
	e, err := parseNumber(floatSuffix.ReplaceAllString(text, "$1"))
	if e < 0 {
		return 0, fmt.Errorf("%q is negative", text)
	}
	return e, err
}

// adaCompReason says why AdaComp's rules apply, or is empty if they do not. Variables that are not AdaComp's settings,
// such as a module system's ADACOMP_ROOT, do not count.
func adaCompReason(getenv Getenv, loadedAsAdaComp bool) string {
	for _, v := range slices.Concat(adaCompVariables, []Variable{adaCompFile}) {
		if getenv.value(v.Name) != "" {
			return v.Name + " is set in the environment"
		}
	}
	if loadedAsAdaComp {
		return "the library was loaded as libadacomp.so"
	}
	return ""
}

// loadAdaComp puts AdaComp's rules in force, if they apply.
func (s *Settings) loadAdaComp(getenv Getenv, loadedAsAdaComp bool) error {
	reason := adaCompReason(getenv, loadedAsAdaComp)
	if reason == "" {
		return nil
	}
	for _, v := range skeinVariables {
		if s.isSet(v) && (v.Name == modeVar || v.Name == boundVar || v.ofCall) {
			return fmt.Errorf("%s%s cannot be mixed with AdaComp's rules, which apply because %s", v.Name, fromSource(s.sources[v.Name]), reason)
		}
	}
	s.AdaComp, s.SumOrder, s.History = adacomp.Default(), AnyOrder, 0 // AdaComp adds in its own order, and keeps no history.
	if getenv.value(adaCompFile.Name) == "" {
		if err := s.readFile(adaCompVariables, adaCompDefaultFile, getenv); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.load(adaCompVariables, adaCompFile, getenv)
}

// compareAdaComp refuses a job in which the rules apply on only one of the given rank and rank 0.
func (s *Settings) compareAdaComp(rank int, rank0 []Value) error {
	here, there := s.AdaComp != nil, named(rank0, adaCompVariables[0].Name).Name != ""
	if here == there {
		return nil
	}
	with, without := 0, rank
	if here {
		with, without = rank, 0
	}
	return fmt.Errorf(Disagreement+": AdaComp's rules (ADACOMP_ variables, libadacomp.so) apply on rank %d but not on rank %d", with, without)
}
