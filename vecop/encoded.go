package vecop

import (
	"encoding"
	"errors"
	"fmt"
	"math"

	"github.com/skein-hpc/skein/internal/memory"
)

// In a message, the slot of an object with pointers holds the length of its encoding, and then the encoding. If the
// length exceeds the slot, the collective is repeated with that much room.
const (
	firstRoom     = 32             // words
	combineFailed = math.MaxUint64 // in place of a length: combining failed on some rank
)

// coder encodes and decodes an object that holds pointers, so that it can be sent.
type coder[T Scalar] interface {
	// Room is the size of slot to try first, in words. It is the same on all ranks.
	Room(j *job[T]) int
	// Encode puts the encoding of the job's object in the job's image.
	Encode(j *job[T]) error
	// Decode replaces the job's object with the one in slot.
	Decode(j *job[T], slot []uint64) error
}

// wordsNeeded is the size that slot must have to hold the encoding whose length it gives.
func wordsNeeded(slot []uint64) int {
	if slot[0] == combineFailed {
		return 1
	}
	return 1 + wordsFor[byte](int(slot[0]))
}

// fill puts as much of encoded in slot as fits.
func fill(slot []uint64, encoded []byte) {
	slot[0] = uint64(len(encoded))
	copy(memory.Bytes(slot[1:]), encoded)
}

func checkMarshaling[R any](r *R) error {
	_, appends := any(r).(encoding.BinaryAppender)
	_, marshals := any(r).(encoding.BinaryMarshaler)
	if _, unmarshals := any(r).(encoding.BinaryUnmarshaler); unmarshals && (appends || marshals) {
		return nil
	}
	return fmt.Errorf("the object holds pointers, so %T needs the methods MarshalBinary and UnmarshalBinary", r)
}

// marshal leaves the encoding of r in s.encoded.
func (s *scratch[R]) marshal(r *R) (err error) {
	if a, ok := any(r).(encoding.BinaryAppender); ok {
		s.encoded, err = a.AppendBinary(s.encoded[:0])
	} else {
		s.encoded, err = any(r).(encoding.BinaryMarshaler).MarshalBinary()
	}
	if err != nil {
		return fmt.Errorf("encoding the object: %w", err)
	}
	return nil
}

func (op userOperator[T, R]) unmarshal(r *R, slot []uint64) error {
	op.reset(r)
	if err := any(r).(encoding.BinaryUnmarshaler).UnmarshalBinary(memory.Bytes(slot[1:])[:slot[0]]); err != nil {
		return fmt.Errorf("decoding the object: %w", err)
	}
	return nil
}

func (op userOperator[T, R]) Room(j *job[T]) int {
	identity := &scratchOf[R](j).left
	if state, ok := any(identity).(*State); ok {
		op.reset(identity)
		return 1 + wordsFor[byte](state.encodedLen())
	}
	return firstRoom
}

func (op userOperator[T, R]) Encode(j *job[T]) error {
	s := scratchOf[R](j)
	if err := s.marshal(&s.local); err != nil {
		return err
	}
	j.clearImage(wordBytes + len(s.encoded))
	fill(j.words, s.encoded)
	// An encoding that cannot be read back must fail now, while all ranks can still be told.
	return op.unmarshal(&s.left, j.words)
}

func (op userOperator[T, R]) Decode(j *job[T], slot []uint64) error {
	s := scratchOf[R](j)
	if slot[0] == combineFailed {
		return errors.Join(errors.New("the ranks' objects could not be combined"), s.fault)
	}
	return op.unmarshal(&s.local, slot)
}

func (op userOperator[T, R]) combineEncoded(s *scratch[R], acc, x []uint64) {
	if acc[0] == combineFailed || x[0] == combineFailed || max(wordsNeeded(acc), wordsNeeded(x)) > len(acc) {
		acc[0] = max(acc[0], x[0])
		return
	}
	err := errors.Join(op.unmarshal(&s.left, acc), op.unmarshal(&s.right, x))
	if err == nil {
		op.Combine(&s.left, &s.right)
		err = s.marshal(&s.left)
	}
	if err != nil {
		acc[0], s.fault = combineFailed, err
		return
	}
	fill(acc, s.encoded)
}
