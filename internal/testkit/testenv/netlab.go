package testenv

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// Netlab is the path of bench/netlab. It ends a test that cannot make network namespaces.
func Netlab(tb testing.TB) string {
	tb.Helper()
	Tool(tb, "tc")
	if r := Run(tb, Job{}, Tool(tb, "unshare"), "--net", "--mount", "true"); r.Status != 0 {
		Missing(tb, "the right to make network namespaces: %s", r.Stderr)
	}
	return filepath.Join(Root(tb), "bench", "netlab")
}

// TCPTransports gives the ways in which an installation can use TCP, by name, with the variables that choose each.
func (m MPI) TCPTransports() map[string][]string {
	const ofi = "MPIR_CVAR_CH4_NETMOD=ofi"
	switch {
	case m.Family == OpenMPI && m.System():
		return map[string][]string{"tcp": nil, "progress thread": {"OMPI_MCA_btl_tcp_progress_thread=1"}}
	case m.Family == OpenMPI:
		return map[string][]string{"tcp": nil, "ucx": {
			"OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", "OMPI_MCA_osc=^ucx", "UCX_TLS=tcp,self", "UCX_NET_DEVICES=eth0",
		}}
	case m.System():
		return map[string][]string{"ucx": nil}
	case m.has("bin/impi_info"):
		return map[string][]string{"libfabric tcp": nil, "libfabric psm3": {"FI_PROVIDER=psm3", "PSM3_HAL=sockets"}}
	case m.has("lib/libmpi.so.0"): // MVAPICH
		return map[string][]string{"ucx": {"MPIR_CVAR_CH4_NETMOD=ucx"}, "libfabric tcp": {ofi}}
	}
	return map[string][]string{"ucx": {"MPIR_CVAR_CH4_NETMOD=ucx"}, "libfabric tcp": {ofi}, "libfabric sockets": {ofi, "FI_PROVIDER=sockets"}}
}

// onHosts is the start of a command line that runs a job's ranks on hosts of their own, over TCP.
func (m MPI) onHosts(tb testing.TB, job Job) []string {
	tb.Helper()
	return slices.Concat([]string{Netlab(tb), "-m", cmp.Or(m.prefix, string(m.Family)), "-r", cmp.Or(job.Rate, "none")},
		[]string{"-n", strconv.Itoa(job.Ranks), "-p", strconv.Itoa(job.PerHost), "-t", strconv.Itoa(int(cmp.Or(job.Limit, defaultLimit).Seconds()))})
}
