package tune

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
)

// A rung is one of the pointwise bounds 1e-12, 3e-12, 1e-11 and so on, given as
// twice its decimal exponent: -24, -23, -22. Only pointwise bounds are tried,
// since only they need no knowledge of a call's values.
type rung int

const (
	exact   rung = 0
	tenfold rung = 2

	// unrounded is finer than the last place of any float, so it changes no value.
	unrounded = -30 * tenfold

	tightestTrial = -12 * tenfold
	loosestTrial  = -2 * tenfold
)

func (r rung) bound() codec.Bound {
	if r == exact {
		return codec.Bound{}
	}
	// Parsing text gives exactly the float that prints with one digit.
	e, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", 1+2*(r&1), r>>1), 64)
	return codec.Pointwise(e)
}

// bounds holds a rung for each kind of call. The zero value is exact.
type bounds [config.NumCalls]rung

func (b bounds) with(calls []config.Call, r rung) bounds {
	for _, c := range calls {
		b[c] = r
	}
	return b
}

// only makes all other calls exact.
func (b bounds) only(calls []config.Call) (kept bounds) {
	for _, c := range calls {
		kept[c] = b[c]
	}
	return kept
}

// lossy lists the calls that are not exact.
func (b bounds) lossy() (calls []config.Call) {
	for c := range config.NumCalls {
		if b[c] != exact {
			calls = append(calls, c)
		}
	}
	return calls
}

func (b bounds) tightened(by rung) bounds {
	for _, c := range b.lossy() {
		b[c] -= by
	}
	return b
}

// within reports whether no call has a looser bound in b than in other.
func (b bounds) within(other bounds) bool {
	return !slices.ContainsFunc(b.lossy(), func(c config.Call) bool { return other[c] == exact || b[c] > other[c] })
}

// String names each bound once, with its calls.
func (b bounds) String() string {
	var order []rung
	calls := map[rung][]config.Call{}
	for _, c := range b.lossy() {
		if !slices.Contains(order, b[c]) {
			order = append(order, b[c])
		}
		calls[b[c]] = append(calls[b[c]], c)
	}
	if order == nil {
		return exact.bound().String()
	}
	var clauses []string
	for _, r := range order {
		clauses = append(clauses, fmt.Sprintf("%v on %s", r.bound(), callNames(calls[r])))
	}
	return strings.Join(clauses, "; ")
}

func callNames(calls []config.Call) string {
	var names []string
	for _, c := range calls {
		names = append(names, c.String())
	}
	return strings.Join(names, ",")
}
