package main

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
)

func benchHalo(t *testing.T, args ...string) (string, error) {
	t.Setenv("SKEIN_RANKS", "2")
	t.Setenv("SKEIN_HISTORY", "64MiB") // The command must turn history off.
	var out bytes.Buffer
	cmd := newRootCommand()
	cmd.SetArgs(append([]string{"bench", "halo", "--rounds", "3", "--size", "32,32,32"}, args...))
	cmd.SetOut(&out)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestBenchHaloCountsEachMethod(t *testing.T) {
	t.Setenv("SKEIN_MODE", "off")
	out, err := benchHalo(t)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{`auto:\w+ `, `runs `, `views +\S+ +18 `, `shift +\S+ +2 +131072 +0 `, `onesided `, `pack +\S+ +18 +294912 +0 `} {
		if !regexp.MustCompile(`(?m)^` + row).MatchString(out) {
			t.Errorf("no row matches %q in:\n%s", row, out)
		}
	}
}

func TestBenchHaloWithinABound(t *testing.T) {
	t.Setenv("SKEIN_MODE", "always")
	out, err := benchHalo(t, "--method", "shift", "--bound", "rel:1e-3", "--star")
	if fewerBytesAndAnError := regexp.MustCompile(`(?m)^shift +\S+ +\d+ +\d{4,5} +0\.0\d+ `); err != nil || !fewerBytesAndAnError.MatchString(out) {
		t.Errorf("%v:\n%s", err, out)
	}
}

func TestBenchHaloNamesBadValues(t *testing.T) {
	for want, args := range map[string][]string{
		"--rounds is 0":     {"--rounds", "0"},
		"--depth is 33":     {"--depth", "33"},
		"--size has 6 axes": {"--size", "8,8,8"}, // a second --size adds to the first
		`"fast"`:            {"--method", "fast"},
		"--method needs":    {"--method", ""},
		"absent.f32":        {"--data", "absent.f32"},
		"--shape describes": {"--shape", "2,2"},
		"multiply to":       {"--data", "../../internal/data/sample/navy_uwind.f32", "--shape", "2,2"},
	} {
		if _, err := benchHalo(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", args, err)
		}
	}
}
