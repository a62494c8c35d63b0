package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// Traffic is what calls send from one host to another.
type Traffic struct {
	Plain    int64 // bytes without Skein
	Sent     int64 // and with it
	Messages int64
	Floats   int64 // the part of Plain that a bound could apply to
}

// Unchanged is the traffic of calls that were not compressed.
func Unchanged(bytes, messages int64) Traffic {
	return Traffic{Plain: bytes, Sent: bytes, Messages: messages}
}

// Add adds u to t.
func (t *Traffic) Add(u Traffic) {
	t.Plain += u.Plain
	t.Sent += u.Sent
	t.Messages += u.Messages
	t.Floats += u.Floats
}

// headerBytes is what Ethernet, IP, TCP and MPI put round a message.
const headerBytes = 90

// Network is a [Traffic] in the JSON, with the messages' headers.
type Network struct {
	PlainBytes    int64 `json:"plain_bytes"`
	SentBytes     int64 `json:"sent_bytes"`
	PlainMessages int64 `json:"plain_messages"`
	SentMessages  int64 `json:"sent_messages"`
	FloatBytes    int64 `json:"float_bytes"` // the part of PlainBytes that a bound could apply to
}

func (t Traffic) network() Network {
	return Network{t.Plain + headerBytes*t.Messages, t.Sent + headerBytes*t.Messages, t.Messages, t.Messages, t.Floats}
}

func (n *Network) add(m Network) {
	n.PlainBytes += m.PlainBytes
	n.SentBytes += m.SentBytes
	n.PlainMessages += m.PlainMessages
	n.SentMessages += m.SentMessages
	n.FloatBytes += m.FloatBytes
}

func (n Network) ratio() float64 { return float64(n.PlainBytes) / float64(max(n.SentBytes, 1)) }

// String says what was sent, and what was saved.
func (n Network) String() string {
	return FormatBytes(n.PlainBytes) + " without Skein, " + FormatBytes(n.SentBytes) + " with it" + n.Saving()
}

// Saving is a remark in brackets on the bytes saved, after a space, or nothing if none were.
func (n Network) Saving() string {
	if n.SentBytes >= n.PlainBytes {
		return ""
	}
	return " (" + percent(1-1/n.ratio()) + " less)"
}

// networkSection says what crossed between hosts, how that is known, and what Skein did about it.
func (d *Document) networkSection() Section {
	s := Section{Title: "Between hosts"}
	if d.Hosts == 0 {
		s.Lines = []string{"the release that wrote it counted neither the bytes between hosts nor the time in MPI"}
	} else if n := d.Network; d.Hosts > 1 && (d.Forecast == nil || n.PlainBytes > 0) {
		s.Network, s.Lines = &n, []string{"between hosts: " + n.String()}
		if n.SentMessages > 0 {
			s.Lines = append(s.Lines, fmt.Sprintf("messages between hosts: %d without Skein, %d with it", n.PlainMessages, n.SentMessages))
		}
		if s.Lines = append(s.Lines, d.provenance()); d.compresses() {
			s.Lines = append(s.Lines, d.Time.line())
		}
	}
	s.Lines = slices.Concat(s.Lines, d.Sockets.lines(), d.HostPlans.lines(), d.Losses.lines())
	return s
}

func (d *Document) provenance() string {
	if d.Sockets.Measured {
		return "those figures were measured at the sockets"
	}
	line := "those figures are estimated from the calls, as the least that any MPI would send"
	if unseen := d.unplaced(); len(unseen) > 0 {
		line += "; they leave out " + strings.Join(unseen, " and ")
	}
	return line
}

// unplaced lists the calls whose arguments do not show where their bytes go.
func (d *Document) unplaced() (kinds []string) {
	if bytes := d.all().NotCompressed[Intercommunicator.String()].Bytes; bytes > 0 {
		kinds = append(kinds, FormatBytes(bytes)+" on intercommunicators")
	}
	if bytes := d.OtherCalls[FileIO.String()].Bytes; bytes > 0 {
		kinds = append(kinds, FormatBytes(bytes)+" in MPI-IO")
	}
	return kinds
}

// Time is a job's times in the JSON, in seconds of the clock and so not summed over ranks.
type Time struct {
	Run   float64 `json:"run_seconds"`
	InMPI float64 `json:"mpi_seconds"`
	Saved float64 `json:"estimated_saved_seconds"`
}

func (t Time) line() string {
	saved := fmt.Sprintf("saved %.2f s", t.Saved)
	if t.Saved < 0 {
		saved = fmt.Sprintf("cost %.2f s", -t.Saved)
	}
	return fmt.Sprintf("in MPI: %.2f s of %.2f s; as an estimate, Skein %s", t.InMPI, t.Run, saved)
}

// timeSaved is what the links would have taken for the bytes that they were spared, less what
// compressing held the ranks up. It is the mean over ranks. link is the seconds for a byte.
func (t *Totals) timeSaved(j *Job, link float64) float64 {
	if link == 0 {
		return 0
	}
	var busy, blocking, background float64
	for c := range config.NumCalls {
		traffic, perByte := t.Calls[c].Traffic, link/linksAtOnce(c, j)
		busy += float64(traffic.Sent) * perByte
		if spared := float64(traffic.Plain-traffic.Sent) * perByte; c == config.Send || c.NonBlocking() {
			background += spared
		} else {
			blocking += spared
		}
	}
	onSockets := float64(t.Sockets.Framed-t.Sockets.Frames) * link / linksAtOnce(config.Send, j)
	blocking += float64(t.HostPlans.SparedBytes) * link / linksAtOnce(config.Alltoall, j)
	busy, background = max(busy-onSockets, 0), background+onSockets
	// If the links were busy for longer than the ranks waited, bytes travelled while they computed.
	// That may hide the same share of the bytes that were spared, or none of them: this is halfway.
	if waited := max(j.meanOf(t.InMPI-t.Delay), 0); waited < busy {
		background *= (1 + waited/busy) / 2
	}
	return blocking + background + j.meanOf(t.Detour-t.Delay)
}

// linksAtOnce is how many links share the bytes that are counted for a call. Where the call does
// not say, all do, which gives the least saving.
func linksAtOnce(c config.Call, j *Job) float64 {
	hosts := float64(j.Hosts)
	links := hosts
	switch c.Blocking() {
	case config.Gather, config.Gatherv, config.Scatter, config.Scatterv:
		links = 1
	case config.Bcast, config.Reduce:
		links = max(hosts-1, 1)
	default:
	}
	return links * float64(j.counted()) / float64(j.Ranks)
}

func (j *Job) meanOf(sum time.Duration) float64 { return sum.Seconds() / float64(j.counted()) }
