package report

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/config"
)

// observed is a job on one host whose ranks would send a gigabyte in all. The codec would save half of that in 8 s,
// and most of it under a bound.
func observed(link config.Link) *Document {
	j, totals := tenSeconds(), Totals{}
	j.Hosts, j.Link, j.Settings.Mode, j.Settings.Link = 1, 0, config.Observe, link
	totals.Calls[config.Send].Traffic = Unchanged(gigabyte, 1)
	totals.Savings[0].Recalled, totals.Savings[len(ForecastBounds)-1].Recalled = Saving{gigabyte / 2, 8}, Saving{0.9 * gigabyte, 8}
	return New(j, &totals)
}

func TestABoundIsAdvisedOnlyWhereItMaySaveTime(t *testing.T) {
	for link, want := range map[config.Link]bool{0: true, 100e6: true, 400e9: false} {
		if table := observed(link).Table(); strings.Contains(table, "skein tune") != want {
			t.Errorf("at %v:\n%s", link, table)
		}
	}
}

func TestOneHostIsNotDrawnAsNoGain(t *testing.T) {
	j := tenSeconds()
	j.Hosts, j.Settings.Mode = 1, config.Off
	drawing := string(SVG([]*Document{observed(100e6), New(j, &Totals{})}))
	for text, want := range map[string]bool{"MiB with it": true, "50% less": true, "shared one host": true, "in mode off": true, ">0 B": false, "0.00 s": false} {
		if strings.Contains(drawing, text) != want {
			t.Errorf("whether it says %q should be %v:\n%s", text, want, drawing)
		}
	}
}

func TestHeadlineOfNoGainAndOfAHugeOne(t *testing.T) {
	for sent, want := range map[int64]string{1000: "could not send less between hosts.", 996: "could not send less", 990: "about 1% less", 2: "about 99% less"} {
		f := Forecast{PlainBytes: 1000, Link: 1e9, Outlooks: []Outlook{{SentBytes: sent}}}
		if got := f.headline(); !strings.Contains(got, want) {
			t.Errorf("for %d bytes of 1000, %q lacks %q", sent, got, want)
		}
	}
}
