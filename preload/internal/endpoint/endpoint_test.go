package endpoint

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
)

func at(address string, port, rank int) Endpoint {
	return Endpoint{netip.MustParseAddr(address).As16(), uint16(port), int32(rank)}
}

// Every host has a container bridge with the same address, and a loopback interface.
func TestOnlyAddressesOfOneOtherHostAreRemote(t *testing.T) {
	const ranks, perHost = 5, 2
	own := func(rank int) Endpoint { return at(fmt.Sprintf("10.0.0.%d", 9-rank/perHost), 2000-rank, rank) }
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := local.Run(ctx, ranks, local.Options{Network: local.Network{RanksPerHost: perHost}}, func(world transport.Comm) error {
		rank := world.Rank()
		if err := Exercise(world, 0); err != nil {
			return err
		}
		listed := []Endpoint{at("172.17.0.1", 1024, rank), own(rank), at(fmt.Sprintf("127.0.0.%d", 1+rank), 1024, rank), at(fmt.Sprintf("fe80::%d", 1+rank), 1024, rank)}
		got, err := Remote(world, listed[:len(listed)-rank%2])
		var want []Endpoint
		for other := ranks - 1; other >= 0; other-- {
			if other/perHost != rank/perHost {
				want = append(want, own(other))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("rank %d got %v, and should get %v", rank, got, want)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
