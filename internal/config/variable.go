package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/skein-hpc/skein/codec"
)

// FlagsVar lists the variables that "skein run" set from its flags, so that a
// message can blame the flag.
const FlagsVar = "SKEIN_FLAGS"

const (
	modeVar     = "SKEIN_MODE"
	boundVar    = "SKEIN_BOUND"
	reportVar   = "SKEIN_REPORT"
	historyVar  = "SKEIN_HISTORY"
	minBytesVar = "SKEIN_MIN_BYTES"
)

// Variable is one setting, as the environment and files name it.
type Variable struct {
	Name  string
	Flag  string // of "skein run", or empty
	Usage string // of the flag

	local    bool // ranks may differ in it
	isPath   bool
	optional bool // ranks compare it, and the report lists it, only if it is set
	bare     bool // it has no default
	ofCall   bool // it is a SKEIN_BOUND_<CALL>
	set      func(s *Settings, text string) error
	get      func(s *Settings) string
}

// Flagged lists the variables that "skein run" has flags for.
func Flagged() []Variable {
	all := append(slices.Clone(skeinVariables), skeinFile)
	return slices.DeleteFunc(all, func(v Variable) bool { return v.Flag == "" })
}

var skeinFile = Variable{Name: "SKEIN_CONFIG", Flag: "config", Usage: "a settings `FILE` of KEY=VALUE lines"}

var skeinVariables = append([]Variable{
	bind(Variable{Name: modeVar, Flag: "mode", Usage: "the `MODE`: auto (compress where it pays), always, off, or observe (change nothing, and report what compression would save)"},
		func(s *Settings) *Mode { return &s.Mode }, oneOf[Mode](modeNames)),
	bind(Variable{Name: boundVar, Flag: "bound", Usage: "the error `BOUND`: exact, abs:E, rel:E or pointwise:E"},
		func(s *Settings) *codec.Bound { return &s.Bound }, parseBound),
	bind(Variable{Name: "SKEIN_LOSSY_CALLS", Flag: "lossy-calls", Usage: "the `CALLS` that the bound applies to, such as allreduce,ialltoall, all (the blocking collectives) or everything; all but bcast by default"},
		func(s *Settings) *CallSet { return &s.Lossy }, parseCalls),
	bind(Variable{Name: "SKEIN_SUM_ORDER", optional: true, Flag: "sum-order", Usage: "the `ORDER` in which exact sums are added: mpi (MPI's own bits), or any (may be quicker, and is the same in every run)"},
		func(s *Settings) *SumOrder { return &s.SumOrder }, oneOf[SumOrder](sumOrderNames)),
	bind(Variable{Name: "SKEIN_LEVEL", Flag: "level", Usage: "the `LEVEL` of effort: auto, fastest, fast or dense"},
		func(s *Settings) *Level { return &s.Level }, oneOf[Level](levelNames)),
	bind(Variable{Name: minBytesVar, Flag: "min-bytes", Usage: "calls below this `SIZE`, such as 64KiB, go straight to MPI"},
		func(s *Settings) *int { return &s.MinBytes }, ParseBytes),
	bind(Variable{Name: historyVar, optional: true, Flag: "history", Usage: "the most memory, a `SIZE` such as 64MiB, in which a rank keeps messages to predict later ones; 0 for none"},
		func(s *Settings) *int { return &s.History }, ParseBytes),
	bind(Variable{Name: "SKEIN_SOCKET_MEMORY", optional: true, Flag: "socket-memory", Usage: "the most memory, a `SIZE` such as 32MiB, that a rank takes to compress MPI's TCP connections; 0 leaves them alone"},
		func(s *Settings) *int { return &s.SocketMemory }, ParseBytes),
	bind(Variable{Name: "SKEIN_THREADS", optional: true, Flag: "threads", Usage: "the `NUMBER` of threads that compress for a rank, or auto for the cores that it has to itself"},
		func(s *Settings) *Threads { return &s.Threads }, parseThreads),
	bind(Variable{Name: "SKEIN_BYTES_AS", optional: true, Flag: "bytes-as", Usage: "the `TYPE` of all data sent as MPI_BYTE, which a bound then applies to: float32, float64 or none"},
		func(s *Settings) *Floats { return &s.BytesAs }, parseFloats),
	bind(Variable{Name: reportVar, isPath: true, Flag: "report", Usage: "write a report to `DEST`: stderr, or the path of a JSON file"},
		func(s *Settings) *string { return &s.Report }, parseReport),
	bind(Variable{Name: "SKEIN_RANKS_PER_HOST", optional: true, bare: true, Flag: "ranks-per-host", Usage: "the `NUMBER` of ranks on each host of the cluster that mode observe answers for"},
		func(s *Settings) *int { return &s.RanksPerHost }, between(1, math.MaxInt32)),
	bind(Variable{Name: "SKEIN_LINK", optional: true, bare: true, Flag: "link", Usage: "the `RATE` of each host's link, such as 25gbit, for mode observe and for a report that could not measure it"},
		func(s *Settings) *Link { return &s.Link }, ParseLink),
	bind(Variable{Name: "SKEIN_CHECK"},
		func(s *Settings) *bool { return &s.Check }, parseSwitch),
	bind(Variable{Name: "SKEIN_RANKS", local: true, bare: true},
		func(s *Settings) *int { return &s.Ranks }, between(1, math.MaxInt32)),
	bind(Variable{Name: "SKEIN_MPI_LIB", isPath: true, local: true},
		func(s *Settings) *string { return &s.MPILib }, func(path string) (string, error) { return path, nil }),
}, callBoundVariables...)

// bind ties a variable to its field of Settings.
func bind[T any](v Variable, field func(*Settings) *T, parse func(string) (T, error)) Variable {
	v.get = func(s *Settings) string { return fmt.Sprint(*field(s)) }
	v.set = func(s *Settings, text string) error {
		value, err := parse(text)
		if err == nil {
			*field(s) = value
		}
		return err
	}
	return v
}

func parseBound(text string) (codec.Bound, error) {
	b, err := codec.ParseBound(text)
	if err != nil {
		return b, errors.New(strings.TrimPrefix(err.Error(), "codec: ParseBound: bound "))
	}
	return b, nil
}

// parseReport refuses words that would otherwise become the names of files.
func parseReport(text string) (string, error) {
	switch word := strings.ToLower(text); word {
	case NoReport:
		return "", nil
	case ReportToStderr:
		return word, nil
	default:
		if _, err := parseSwitch(word); err == nil || word == "stdout" {
			return "", fmt.Errorf("%q is not stderr or none; for a JSON file of that name, write %s", text, strconv.Quote("./"+text))
		}
		return text, nil
	}
}
