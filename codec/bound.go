package codec

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Kind says what a [Bound] measures the error against.
type Kind int

// The kinds of bound.
const (
	KindExact     Kind = iota // no error: the same bits
	KindAbs                   // see [Abs]
	KindRel                   // see [Rel]
	KindPointwise             // see [Pointwise]
)

var kindNames = [...]string{"exact", "abs", "rel", "pointwise"}

// String is the kind's name in [ParseBound]'s syntax.
func (k Kind) String() string {
	if k < 0 || int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", int(k))
	}
	return kindNames[k]
}

// Bound is the largest error that any value may suffer. The zero value is
// exact, and so is a bound of zero of any kind. Bounds can be compared with ==.
//
// Under every bound, zeros, subnormals, infinities and NaNs keep their bits,
// and no value changes its sign.
type Bound struct {
	kind  Kind
	value float64
}

// Abs keeps every value within e.
func Abs(e float64) Bound { return newBound(KindAbs, e) }

// Rel keeps every value within e times the range of the data. The range leaves
// out the lowest and the highest distinct value, so that one marker for missing
// data, such as -1e34, does not erase the rest. A range of zero means exact.
func Rel(e float64) Bound { return newBound(KindRel, e) }

// Pointwise keeps every value x within e times |x|. e must be less than 1.
func Pointwise(e float64) Bound { return newBound(KindPointwise, e) }

func newBound(k Kind, e float64) Bound {
	if e == 0 {
		return Bound{}
	}
	return Bound{k, e}
}

// Kind is the kind of the bound.
func (b Bound) Kind() Kind { return b.kind }

// Value is the number that the bound was made from, and zero if it is exact.
func (b Bound) Value() float64 { return b.value }

// String is the bound in [ParseBound]'s syntax.
func (b Bound) String() string {
	if b.kind == KindExact {
		return b.kind.String()
	}
	return b.kind.String() + ":" + strconv.FormatFloat(b.value, 'g', -1, 64)
}

// Validate returns an error that names the bound if it is negative or not
// finite, or pointwise and 1 or more.
func (b Bound) Validate() error {
	if err := b.problem(); err != nil {
		return fmt.Errorf("codec: bound %v %w", b, err)
	}
	return nil
}

// problem completes the sentence "the bound ...".
func (b Bound) problem() error {
	switch {
	case math.IsNaN(b.value) || math.IsInf(b.value, 0):
		return errors.New("is not finite")
	case b.value < 0:
		return errors.New("is negative")
	case b.kind == KindPointwise && b.value >= 1:
		return errors.New("is not less than 1, as a pointwise bound must be")
	}
	return nil
}

// ParseBound reads "exact", "abs:1e-4", "rel:1e-4" or "pointwise:1e-8". Letter
// case and spaces around the parts do not matter, and the exponent may be
// written as in Fortran, 1d-8.
func ParseBound(s string) (Bound, error) {
	b, err := parseBound(strings.ToLower(s))
	if err != nil {
		return Bound{}, fmt.Errorf("codec: ParseBound: bound %q %w", s, err)
	}
	return b, nil
}

func parseBound(s string) (Bound, error) {
	name, number, found := strings.Cut(s, ":")
	name = strings.TrimSpace(name)
	if !found && name == KindExact.String() {
		return Bound{}, nil
	}
	for k := KindAbs; found && k <= KindPointwise; k++ {
		if name != k.String() {
			continue
		}
		e, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), "d", "e", 1), 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return Bound{}, fmt.Errorf("needs a number after the colon, as in %v:1e-4", k)
		}
		b := newBound(k, e)
		return b, b.problem()
	}
	return Bound{}, errors.New("is none of exact, abs:E, rel:E and pointwise:E, with E a number such as 1e-4")
}

// MarshalText implements [encoding.TextMarshaler].
func (b Bound) MarshalText() ([]byte, error) { return []byte(b.String()), b.Validate() }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseBound].
func (b *Bound) UnmarshalText(text []byte) error {
	parsed, err := ParseBound(string(text))
	if err == nil {
		*b = parsed
	}
	return err
}
