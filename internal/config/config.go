// Package config reads Skein's settings from the environment and from files,
// remembers where each came from, and compares them between ranks.
package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config/adacomp"
)

// Mode says when to compress.
type Mode uint8

// The modes.
const (
	Auto   Mode = iota // where it pays
	Always             // every eligible call, on one host too
	Off
	Observe // like Off, but the drop-in estimates what compression would save
)

var modeNames = []string{"auto", "always", "off", "observe"}

func (m Mode) String() string { return modeNames[m] }

// Compresses is false if the mode leaves every call as it is.
func (m Mode) Compresses() bool { return m == Auto || m == Always }

// Level is one of the codec's levels, or LevelAuto.
type Level uint8

// LevelAuto leaves the choice to the selector, which takes the quickest level. In mode Always it means Fast.
const LevelAuto Level = 0

var levelNames = []string{"auto", codec.Fast.String(), codec.Dense.String(), codec.Fastest.String()}

// LevelOf fixes a level of the codec.
func LevelOf(l codec.Level) Level { return Level(l) + 1 }

// Codec undoes [LevelOf]. It gives Fast for LevelAuto.
func (l Level) Codec() codec.Level { return codec.Level(max(l, 1) - 1) }

func (l Level) String() string { return levelNames[l] }

// SumOrder says in which order the drop-in may add the terms of an exact floating-point sum.
type SumOrder uint8

// The orders.
const (
	MPIOrder SumOrder = iota // MPI does the sum, so the result has MPI's own bits
	AnyOrder                 // the engine may do it, in an order fixed by the ranks, the hosts and the length
)

var sumOrderNames = []string{"mpi", "any"}

func (o SumOrder) String() string { return sumOrderNames[o] }

// ReportToStderr is the value of Settings.Report that asks for a table.
const ReportToStderr = "stderr"

// NoReport is the value of SKEIN_REPORT that overrides a settings file's with none.
const NoReport = "none"

// A compressed message costs less to begin than a compressed collective.
const defaultMinBytes, defaultMinMessageBytes = 8 << 10, 1 << 10

const defaultHistory, defaultSocketMemory = 64 << 20, 32 << 20

// Threads is how many threads compress for a rank. Zero means one for each core that the rank has to itself.
type Threads int

const mostThreads = 256

func (t Threads) String() string {
	if t == 0 {
		return "auto"
	}
	return strconv.Itoa(int(t))
}

func parseThreads(text string) (Threads, error) {
	if strings.EqualFold(text, Threads(0).String()) {
		return 0, nil
	}
	n, err := between(1, mostThreads)(text)
	if err != nil {
		return 0, fmt.Errorf("%w; it may also be auto", err)
	}
	return Threads(n), nil
}

// Floats says which floats the data of type MPI_BYTE hold. Its value is their width, or zero for none.
type Floats uint8

var floatsNames = map[Floats]string{0: "none", 4: "float32", 8: "float64"}

func (f Floats) String() string { return floatsNames[f] }

func parseFloats(text string) (Floats, error) {
	i, err := oneOf[Floats]([]string{floatsNames[0], floatsNames[4], floatsNames[8]})(text)
	return 4 * i, err
}

// Settings are the values in force on one rank.
type Settings struct {
	Mode         Mode
	Bound        codec.Bound
	Lossy        CallSet // the calls that Bound applies to
	SumOrder     SumOrder
	Level        Level
	MinBytes     int // smaller calls are not compressed
	History      int // the most bytes that a rank keeps of earlier messages
	SocketMemory int // the most bytes that a rank's connections take for buffers
	Threads      Threads
	BytesAs      Floats // of data whose type is MPI_BYTE
	Report       string // empty, ReportToStderr, or the path of a JSON file
	RanksPerHost int    // of the cluster that mode Observe answers for; zero if not set
	Link         Link   // of each host, for the report
	Check        bool   // compare the arguments of collectives between ranks
	Ranks        int    // goroutine ranks; zero if not set
	MPILib       string
	AdaComp      *adacomp.Rules // nil unless AdaComp's rules apply

	callBounds    [NumCalls]codec.Bound // the bounds of the calls in ownBound, which override Bound and Lossy
	ownBound      CallSet
	unsetInReport []string          // the variables that Report's path refers to and that are not set
	skipped       []string          // warnings about the lines of AdaComp's file that were skipped
	tuned         []string          // the sources that are lines of a file by "skein tune"
	sources       map[string]string // where each variable was set; a default has no entry
}

// Default is the settings when nothing is set.
func Default() Settings {
	return Settings{Lossy: allCalls &^ (1 << Bcast), MinBytes: defaultMinBytes, History: defaultHistory, SocketMemory: defaultSocketMemory}
}

// MinBytesIsDefault reports whether the user has left MinBytes unset.
func (s *Settings) MinBytesIsDefault() bool {
	return s.MinBytes == defaultMinBytes && s.sources[minBytesVar] == ""
}

// MinBytesFor is MinBytes, except that its default is lower for messages.
func (s *Settings) MinBytesFor(c Call) int {
	if c == Send && s.MinBytesIsDefault() {
		return defaultMinMessageBytes
	}
	return s.MinBytes
}

// ObservedHostSize is the number of consecutive ranks that mode Observe takes for a host, or zero for the job's real
// hosts. A job that would fit on one of the named hosts is cut in halves.
func (s *Settings) ObservedHostSize(ranks, hosts int) int {
	switch {
	case s.Mode != Observe || s.RanksPerHost == 0 && hosts > 1:
		return 0
	case s.RanksPerHost >= ranks:
		return (ranks + 1) / 2
	}
	return max(s.RanksPerHost, 1)
}

// KeepsMPIOrder reports whether c is a sum that the drop-in must leave to MPI, so that it has
// MPI's own bits. A bound on the call allows any order.
func (s *Settings) KeepsMPIOrder(c Call) bool {
	return c.IsSum() && s.SumOrder == MPIOrder && s.BoundFor(c).Kind() == codec.KindExact
}

// Notice is the line, without a prefix, that tells the user of the drop-in that
// results may be lossy. It is empty if they cannot be.
func (s *Settings) Notice() string {
	if s.AdaComp != nil {
		return s.AdaComp.Notice()
	}
	var clauses []string
	if s.Bound.Kind() != codec.KindExact && s.Lossy != 0 {
		clauses = append(clauses, fmt.Sprintf("bound %v%s for calls: %v", s.Bound, fromSource(s.sources[boundVar]), s.Lossy))
	}
	lossy := false
	for c := range NumCalls {
		lossy = lossy || s.BoundFor(c).Kind() != codec.KindExact
		if v := callBoundVariables[c]; s.isSet(v) {
			clauses = append(clauses, v.Name+" is "+s.value(v).Describe())
		}
	}
	if !s.Mode.Compresses() || !lossy {
		return ""
	}
	return "lossy compression is on: " + strings.Join(clauses, "; ")
}

func (s *Settings) isSet(v Variable) bool { return s.sources[v.Name] != "" }

func fromSource(source string) string {
	if source == "" {
		return ""
	}
	return " (from " + source + ")"
}
