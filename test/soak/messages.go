package main

import (
	"fmt"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

// messages sends several messages round a ring. Each rank picks its own order of receiving them, and its own call
// for each.
func messages[T codec.Float](s *step) error {
	rank, size, n := s.c.Rank(), s.c.Size(), 1+s.random.IntN(6)
	shift := s.random.IntN(size)
	to, from := (rank+shift)%size, (rank+size-shift)%size
	sends := make([]skein.Request, n)
	for tag := range sends {
		var err error
		if sends[tag], err = skein.Isend(s.c, values[T](s, rank+tag, s.length(rank, tag)), to, tag, skein.Within(s.bound)); err != nil {
			return err
		}
	}
	s.maybeDelay(0)
	for k := range n {
		tag := (k + s.hash(rank, 0)) % n
		got, err := receive[T](s, from, tag)
		if err == nil {
			err = checkMoved(s, got, from+tag, s.length(from, tag))
		}
		if err != nil {
			return fmt.Errorf("message %d of %d from rank %d: %w", tag, n, from, err)
		}
	}
	for i := range sends {
		if _, err := sends[i].Wait(); err != nil {
			return err
		}
	}
	return nil
}

func receive[T codec.Float](s *step, from, tag int) ([]T, error) {
	way, room := s.hash(s.c.Rank(), 1+tag), make([]T, s.length(from, tag)+tag)
	var status skein.Status
	var err error
	switch way % 3 {
	case 0:
		room, status, err = skein.RecvAppend(s.c, room[:0:0], from, tag)
	case 1:
		status, err = skein.Recv(s.c, room, from, tag)
	default:
		var r skein.Request
		if r, err = skein.Irecv(s.c, room, from, tag); err == nil {
			status, err = r.Wait()
		}
	}
	return room[:status.Count], err
}
