package report

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// Job is what rank 0 knows of a job, beside the counts.
type Job struct {
	Settings     *config.Settings
	Ranks, Hosts int
	MPI          string  // what the library says of itself; empty for goroutine ranks
	Link         float64 // seconds for a byte between hosts; zero if it was not measured
	Elapsed      time.Duration
	Partial      bool  // the job has not ended, and the counts are rank 0's alone
	Flows        Flows // summed over the ranks; nil unless the socket layer has counted them
}

// link is the seconds for a byte between hosts, as measured or else as the user gave it, or zero.
func (j *Job) link() float64 {
	if j.Link == 0 && j.Settings.Link > 0 && j.Hosts > 1 {
		return 8 / float64(j.Settings.Link)
	}
	return j.Link
}

// counted is the number of ranks that the counts are of.
func (j *Job) counted() int {
	if j.Partial {
		return 1
	}
	return j.Ranks
}

// programName goes without folders and arguments, so that runs of one program add up. The
// interpreter alone would not tell one Python program from another.
func programName(args []string) string {
	if len(args) == 0 {
		return ""
	}
	name := filepath.Base(args[0])
	for _, arg := range args[1:] {
		if strings.HasPrefix(name, "python") && strings.HasSuffix(arg, ".py") {
			return filepath.Base(arg)
		}
	}
	return name
}

// builtVersion is set by make, since Go records none for the drop-in, or where the source has no repository.
var builtVersion string

// SkeinVersion is the release that this program holds.
func SkeinVersion() string {
	const module, unknown = "github.com/skein-hpc/skein", "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && builtVersion == "" {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module {
				return cmp.Or(m.Version, unknown)
			}
		}
	}
	return cmp.Or(builtVersion, unknown)
}

var thisProgram = programName(os.Args)
