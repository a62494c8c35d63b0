package adacomp

import (
	"fmt"
	"strings"
	"time"
)

// Line is one call as ADACOMP_VERBOSE prints it.
type Line struct {
	Call      string
	Treatment Treatment
	Count     int
	Time      time.Duration
	Raw, Wire int64   // bytes of the call's messages, before and after
	MaxError  float64 // the largest absolute error that this rank's encoding made
}

// String is the line, without its newline.
func (l Line) String() string {
	ratio := 1.0
	if l.Wire > 0 {
		ratio = float64(l.Raw) / float64(l.Wire)
	}
	return fmt.Sprintf("ADACOMP,%s,%s,%d,%.1f,%.2f,%.6f", strings.ToUpper(l.Call), l.Treatment.tier(), l.Count,
		float64(l.Time)/float64(time.Microsecond), ratio, 100*(1-l.MaxError))
}

func (t Treatment) tier() string {
	if !t.Compressed {
		return "RAW"
	}
	tier := "LOSSLESS"
	if t.Lossy {
		tier = "LOSSY"
	}
	if t.Pieces > 0 {
		return "PIPELINED_" + tier
	}
	return tier
}
