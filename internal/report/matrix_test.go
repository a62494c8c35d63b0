package report

import (
	"encoding/json"
	"testing"
)

// allToAll has each host send to every other as many bytes as the receiver's number.
func allToAll(hosts int) *Matrix {
	var sum Flows
	for host := range hosts {
		sentTo := make([]int64, hosts)
		for to := range sentTo {
			sentTo[to] = int64(to)
		}
		sentTo[host] = 0
		own := NewFlows(host, "node", sentTo)
		for i := range sum {
			own[i] += sum[i]
		}
		sum = own
	}
	return sum.matrix(hosts)
}

func TestMatrixKeepsEveryByteAndGrowsWithTheHosts(t *testing.T) {
	for _, hosts := range []int{2, 32, 33, 1000} {
		m, n := allToAll(hosts), int64(hosts)
		var inCells int64
		for _, row := range m.plus(m).Bytes {
			for _, bytes := range row {
				inCells += bytes
			}
		}
		if last := m.Hosts[hosts-1]; !m.valid() || inCells != n*(n-1)*(n-1) || last != (HostTraffic{"node", (n - 1) * (n - 2) / 2, (n - 1) * (n - 1)}) {
			t.Errorf("%d hosts: two runs have %d bytes, and the last host is %+v", hosts, inCells, last)
		}
		if data, err := json.Marshal(m); err != nil || len(data) > 10<<10+70*hosts {
			t.Errorf("%d hosts take %d bytes, %v", hosts, len(data), err)
		}
	}
}
