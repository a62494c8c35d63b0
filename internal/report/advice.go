package report

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/config"
)

const (
	// A cause gets advice if it is the weightiest, or has at least this share of the run.
	notableShare = 0.2
	// A bound is worth a search if it can reach this share of the bytes between hosts.
	leastReach = 0.25
)

const onOneHost = "All ranks shared one host, so there was no network to spare."

// obstacles says what a user can do if most bytes were left uncompressed for a reason.
var obstacles = map[Reason]string{
	BeingTimed: "went uncompressed to be timed; a longer run would say more",
	NoProgress: "are in non-blocking calls that Skein could compress under MPI_THREAD_MULTIPLE",
	SumOrder:   "are in sums that keep MPI's order of adding; --sum-order any may be quicker, and changes only their rounding",
}

// advise says what to try, for the weightiest cause first.
func (d *Document) advise() []string {
	lines, v := []string{}, d.Verdict
	if v == nil {
		return lines
	}
	if f := d.Forecast; f != nil && f.HostSize > 0 { // What limits this run says little of the cluster.
		if f.boundHelps() {
			lines = append(lines, "A bound would save more. skein tune searches for one that keeps your answer.")
		}
		return lines
	}
	for i, c := range v.ranked() {
		if i == 0 || v.share(c) >= notableShare {
			lines = append(lines, [numCauses]func() []string{d.onComputing, d.onWaiting, d.onMessages, d.onBandwidth}[c]()...)
		}
	}
	if d.Hosts == 1 {
		lines = append(lines, onOneHost+" --mode observe estimates what Skein would save on more.")
	}
	return lines
}

func (d *Document) onComputing() []string {
	v := d.Verdict
	switch {
	case v.ranked()[0] != Computing:
		return nil
	case v.Displaced > notableShare*v.Computing:
		return []string{"Ranks had to share cores. Give each a core of its own."}
	case d.Hosts == 1:
		return []string{"Try more ranks, or quicker cores."}
	}
	return []string{fmt.Sprintf("Try more ranks, or quicker cores. A quicker network would save about %s of the run at most.", percent(v.share(Messages)+v.share(Bandwidth)))}
}

func (d *Document) onWaiting() []string {
	p := d.Profile
	if len(p.ByCall) == 0 {
		return nil
	}
	longest := p.longestFirst()[0]
	if longest == FileIO.String() {
		return []string{"The ranks wait longest in MPI-IO. Try a quicker file system, or fewer and longer accesses."}
	}
	return []string{fmt.Sprintf("Ranks spent from %.2f to %.2f s in MPI, longest in %s. Try to even out their work: a quicker network would not shorten these waits.",
		p.All.Least, p.All.Greatest, callName(longest))}
}

func (d *Document) onMessages() []string {
	n := d.Network
	if n.SentMessages == 0 {
		return []string{"Try fewer ranks, or fewer and longer messages."}
	}
	line := fmt.Sprintf("A rank sent %.0f messages a second to other hosts, of %s on average. Try fewer hosts, or fewer and longer messages: compressing short ones gains nothing.",
		float64(n.SentMessages)/float64(d.Ranks)/d.Time.Run, FormatBytes(n.SentBytes/n.SentMessages))
	if !d.compresses() && d.Ranks > d.Hosts && d.Total.Network.SentMessages > d.PointToPoint.Network.SentMessages {
		return []string{line, "In its default mode, Skein joins the messages that a host's ranks send in collectives."}
	}
	return []string{line}
}

func (d *Document) onBandwidth() (lines []string) {
	say := func(holds bool, format string, args ...any) {
		if holds {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	if d.Hosts == 1 {
		return []string{"Long messages are copied within the host. Try fewer ranks, or send less."}
	}
	all := d.all()
	say(d.Verdict.Link == 0, "The link's rate is not known, so the share of bandwidth is an upper limit. --link, such as --link 25gbit, gives it.")
	say(!d.compresses(), "Run it in Skein's default mode, which sends fewer bytes and changes no result.")
	say(d.Time.Saved < 0 && d.Settings["SKEIN_MODE"] == config.Always.String(), "Compressing cost more time than it saved; --mode auto compresses only where it pays.")
	say(d.compresses() && d.Sockets.Connections == 0 && all.NotCompressed[Sockets.String()].Bytes > all.Bytes/2,
		"Most bytes are in calls that Skein compresses only on TCP, and it saw no such connection.")
	for r := range numReasons {
		share := fraction(float64(all.NotCompressed[r.String()].Bytes), float64(all.Bytes))
		say(share > 0.5 && obstacles[r] != "", "%s of the bytes %s.", percent(share), obstacles[r])
	}
	switch reach := d.BoundReach(); {
	case all.Compressed.LargestBound > 0:
		say(true, "A bound is in force already. Try a quicker link, or fewer hosts.")
	case reach >= leastReach:
		say(true, "A bound can reach %s of the bytes between hosts: skein tune searches for one that keeps your answer.", percent(reach))
	default:
		say(true, "Try a quicker link, or fewer hosts. A bound could reach only %s of the bytes between hosts; if the program sends floats as MPI_BYTE, see --bytes-as.", percent(reach))
	}
	return lines
}

// BoundReach is the share of the bytes between hosts that a bound could apply to. It is zero in reports that do not say.
func (d *Document) BoundReach() float64 {
	return fraction(float64(d.Network.FloatBytes), float64(d.Network.PlainBytes))
}

func (d *Document) compresses() bool {
	mode := d.Settings["SKEIN_MODE"]
	return mode != config.Off.String() && mode != config.Observe.String()
}
