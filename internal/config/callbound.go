package config

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/codec"
)

const callBoundPrefix = boundVar + "_"

// callBoundVariables is SKEIN_BOUND_<CALL>, by call.
var callBoundVariables = func() []Variable {
	var variables []Variable
	for c := range NumCalls {
		v := Variable{Name: callBoundPrefix + strings.ToUpper(c.String()), ofCall: true, optional: true}
		variables = append(variables, bind(v, func(s *Settings) *codec.Bound { return &s.callBounds[c] }, parseBound))
	}
	return variables
}()

// BoundFor is the bound that the drop-in applies to a call.
func (s *Settings) BoundFor(c Call) codec.Bound {
	switch {
	case s.ownBound.Has(c):
		return s.callBounds[c]
	case s.Lossy.Has(c):
		return s.Bound
	}
	return codec.Bound{}
}

// UnreachedBounds names the variables that set a lossy bound, but for none of the calls in reached. It names none in a
// mode that does not compress, or under AdaComp's rules.
func (s *Settings) UnreachedBounds(reached CallSet) (names []string) {
	if !s.Mode.Compresses() || s.AdaComp != nil {
		return nil
	}
	if s.Bound.Kind() != codec.KindExact && reached&s.Lossy&^s.ownBound == 0 {
		names = append(names, boundVar)
	}
	for c := range NumCalls {
		if s.ownBound.Has(c) && s.callBounds[c].Kind() != codec.KindExact && !reached.Has(c) {
			names = append(names, callBoundVariables[c].Name)
		}
	}
	return names
}

// TunedHeading starts a settings file that "skein tune" wrote.
const TunedHeading = "# By skein tune"

// IsTuned reports whether a variable was set by a file that "skein tune" wrote. Such a bound has been seen to reach
// its calls, so a job in which it does not, as on a quick link, is no sign of a mistake.
func (s *Settings) IsTuned(name string) bool { return slices.Contains(s.tuned, s.sources[name]) }

// findCallBounds notes which calls have a bound of their own, so that BoundFor needs no map.
func (s *Settings) findCallBounds() {
	for c := range NumCalls {
		if s.isSet(callBoundVariables[c]) {
			s.ownBound |= 1 << c
		}
	}
}

// checkCallBoundNames refuses a misspelt SKEIN_BOUND_<CALL> in the environment:
// ignoring one that says "exact" would leave its call lossy.
func checkCallBoundNames(getenv Getenv) error {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		known := slices.ContainsFunc(callBoundVariables, func(v Variable) bool { return v.Name == name })
		if strings.HasPrefix(name, callBoundPrefix) && !known && getenv.value(name) != "" {
			return fmt.Errorf("%s (from the environment): %w", name, noSuchCall(name))
		}
	}
	return nil
}

// noSuchCall is the error for an unknown key that starts with callBoundPrefix.
func noSuchCall(key string) error {
	return fmt.Errorf("%q is not one of %s", key[len(callBoundPrefix):], strings.ToUpper(strings.Join(callNames[:], ", ")))
}
