package testenv

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// NISTDigits names NIST's univariate reference data sets, each with the digits
// of its certified deviation that survive rounding the data to float64.
var NISTDigits = map[string]float64{
	"PiDigits": 14.5, "Lew": 14.5, "Mavro": 13.1, "Michelso": 13.8, "NumAcc1": 15, "NumAcc2": 15, "NumAcc3": 9.4, "NumAcc4": 8.2,
}

var certifiedLine = regexp.MustCompile(`(?m)(?:ybar:|  s:|^mean +=|^standardDeviation +=) +(\S+)`)

// NIST gives a data set's values, and its certified mean and sample standard deviation.
func NIST(tb testing.TB, name string) (values []float64, mean, deviation float64) {
	tb.Helper()
	text, err := os.ReadFile(Data(tb, "nist/"+name+".txt"))
	if err != nil {
		tb.Fatal(err)
	}
	var certified []float64
	for line := range strings.Lines(string(text)) {
		list := &values
		if m := certifiedLine.FindStringSubmatch(line); m != nil {
			list, line = &certified, m[1]
		}
		if v, err := strconv.ParseFloat(strings.TrimSpace(line), 64); err == nil {
			*list = append(*list, v)
		}
	}
	if len(certified) != 2 {
		tb.Fatalf("%s has the certified values %v", name, certified)
	}
	return values, certified[0], certified[1]
}
