package main

import (
	"os"
	"strings"
	"testing"
)

func TestReportCommand(t *testing.T) {
	saved, err := os.ReadFile("../../internal/report/testdata/released/report-1-network.json")
	if err != nil {
		t.Fatal(err)
	}
	inDirectoryWith(t, map[string]string{"a.json": string(saved), "b.json": string(saved), "cut.json": string(saved[:100])})
	wantOutput(t, "report --svg sum.svg a.json b.json", "54.0 MiB without Skein")
	wantOutput(t, "report --html sum.html a.json", "27.0 MiB without Skein")
	if err := os.Symlink("a.json", "latest.json"); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, "report a.json b.json ./a.json latest.json", "summed over 2 runs")
	for line, want := range map[string]string{
		"report":                               "name the files",
		"report --svg sum.svg a.json cut.json": "cut.json is not a report",
		"report cut.json absent.json":          "absent.json: no such file",
		"report --html - a.json":               "--html needs a file",
		"report --html --svg=x a.json":         "--html needs a value",
		"report --html -- a.json":              "--html needs a value",
		"report .":                             "is a directory",
		"report --svg a.json b.json":           "would overwrite the report a.json",
		"report --html a.json":                 "would overwrite the report a.json",
		"report --html cut.json a.json":        "would overwrite the report cut.json",
		"report --html= a.json":                "the flag --html is empty",
		"report --html x --svg ./x a.json":     "both name",
		"report --html sum.html cut.json":      "cut.json is not a report",
		"report --svg absent/sum.svg a.json":   "absent/sum.svg: no such file",
	} {
		if out, err := runLine(t.Context(), line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %q, %v, want %q", line, out, err, want)
		}
	}
	if page, err := os.ReadFile("sum.html"); err != nil || !strings.Contains(string(page), "27.0 MiB without Skein") {
		t.Errorf("the page is %q, %v", page, err)
	}
	if drawn, err := os.ReadFile("sum.svg"); err != nil || !strings.Contains(string(drawn), "54.0 MiB without Skein") {
		t.Errorf("the drawing is %q, %v", drawn, err)
	}
}
