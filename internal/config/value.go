package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxCount is the largest count up to which a float64 holds every integer.
const maxCount = min(1<<53, math.MaxInt)

var byteUnits = map[string]float64{
	"": 1, "b": 1, "bytes": 1,
	"k": 1 << 10, "kib": 1 << 10, "kb": 1e3,
	"m": 1 << 20, "mib": 1 << 20, "mb": 1e6,
	"g": 1 << 30, "gib": 1 << 30, "gb": 1e9,
}

// ParseBytes reads a size such as "65536", "1e6", "64KiB" or "1.5 MB", in any
// letter case. K, M and G alone are powers of 1024, as in Slurm.
func ParseBytes(text string) (int, error) {
	trimmed := strings.TrimSpace(text)
	digits := strings.TrimRightFunc(trimmed, unicode.IsLetter)
	unit, known := byteUnits[strings.ToLower(trimmed[len(digits):])]
	x, err := parseNumber(digits)
	size := x * unit
	switch {
	case err != nil || !known:
		return 0, fmt.Errorf("%q is not a size such as 65536, 1e6 or 64KiB", text)
	case size < 0 || size > maxCount:
		return 0, fmt.Errorf("%q is outside 0 to %d bytes", text, maxCount)
	case unit == 1 && size != math.Trunc(size):
		return 0, fmt.Errorf("%q is not a whole number of bytes", text)
	}
	return int(math.Round(size)), nil
}

// parseNumber reads a finite number, whose exponent may be Fortran's.
func parseNumber(text string) (float64, error) {
	x, err := strconv.ParseFloat(strings.Replace(strings.ToLower(strings.TrimSpace(text)), "d", "e", 1), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, fmt.Errorf("%q is not a number such as 2048 or 1e-4", text)
	}
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, fmt.Errorf("%q is not finite", text)
	}
	return x, nil
}

// between makes a parser of whole numbers from low to high.
func between(low, high int) func(string) (int, error) {
	return func(text string) (int, error) {
		x, err := parseNumber(text)
		switch {
		case err != nil || x != math.Trunc(x):
			return 0, fmt.Errorf("%q is not a whole number", text)
		case x < float64(low) || x > float64(high):
			return 0, fmt.Errorf("%q is outside %d to %d", text, low, high)
		}
		return int(x), nil
	}
}

// oneOf makes a parser that gives a word's index in names.
func oneOf[T ~uint8](names []string) func(string) (T, error) {
	return func(text string) (T, error) {
		i := slices.Index(names, strings.ToLower(text))
		if i < 0 {
			return 0, fmt.Errorf("%q is not one of %s", text, strings.Join(names, ", "))
		}
		return T(i), nil
	}
}

// parseSwitch takes any number but zero as on.
func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	x, err := parseNumber(text)
	if err != nil {
		return false, fmt.Errorf("%q is not one of 0, 1, off, on, no, yes, false, true", text)
	}
	return x != 0, nil
}
