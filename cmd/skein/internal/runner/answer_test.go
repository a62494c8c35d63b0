package runner

import (
	"strings"
	"testing"
)

func TestFindAnswer(t *testing.T) {
	find := func(pattern, output string) (float64, error) {
		answers, err := ParseAnswers([]string{pattern}, []string{"1d-6"})
		if err != nil {
			t.Fatal(err)
		}
		return answers[0].find(programOutput([]byte(output)))
	}
	for text, want := range map[string]float64{
		"1.0D-3": 1e-3, "-0.25d+02": -25, "1.5Q0": 1.5, "0.125-100": 0.125e-100, "+.5": 0.5, "7.": 7, "42": 42, "1E5": 1e5,
	} {
		if got, err := find(`^e = (\S+)$`, "e = 9\r\n\xff\x00\ne = "+text+"\r\ndone"); got != want || err != nil {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"NaN", "-Infinity", "*****", "1e999", "1,5", "12-345", "0x1d", "1.0.0", "-", "1e"} {
		if got, err := find(`e = (\S+)`, "e = 9\ne = "+text); err == nil || !strings.Contains(err.Error(), text+`", which is not a number`) {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
	for pattern, want := range map[string]float64{`\d+`: 3, `Energy.*\n +(\S+)`: 2} {
		if got, err := find(pattern, "Energy Pressure\n  2 3\nskein: bound 1e-8\n"); got != want || err != nil {
			t.Errorf("%s gave %v, %v", pattern, got, err)
		}
	}
}
