package report

import (
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// Traffic is what calls send from one host to another.
type Traffic struct {
	Plain    int64 // bytes without Skein
	Sent     int64 // and with it
	Messages int64
}

// Unchanged is the traffic of calls that were not compressed.
func Unchanged(bytes, messages int64) Traffic { return Traffic{bytes, bytes, messages} }

// Add adds u to t.
func (t *Traffic) Add(u Traffic) {
	t.Plain += u.Plain
	t.Sent += u.Sent
	t.Messages += u.Messages
}

// headerBytes is what Ethernet, IP, TCP and MPI put round a message.
const headerBytes = 90

// Network is a [Traffic] in the JSON, with the messages' headers.
type Network struct {
	PlainBytes int64 `json:"plain_bytes"`
	SentBytes  int64 `json:"sent_bytes"`
}

func (t Traffic) network() Network {
	return Network{t.Plain + headerBytes*t.Messages, t.Sent + headerBytes*t.Messages}
}

func (n *Network) add(m Network) {
	n.PlainBytes += m.PlainBytes
	n.SentBytes += m.SentBytes
}

// Time is a job's times in the JSON, in seconds of the clock and so not summed over ranks.
type Time struct {
	Run   float64 `json:"run_seconds"`
	InMPI float64 `json:"mpi_seconds"`
	Saved float64 `json:"estimated_saved_seconds"`
}

// timeSaved is what the links would have taken for the bytes that they were spared, less what
// compressing held the ranks up. It is the mean over ranks.
func (t *Totals) timeSaved(j *Job) float64 {
	if j.Link == 0 {
		return 0
	}
	var busy, blocking, background float64
	for c := range config.NumCalls {
		traffic, perByte := t.Calls[c].Traffic, j.Link/linksAtOnce(c, j)
		busy += float64(traffic.Sent) * perByte
		if spared := float64(traffic.Plain-traffic.Sent) * perByte; c == config.Send || c.NonBlocking() {
			background += spared
		} else {
			blocking += spared
		}
	}
	onSockets := float64(t.Sockets.Framed-t.Sockets.Frames) * j.Link / linksAtOnce(config.Send, j)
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
