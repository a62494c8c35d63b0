// Package instrument lets "skein bench" do two things to a job of the Go library that
// the library's API has no call for: fix all its settings, and see how its collectives
// are made and what they send. The hook travels in the job's context.
package instrument

import (
	"context"

	"github.com/skein-hpc/skein/internal/config"
)

// Hook observes one job. A nil *Hook does nothing.
type Hook struct {
	// Settings changes the job's settings, after the environment and the options have set them.
	Settings func(*config.Settings)
	// Sent is called on each rank after each blocking compressed collective, with the
	// bytes that the rank sent to other hosts, before and after compression.
	Sent func(rank int, raw, wire int64)
	// ByHost is called on each rank after each collective that was made by host.
	ByHost func(rank int)
}

type key struct{}

// With returns a context whose jobs use h.
func With(ctx context.Context, h *Hook) context.Context { return context.WithValue(ctx, key{}, h) }

// Apply lets the hook in ctx change s, and returns it. Without a hook it returns nil.
func Apply(ctx context.Context, s *config.Settings) *Hook {
	h, _ := ctx.Value(key{}).(*Hook)
	if h != nil {
		h.Settings(s)
	}
	return h
}

// Count calls h.Sent.
func (h *Hook) Count(rank int, raw, wire int64) {
	if h != nil {
		h.Sent(rank, raw, wire)
	}
}

// CountByHost calls h.ByHost.
func (h *Hook) CountByHost(rank int) {
	if h != nil {
		h.ByHost(rank)
	}
}
