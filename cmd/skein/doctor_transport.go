package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/internal/config"
)

// describeTransport says whether the socket layer can compress what an MPI sends between hosts. version is what the
// library says of itself, and rdma is this host's RDMA devices. MPI picks its transport only when a job starts, so
// this goes by what it will pick from.
func describeTransport(version string, rdma []string, s *config.Settings, getenv config.Getenv) string {
	const blockingOnly = "so Skein compresses only blocking collectives"
	setting, tcp := chosenTransport(strings.Contains(version, "Open MPI"), getenv)
	switch {
	case s.SocketMemory == 0:
		return "left alone, since SKEIN_SOCKET_MEMORY is 0, " + blockingOnly
	case setting != "" && tcp:
		return fmt.Sprintf("TCP, which Skein can compress; %s asks for it", setting)
	case setting != "":
		return fmt.Sprintf("not TCP, by %s, %s", setting, blockingOnly)
	case len(rdma) > 0:
		return fmt.Sprintf("probably not TCP, since MPI prefers this host's %s, %s", strings.Join(rdma, " and "), blockingOnly)
	}
	return "TCP, which Skein can compress; this host has no RDMA device"
}

// chosenTransport finds the variable that settles the transport between hosts, and says whether that is TCP. The
// setting is empty if the choice is left to MPI.
func chosenTransport(openMPI bool, getenv config.Getenv) (setting string, tcp bool) {
	variables := []string{"UCX_TLS", "I_MPI_OFI_PROVIDER", "FI_PROVIDER"}
	if openMPI {
		variables = map[string][]string{"ob1": {"OMPI_MCA_btl"}, "ucx": {"UCX_TLS"}, "cm": {"FI_PROVIDER"}}[getenv("OMPI_MCA_pml")]
	}
	onOneHost := strings.Fields("self sm vader smcuda shm mm posix sysv cma knem xpmem cuda cuda_copy cuda_ipc gdr_copy rocm ofi_rxm")
	isTCP := func(name string) bool { return name == "tcp" || name == "sockets" }
	for _, name := range variables {
		list, excludes := strings.CutPrefix(getenv(name), "^")
		names := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ';' })
		names = slices.DeleteFunc(names, func(n string) bool { return slices.Contains(onOneHost, n) })
		hasTCP := slices.ContainsFunc(names, isTCP)
		switch others := slices.DeleteFunc(names, isTCP); {
		case list == "" || slices.Contains(others, "all") || slices.Contains(others, "psm3"): // psm3 takes TCP or RDMA, as it finds them.
		case excludes && hasTCP, !excludes && !hasTCP:
			return name + "=" + getenv(name), false
		case !excludes && len(others) == 0:
			return name + "=" + getenv(name), true
		}
	}
	return "", false
}
