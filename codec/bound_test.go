package codec

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestParseBoundTakesWhatPeopleType(t *testing.T) {
	for text, want := range map[string]Bound{
		"exact": {}, " Exact\r\n": {}, "abs:0": {}, "pointwise:-0": {},
		"abs:1e-4": Abs(1e-4), "ABS : 1E-4 ": Abs(1e-4), "rel:.001": Rel(1e-3), "rel:+2": Rel(2),
		"pointwise:1d-8": Pointwise(1e-8), "Pointwise:2.5D-3": Pointwise(2.5e-3),
	} {
		got, err := ParseBound(text)
		if err != nil || got != want {
			t.Errorf("ParseBound(%q) = %v, %v, want %v", text, got, err, want)
		}
		if again, err := ParseBound(got.String()); err != nil || again != got {
			t.Errorf("%v parses as %v, %v", got, again, err)
		}
	}
}

func TestParseBoundNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"": "is none of", "1e-4": "is none of", "abs": "is none of", "abs=1": "is none of", "exact:1": "is none of",
		"abs:": "needs a number", "rel:0,001": "needs a number", "rel:1%": "needs a number",
		"abs:-1": "is negative", "abs:nan": "is not finite", "rel:inf": "is not finite", "abs:1e999": "is not finite",
		"pointwise:1": "is not less than 1",
	} {
		if b, err := ParseBound(text); err == nil || b != (Bound{}) || !strings.Contains(err.Error(), strconv.Quote(text)+" "+want) {
			t.Errorf("ParseBound(%q) = %v, %v, want an error with %q", text, b, err, want)
		}
	}
}

func TestValidate(t *testing.T) {
	for b, valid := range map[Bound]bool{{}: true, Rel(5): true, Pointwise(0.99): true, Pointwise(1): false, Abs(math.Inf(1)): false} {
		if err := b.Validate(); (err == nil) != valid {
			t.Errorf("%v: %v", b, err)
		}
	}
}

func TestBoundsAndLevelsAsText(t *testing.T) {
	type settings struct {
		Bound Bound
		Level Level
	}
	want := settings{Rel(1e-4), Dense}
	text, err := json.Marshal(want)
	if err != nil || string(text) != `{"Bound":"rel:0.0001","Level":"dense"}` {
		t.Fatalf("%s, %v", text, err)
	}
	var got settings
	if err := json.Unmarshal(text, &got); err != nil || got != want {
		t.Errorf("%+v, %v", got, err)
	}
	for _, bad := range []string{`{"Bound":"abs"}`, `{"Level":"best"}`} {
		if err := json.Unmarshal([]byte(bad), &got); err == nil || got != want {
			t.Errorf("%s gave %+v, %v", bad, got, err)
		}
	}
}
