package p2p

import (
	"fmt"
	"testing"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

func TestPartsKnowTheirWorldRanks(t *testing.T) {
	const ranks = 6
	err := local.Run(t.Context(), ranks, local.Options{}, func(world transport.Comm) error {
		s, pool := config.Default(), channel.NewPool(false)
		s.Mode = config.Always
		endpoint := &Endpoint{Job: engine.NewJob(&s, nil, pool), Pool: pool, Mode: s.Mode}
		if err := endpoint.Open(world); err != nil {
			return err
		}
		parity := world.Rank() % 2
		reversed, err := world.Split(parity, -world.Rank())
		if err != nil {
			return err
		}
		part, err := endpoint.World(world).Part(reversed, plain.New(reversed))
		if err != nil {
			return err
		}
		for rank := range reversed.Size() {
			if got, want := part.Copy(reversed).WorldRank(rank), ranks-2+parity-2*rank; got != want {
				return fmt.Errorf("rank %d is the world's %d, not %d", rank, got, want)
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
