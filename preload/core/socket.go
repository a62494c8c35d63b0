//go:build cgo && linux

package main

/*
#include <stdlib.h>
#include "protocol.h"

extern char *skeinCoreEncode(struct socket_coding *), *skeinCoreDecode(struct socket_coding *);
extern char *skeinCoreWriteNotices(struct socket_coding *), *skeinCoreReadNotices(struct socket_coding *);

static inline int layer_list(const struct socket_layer *l, struct socket_endpoint *e, int room) { return l->list(e, room); }
static inline enum socket_evidence layer_adopt(const struct socket_layer *l, struct socket_endpoint *e, int count) { return l->adopt(e, count); }
static inline void layer_offer(const struct socket_layer *l) { l->offer(); }
static inline struct socket_waiting layer_engine_waiting(const struct socket_layer *l) {
  struct socket_waiting w;
  l->engine_waiting(&w);
  return w;
}
static inline void layer_stop(const struct socket_layer *l) { l->stop(); }

static inline int layer_listen(const struct socket_layer *l, struct socket_terms *terms) {
  terms->codec = (struct socket_codec){skeinCoreEncode, skeinCoreDecode, skeinCoreWriteNotices, skeinCoreReadNotices};
  return l->listen(terms);
}
*/
import "C"

import (
	"crypto/rand"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/selector"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport/plain"
	"github.com/skein-hpc/skein/preload/internal/endpoint"
)

// sockets is the core's part in the socket layer, which is the C in preload/shim/socket.
type sockets struct {
	codec *engine.StreamCodec
	// evidence is SOCKET_UNUSED until the layer has been told the job's endpoints.
	evidence C.enum_socket_evidence
	adopted  bool
	remote   []endpoint.Endpoint // as the layer has them
}

// mostEndpoints is more than a rank has: one for each listener and interface.
const mostEndpoints = 256

// startSockets is collective, and follows the engine's measuring. It has the socket layer count the
// bytes between hosts if there is a report, and compress them where that pays.
func (j *job) startSockets() error {
	world, least := j.mpi.World(), j.leastOnSockets()
	if world.Hosts().Count() == 1 || least == math.MaxInt && j.counters == nil {
		return nil
	}
	if err := endpoint.Exercise(world, C.SOCKETS_TAG); err != nil {
		return err
	}
	remote, err := endpoint.Remote(world, j.ownEndpoints())
	if err != nil {
		return err
	}
	// The layer keeps the table for the life of the process.
	table := unsafe.Slice((*C.struct_socket_endpoint)(C.malloc(C.size_t(len(remote)+1)*C.sizeof_struct_socket_endpoint)), len(remote)+1)
	for i, e := range remote {
		table[i] = C.struct_socket_endpoint{port: C.uint16_t(e.Port), rank: C.int32_t(e.Rank)}
		copy(memory.Bytes(table[i].address[:]), e.Address[:])
	}
	j.sockets.evidence, j.sockets.adopted = C.layer_adopt(j.shared.sockets, &table[0], C.int(len(remote))), true
	if j.sockets.remote = remote; least == math.MaxInt {
		return nil
	}
	accepting, err := j.listenOnSockets(least)
	if err != nil {
		return err
	}
	for i, e := range remote {
		table[i].accepts = C.int32_t(accepting[e.Rank])
	}
	if accepting[j.rank] != 0 {
		j.shared.sockets_compress = 1
		j.engine.Waiting = func() (selector.Waiting, bool) { return waitingOf(C.layer_engine_waiting(j.shared.sockets)) }
		C.layer_offer(j.shared.sockets)
	}
	j.engine.SetSocketsCompress(!slices.Contains(accepting, 0))
	return nil
}

// leastOnSockets is the shortest write that is worth compressing, or on all ranks math.MaxInt if none is.
func (j *job) leastOnSockets() int {
	if j.settings.SocketMemory == 0 || j.settings.AdaComp != nil {
		return math.MaxInt
	}
	return j.engine.WriteThreshold()
}

func (j *job) ownEndpoints() []endpoint.Endpoint {
	listed := make([]C.struct_socket_endpoint, mostEndpoints)
	own := make([]endpoint.Endpoint, C.layer_list(j.shared.sockets, &listed[0], mostEndpoints))
	for i := range own {
		own[i] = endpoint.Endpoint{Address: [16]byte(memory.Bytes(listed[i].address[:])), Port: uint16(listed[i].port), Rank: int32(j.rank)}
	}
	return own
}

// listenOnSockets is collective. It gives, by rank, 1 for those that now answer offers and 0 for the others.
func (j *job) listenOnSockets(least int) (accepting []byte, err error) {
	world := j.mpi.World()
	terms := C.struct_socket_terms{rank: C.int(j.rank), ranks: C.int(world.Size()), least_bytes: C.size_t(least), memory: C.size_t(j.settings.SocketMemory)}
	terms.sharers = C.int(j.mpi.Cores().Sharers)
	c, secret := plain.New(world), memory.Bytes(terms.secret[:])
	_, _ = rand.Read(secret) // It cannot fail.
	if err := c.Bcast(secret, 0); err != nil {
		return nil, err
	}
	j.sockets.codec = j.engine.NewStreamCodec(world.Hosts().Of)
	own := byte(flag(j.sockets.evidence == C.SOCKET_HOOKED && C.layer_listen(j.shared.sockets, &terms) != 0))
	accepting = make([]byte, world.Size())
	return accepting, c.AllgatherByTree(accepting, []byte{own}, func(rank int) int { return rank })
}

// stopSockets is collective. No rank closes a connection before all have stopped sending notices,
// which would reset it.
func (j *job) stopSockets() error {
	if j.sockets.codec == nil {
		return nil
	}
	C.layer_stop(j.shared.sockets)
	err := plain.New(j.mpi.World()).AllgatherByTree(nil, nil, func(int) int { return 0 }) // a barrier that opens no connection
	time.Sleep(j.lib.FinalizeDelay())
	return err
}
