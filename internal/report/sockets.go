package report

import (
	"fmt"
	"time"
)

// SocketTotals is what the drop-in's socket layer has seen of MPI's TCP connections between hosts.
// Each end of a connection counts what it sends.
type SocketTotals struct {
	// Hooked is the ranks whose transport reads and writes through the layer, and Bypassed those whose
	// transport goes round it. The other ranks have used no TCP connection to another host.
	Hooked, Bypassed         int64
	Connections, Compressing int64
	Plain, Wire              int64         // bytes that MPI wrote, and that the kernel got for them
	Framed, Frames           int64         // the part of Plain that was compressed, and what it became
	Segments, SparedSegments int64         // of TCP: those sent, and those that the saved bytes would have filled
	Writes                   int64         // of MPI's, each of which is a message or a fragment of one
	RoundTrips               time.Duration // the shortest round trip of its connection, once for each write
	Busy                     time.Duration // in which a connection had bytes on their way; zero if the kernel does not say
	Idle                     time.Duration // that a rank's thread spent with nothing to do, while its bytes waited for the host's interface
}

func (t *SocketTotals) add(u *SocketTotals) {
	t.Hooked, t.Bypassed = t.Hooked+u.Hooked, t.Bypassed+u.Bypassed
	t.Connections, t.Compressing = t.Connections+u.Connections, t.Compressing+u.Compressing
	t.Plain, t.Wire, t.Framed, t.Frames = t.Plain+u.Plain, t.Wire+u.Wire, t.Framed+u.Framed, t.Frames+u.Frames
	t.Segments, t.SparedSegments = t.Segments+u.Segments, t.SparedSegments+u.SparedSegments
	t.Writes, t.RoundTrips, t.Busy, t.Idle = t.Writes+u.Writes, t.RoundTrips+u.RoundTrips, t.Busy+u.Busy, t.Idle+u.Idle
}

// SegmentBytes is what Ethernet, IP and TCP with its timestamps put in front of a segment's data.
const SegmentBytes = 66

// network is the bytes between hosts, given what the engine and its probes changed above the sockets.
func (t *SocketTotals) network(above Network) Network {
	sent := t.Wire + SegmentBytes*t.Segments
	return Network{
		PlainBytes: sent + t.Plain - t.Wire + SegmentBytes*t.SparedSegments + above.PlainBytes - above.SentBytes, SentBytes: sent,
		PlainMessages: t.Writes, SentMessages: t.Writes, FloatBytes: above.FloatBytes,
	}
}

// SocketsEntry is a [SocketTotals] in the JSON.
type SocketsEntry struct {
	// Measured says that all ranks' traffic between hosts passed through the socket layer, so that the
	// job's bytes between hosts are counted and not estimated.
	Measured        bool  `json:"measured"`
	BypassedRanks   int64 `json:"bypassed_ranks"`
	Connections     int64 `json:"connections"`
	Compressing     int64 `json:"compressing_connections"`
	WrittenBytes    int64 `json:"written_bytes"`
	CompressedBytes int64 `json:"compressed_bytes"`
	FrameBytes      int64 `json:"frame_bytes"`
	Packets         int64 `json:"packets"`
}

func (t *SocketTotals) entry(ranks int) SocketsEntry {
	return SocketsEntry{t.Hooked == int64(ranks), t.Bypassed, t.Connections, t.Compressing, t.Plain, t.Framed, t.Frames, t.Segments}
}

func (s *SocketsEntry) add(u SocketsEntry) {
	s.Measured = s.Measured && u.Measured
	s.BypassedRanks, s.Connections, s.Compressing = s.BypassedRanks+u.BypassedRanks, s.Connections+u.Connections, s.Compressing+u.Compressing
	s.WrittenBytes, s.CompressedBytes, s.FrameBytes = s.WrittenBytes+u.WrittenBytes, s.CompressedBytes+u.CompressedBytes, s.FrameBytes+u.FrameBytes
	s.Packets += u.Packets
}

func (s *SocketsEntry) valid() bool {
	return areCounts(s.BypassedRanks, s.Connections, s.Compressing, s.WrittenBytes, s.CompressedBytes, s.FrameBytes, s.Packets)
}

// lines says what the socket layer did, or why it did nothing.
func (s *SocketsEntry) lines() (lines []string) {
	if s.BypassedRanks > 0 {
		lines = append(lines, fmt.Sprintf("sockets: the transport of %s goes round the C library, so its connections are left alone", count(int(s.BypassedRanks), "rank")))
	}
	if s.CompressedBytes > 0 {
		lines = append(lines, fmt.Sprintf("sockets: MPI wrote %s, of which %s was compressed to %s (ratio %.2f)",
			FormatBytes(s.WrittenBytes), FormatBytes(s.CompressedBytes), FormatBytes(s.FrameBytes), float64(s.CompressedBytes)/float64(max(s.FrameBytes, 1))))
	}
	return lines
}
