package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// AdaCompLine is one call as ADACOMP_VERBOSE prints it.
type AdaCompLine struct {
	Call      config.Call
	Tier      config.Tier
	Pipelined bool
	Count     int
	Time      time.Duration
	Raw, Wire int64   // bytes that this rank encoded, before and after
	MaxError  float64 // the largest absolute error that its encoding made
}

// String is the line, without its newline.
func (l AdaCompLine) String() string {
	tier, ratio := l.Tier.String(), 1.0
	if l.Pipelined {
		tier = "PIPELINED_" + tier
	}
	if l.Wire > 0 {
		ratio = float64(l.Raw) / float64(l.Wire)
	}
	return fmt.Sprintf("ADACOMP,%s,%s,%d,%.1f,%.2f,%.6f", strings.ToUpper(l.Call.String()), tier, l.Count,
		float64(l.Time)/float64(time.Microsecond), ratio, 100*(1-l.MaxError))
}
