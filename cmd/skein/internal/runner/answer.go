package runner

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
	Text      string // the pattern, as the user wrote it
	Tolerance float64
	Percent   bool // the tolerance is a percentage of the reference

	pattern *regexp.Regexp
}

// ParseAnswers takes one tolerance for all the patterns, or one for each. Without any, no answer may move.
func ParseAnswers(patterns, tolerances []string) ([]Answer, error) {
	switch {
	case len(patterns) == 0 && len(tolerances) > 0:
		return nil, errors.New("--tolerance needs an --answer to apply to")
	case len(tolerances) == 0:
		tolerances = []string{"0"}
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
		answers[i] = Answer{text, tolerance, percent, pattern}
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
		return 0, fmt.Errorf("nothing in its output matches '%s'", a.Text)
	}
	text := matches[len(matches)-1][a.pattern.NumSubexp()]
	x, ok := parseNumber(string(text))
	if !ok {
		return 0, fmt.Errorf("the last match of '%s' gives %.60q, which is not a number", a.Text, text)
	}
	return x, nil
}

// Change is the distance of x from the reference, in the tolerance's unit:
// absolute or percent.
func (a Answer) Change(x, reference float64) float64 {
	if a.Percent && x != reference {
		return 100 * math.Abs((x-reference)/reference)
	}
	return math.Abs(x - reference)
}

// Format writes an amount in the tolerance's unit.
func (a Answer) Format(amount float64) string {
	text := strconv.FormatFloat(amount, 'g', 3, 64)
	if a.Percent {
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
// answers, and normalizes line ends and a byte order mark away.
func programOutput(output []byte) []byte {
	own := make([]byte, 0, len(output)+1)
	for line := range bytes.Lines(bytes.TrimPrefix(output, []byte("\ufeff"))) {
		if !bytes.HasPrefix(line, []byte("skein: ")) {
			own = append(append(own, bytes.TrimRight(line, "\r\n")...), '\n')
		}
	}
	return own
}
