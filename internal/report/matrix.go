package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/skein-hpc/skein/internal/memory"
)

// mostGroups limits the matrix's rows and columns, so that a report grows no faster than the hosts.
const mostGroups = 32

// A host's words in a [Flows] are the bytes that it sent, those that it received, and its name.
const (
	nameWords = 8
	hostWords = 2 + nameWords
)

// Flows is the bytes between hosts, as words that ranks can add up: those of each host, and then the matrix's.
type Flows []int64

func groupsOf(hosts int) (groups, each int) {
	each = (hosts + mostGroups - 1) / mostGroups
	return (hosts + each - 1) / each, each
}

// NewFlows gives one rank's part, from the bytes that it sent to each host. One rank of each host gives its name.
func NewFlows(host int, name string, sentTo []int64) Flows {
	groups, each := groupsOf(len(sentTo))
	f := make(Flows, len(sentTo)*hostWords+groups*groups)
	row := f[len(sentTo)*hostWords+host/each*groups:]
	for to, bytes := range sentTo {
		f[host*hostWords] += bytes
		f[to*hostWords+1] += bytes
		row[to/each] += bytes
	}
	copy(f.name(host), name)
	return f
}

func (f Flows) name(host int) []byte { return memory.Bytes(f[host*hostWords+2:][:nameWords]) }

// Matrix is the traffic between hosts, which are numbered in the order of their lowest ranks.
type Matrix struct {
	Hosts     []HostTraffic `json:"hosts"`
	GroupSize int           `json:"hosts_per_group"` // the consecutive hosts that a row or a column stands for
	Bytes     [][]int64     `json:"bytes"`           // by sender, and then by receiver
}

// HostTraffic is what crossed one host's link.
type HostTraffic struct {
	Name     string `json:"name"`
	Sent     int64  `json:"sent_bytes"`
	Received int64  `json:"received_bytes"`
}

func (h HostTraffic) busier() int64 { return max(h.Sent, h.Received) }

func (f Flows) matrix(hosts int) *Matrix {
	groups, each := groupsOf(hosts)
	m := &Matrix{GroupSize: each, Bytes: slices.Collect(slices.Chunk([]int64(f[hosts*hostWords:]), groups))}
	for host := range hosts {
		m.Hosts = append(m.Hosts, HostTraffic{strings.TrimRight(string(f.name(host)), "\x00"), f[host*hostWords], f[host*hostWords+1]})
	}
	return m
}

func (m *Matrix) valid() bool {
	if m == nil {
		return true
	}
	if len(m.Hosts) == 0 {
		return false
	}
	groups, each := groupsOf(len(m.Hosts))
	return m.GroupSize == each && len(m.Bytes) == groups &&
		!slices.ContainsFunc(m.Hosts, func(h HostTraffic) bool { return !isCount(h.Sent) || !isCount(h.Received) }) &&
		!slices.ContainsFunc(m.Bytes, func(row []int64) bool { return len(row) != groups || !areCounts(row...) })
}

// plus is nil unless both runs have a matrix, of as many hosts. A host keeps its name if it had the same in both.
func (m *Matrix) plus(n *Matrix) *Matrix {
	if m == nil || n == nil || len(m.Hosts) != len(n.Hosts) {
		return nil
	}
	sum := &Matrix{GroupSize: m.GroupSize}
	for i, h := range m.Hosts {
		if h.Name != n.Hosts[i].Name {
			h.Name = ""
		}
		sum.Hosts = append(sum.Hosts, HostTraffic{h.Name, h.Sent + n.Hosts[i].Sent, h.Received + n.Hosts[i].Received})
	}
	for from, row := range m.Bytes {
		sum.Bytes = append(sum.Bytes, slices.Clone(row))
		for to := range row {
			sum.Bytes[from][to] += n.Bytes[from][to]
		}
	}
	return sum
}

func (m *Matrix) hostName(host int) string {
	return cmp.Or(printable(m.Hosts[host].Name), "host "+strconv.Itoa(host))
}

// GroupName names a row or a column.
func (m *Matrix) GroupName(group int) string {
	first, last := group*m.GroupSize, min((group+1)*m.GroupSize, len(m.Hosts))-1
	if first == last {
		return m.hostName(first)
	}
	return fmt.Sprintf("hosts %d to %d", first, last)
}

// busiestFirst lists the hosts' numbers.
func (m *Matrix) busiestFirst() []int {
	hosts := make([]int, len(m.Hosts))
	for i := range hosts {
		hosts[i] = i
	}
	slices.SortStableFunc(hosts, func(a, b int) int { return cmp.Compare(m.Hosts[b].busier(), m.Hosts[a].busier()) })
	return hosts
}

// matrixSection has the matrix itself as its table if that is small, and otherwise the busiest hosts.
func (d *Document) matrixSection() Section {
	const mostListed = 6
	m := d.Matrix
	if m == nil {
		return Section{}
	}
	s := Section{Title: "Traffic between hosts", Head: []string{"from, to"}}
	if len(m.Hosts) <= mostListed {
		for from, row := range m.Bytes {
			cells := []string{m.hostName(from)}
			for _, bytes := range row {
				cells = append(cells, bytesOrDash(bytes))
			}
			s.Head, s.Rows = append(s.Head, m.hostName(from)), append(s.Rows, Row{Cells: cells})
		}
		return s
	}
	s.Matrix, s.Head = m, []string{"busiest hosts", "sent", "received"}
	hosts := m.busiestFirst()
	for _, host := range hosts[:mostListed] {
		s.Rows = append(s.Rows, Row{Cells: []string{m.hostName(host), FormatBytes(m.Hosts[host].Sent), FormatBytes(m.Hosts[host].Received)}})
	}
	median := m.Hosts[hosts[len(hosts)/2]]
	s.Rows = append(s.Rows, Row{Cells: []string{"the median host", FormatBytes(median.Sent), FormatBytes(median.Received)}})
	return s
}
