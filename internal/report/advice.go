package report

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/config"
)

const (
	mostAdvice = 3
	// Shorter runs say too little of where their time goes.
	leastRun = 1.0
	// Below these, the time in MPI, the bytes between hosts and a ratio are too small to matter.
	littleTime, fewBytes, poorRatio = 0.05, 0.25, 2.0
)

// obstacles says what follows if most bytes were left uncompressed for a reason.
var obstacles = map[Reason]string{
	TooSmall:          "are in calls too small to compress, so no bound will help",
	DidNotPay:         "went quicker uncompressed: the link is fast, or they hardly shrink",
	BeingTimed:        "went uncompressed to be timed; a longer run would say more",
	Type:              "are in sums that are not of floats, which Skein leaves to MPI",
	Operator:          "are in reductions other than sums, which Skein leaves to MPI",
	Intercommunicator: "are on intercommunicators, which Skein leaves to MPI",
	NoProgress:        "are in non-blocking calls that Skein could compress under MPI_THREAD_MULTIPLE",
	SumOrder:          "are in sums that keep MPI's order of adding; --sum-order any may be quicker, and changes only their rounding",
}

// advise gives the weightiest first.
func (d *Document) advise() []string {
	all, lines := d.all(), []string{}
	say := func(holds bool, format string, args ...any) {
		if holds && len(lines) < mostAdvice {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	if d.Hosts == 0 || d.Partial || all.Bytes == 0 {
		return lines
	}
	if d.Forecast != nil {
		return append(lines, "Exact compression is safe for any program; skein tune searches for a bound that keeps your answer.")
	}
	if d.Hosts == 1 {
		return append(lines, "All ranks shared one host, so there was no network to spare; SKEIN_MODE=observe estimates what more would gain.")
	}
	ofAll := func(bytes int64) float64 { return float64(bytes) / float64(all.Bytes) }
	busy := d.Time.Run >= leastRun && d.Time.InMPI+d.Time.Saved < littleTime*d.Time.Run
	local := ofAll(d.Network.PlainBytes+all.NotCompressed[Intercommunicator.String()].Bytes) < fewBytes
	say(busy, "Only %s of the run is in MPI, so a quicker network would change little.", percent(d.Time.InMPI/d.Time.Run))
	say(local, "Most bytes stay on one host, where compression saves nothing.")
	say(d.Time.Saved < -littleTime*max(d.Time.Run, leastRun) && d.Settings["SKEIN_MODE"] == config.Always.String(),
		"Compressing cost more time than it saved; SKEIN_MODE=auto compresses only where it pays.")
	for r := range numReasons {
		share := ofAll(all.NotCompressed[r.String()].Bytes)
		say(share > 0.5 && obstacles[r] != "", "%s of the bytes %s.", percent(share), obstacles[r])
	}
	beyond := ofAll(sum(d.OtherCalls).Bytes)
	say(beyond > 0.5, "%s of the bytes are in kinds of call that no bound applies to.", percent(beyond))
	left := all.NotCompressed[Sockets.String()].Bytes + all.NotCompressed[ByHost.String()].Bytes
	say(ofAll(left) > 0.5 && d.Sockets.Connections == 0, "%s of the bytes are in calls that Skein compresses only on TCP, and it saw no such connection.", percent(ofAll(left)))
	idle := ofAll(left) > 0.5 && d.Sockets.Measured && d.Sockets.CompressedBytes == 0 && !local
	say(idle && d.Sockets.Compressing == 0, "Nothing was compressed on MPI's connections: the link is fast, or SKEIN_SOCKET_MEMORY is too small.")
	say(idle && d.Sockets.Compressing > 0, "Nothing was compressed on MPI's connections: the link is fast, or the data hardly shrinks.")
	tried, ratio := ofAll(all.Compressed.Bytes+all.NotCompressed[DidNotPay.String()].Bytes+left), d.Network.ratio()
	say(!busy && !local && tried > 0.5 && (all.Compressed.Calls > 0 || d.Sockets.CompressedBytes > 0) && all.Compressed.LargestBound == 0 && ratio < poorRatio,
		"Exact compression gave a ratio of %.2f; skein tune searches for a bound that keeps your answer and saves more.", ratio)
	return lines
}

func (n Network) ratio() float64 { return float64(n.PlainBytes) / float64(max(n.SentBytes, 1)) }
