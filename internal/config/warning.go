package config

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/skein-hpc/skein/codec"
)

// Warnings are lines, without a prefix, about settings that are legal and probably not meant.
func (s *Settings) Warnings() []string {
	lines := slices.Concat(Misspellings(), s.ReportWarnings(), s.skipped)
	for _, v := range skeinVariables {
		if v.Name != boundVar && !v.ofCall || !s.isSet(v) {
			continue
		}
		if b, err := codec.ParseBound(v.get(s)); err == nil && BoundWarning(b) != "" {
			lines = append(lines, v.Name+fromSource(s.sources[v.Name])+": "+BoundWarning(b))
		}
	}
	return lines
}

// ReportWarnings are those of [Settings.Warnings] that concern the report's path.
func (s *Settings) ReportWarnings() (lines []string) {
	for _, name := range s.unsetInReport {
		lines = append(lines, fmt.Sprintf("%s%s: $%s is not set, so the report's path is %q", reportVar, fromSource(s.sources[reportVar]), name, s.Report))
	}
	return lines
}

// BoundWarning is empty unless b lets every value become any other. Such a bound comes from a lost minus sign, or from
// a percentage.
func BoundWarning(b codec.Bound) string {
	if b.Kind() != codec.KindRel || b.Value() < 1 {
		return ""
	}
	meant := fmt.Sprintf("%.6g, which is %v%%", b.Value()/100, b.Value())
	if b.Value() >= 100 {
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(b.Value(), 'e', -1, 64), "e")
		meant = digits + "e-" + strings.TrimLeft(exponent, "+0")
	}
	return fmt.Sprintf("%v allows errors as large as the data's whole range; did you mean rel:%s?", b, meant)
}

// Misspellings are lines, without a prefix, about variables of the environment whose names are nearly a setting's.
// Other names, such as a module system's SKEIN_HOME, get no warning.
func Misspellings() (lines []string) {
	known := slices.Concat(skeinVariables, adaCompVariables, []Variable{skeinFile, adaCompFile})
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if meant := likelyMeaning(name, known); meant != "" && meant != name && value != "" {
			lines = append(lines, fmt.Sprintf("%s in the environment is not a setting, and is ignored; did you mean %s?", name, meant))
		}
	}
	return lines
}

// likelyMeaning is the nearest variable within one edit of name, or within two if the variable's name is long. It is
// empty if there is none.
func likelyMeaning(name string, known []Variable) (meant string) {
	name = strings.ToUpper(name)
	for edits := range 3 {
		for _, v := range known {
			if (edits < 2 || len(v.Name) > len(boundVar)) && within(edits, name, v.Name) {
				return v.Name
			}
		}
	}
	return ""
}

// within reports whether at most this many edits turn a into b. An edit adds, drops or changes a letter, or swaps two.
func within(edits int, a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || edits == 0 {
		return len(a)+len(b) <= edits
	}
	edits--
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return within(edits, a[1:], b) || within(edits, a, b[1:]) || within(edits, a[1:], b[1:]) || swapped && within(edits, a[2:], b[2:])
}
