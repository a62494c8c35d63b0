package tune

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// An Answer is a number in a program's output, and how far it may move.
type Answer struct {
	text      string
	pattern   *regexp.Regexp
	tolerance float64
	percent   bool // the tolerance is a percentage of the reference
}

// ParseAnswers takes one tolerance for all the patterns, or one for each.
func ParseAnswers(patterns, tolerances []string) ([]Answer, error) {
	switch {
	case len(patterns) == 0 && len(tolerances) > 0:
		return nil, errors.New("--tolerance needs an --answer to apply to")
	case len(patterns) > 0 && len(tolerances) == 0:
		return nil, errors.New("--answer needs a --tolerance, such as 1e-6 or 0.01%")
	case len(tolerances) > 1 && len(tolerances) != len(patterns):
		return nil, fmt.Errorf("there are %d of --tolerance for %d of --answer; give one for all, or one for each", len(tolerances), len(patterns))
	}
	answers := make([]Answer, len(patterns))
	for i, text := range patterns {
		pattern, err := compile(text)
		if err != nil {
			return nil, fmt.Errorf("--answer '%s': %w", text, err)
		}
		written := tolerances[i%len(tolerances)]
		digits, percent := strings.CutSuffix(strings.TrimSpace(written), "%")
		tolerance, ok := parseNumber(digits)
		if !ok || tolerance < 0 {
			return nil, fmt.Errorf("--tolerance %q is not a number from 0 up, such as 1e-6 or 0.01%%", written)
		}
		answers[i] = Answer{text, pattern, tolerance, percent}
	}
	return answers, nil
}

func compile(text string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(text)
	switch {
	case err != nil:
		return nil, err
	case text == "":
		return nil, errors.New("the pattern is empty")
	case pattern.NumSubexp() > 1:
		return nil, errors.New("only the number may be in a group; write the others as (?:...)")
	}
	return regexp.Compile("(?m)" + text)
}

// find reads the pattern's last match: its group, or all of it if it has none.
func (a Answer) find(output []byte) (float64, error) {
	matches := a.pattern.FindAllSubmatch(output, -1)
	if matches == nil {
		return 0, fmt.Errorf("nothing in its output matches '%s'", a.text)
	}
	text := matches[len(matches)-1][a.pattern.NumSubexp()]
	x, ok := parseNumber(string(text))
	if !ok {
		return 0, fmt.Errorf("the last match of '%s' gives %.60q, which is not a number", a.text, text)
	}
	return x, nil
}

// change is the distance of x from the reference, in the tolerance's unit:
// absolute or percent.
func (a Answer) change(x, reference float64) float64 {
	if a.percent && x != reference {
		return 100 * math.Abs((x-reference)/reference)
	}
	return math.Abs(x - reference)
}

// format writes an amount in the tolerance's unit.
func (a Answer) format(amount float64) string {
	text := strconv.FormatFloat(amount, 'g', 3, 64)
	if a.percent {
		return text + "%"
	}
	return text
}

// number matches a decimal number. Fortran may write D or Q for E, and no
// letter at all before an exponent of three digits.
var number = regexp.MustCompile(`^(?i)([+-]?(?:\d+\.?\d*|\.\d+))(?:[edq]([+-]?\d+))?$|^([+-]?\d*\.\d+)([+-]\d{3})$`)

// parseNumber reads a finite decimal number, as C or Fortran prints it.
func parseNumber(text string) (float64, bool) {
	m := number.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return 0, false
	}
	x, err := strconv.ParseFloat(m[1]+m[3]+"e"+cmp.Or(m[2], m[4], "0"), 64)
	return x, err == nil
}

// programOutput drops the lines that Skein printed, whose numbers are not
// answers, and normalizes line ends.
func programOutput(output []byte) []byte {
	own := make([]byte, 0, len(output)+1)
	for line := range bytes.Lines(output) {
		if !bytes.HasPrefix(line, []byte("skein: ")) {
			own = append(append(own, bytes.TrimRight(line, "\r\n")...), '\n')
		}
	}
	return own
}
