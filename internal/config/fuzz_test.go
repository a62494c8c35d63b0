package config

import (
	"os"
	"path/filepath"
	"testing"
)

// FuzzSettingsFile gives the reader any file. Settings that it accepts must read back the same from the
// text in which ranks compare them, and in which skein tune writes them.
func FuzzSettingsFile(f *testing.F) {
	for _, name := range []string{"skein.conf", "adacomp.conf"} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	for _, text := range []string{
		"SKEIN_REPORT=${OUT:-~/a}/\"$X\"'#'\\#.json # c\n", "\xff\xfeS\x00=\x00", "SKEIN_BOUND_SEND: rel:1d-4\rskein_threads=auto",
		"SKEIN_SUM_ORDER=Any\nSKEIN_HISTORY=1.5 MB\nSKEIN_LOSSY_CALLS=all;MPI_Igatherv", "SKEIN_MODE=$(id)", "SKEIN_LEVEL='fast",
	} {
		f.Add([]byte(text))
	}
	path := filepath.Join(f.TempDir(), "fuzz.conf")
	f.Fuzz(func(t *testing.T, text []byte) {
		writeFile(t, path, string(text))
		_, _ = LoadDropIn(environment("ADACOMP_CONFIG="+path), false)
		s, err := LoadDropIn(environment("SKEIN_CONFIG="+path), false)
		if err != nil {
			return
		}
		_, _ = s.Warnings(), s.Notice()
		if err := s.Compare(1, s.Marshal()); err != nil {
			t.Error(err)
		}
		for _, v := range s.Shared() {
			if v.Name == reportVar { // A path may hold quotes and spaces that the environment would drop.
				continue
			}
			again, err := Load(environment(v.Name + "=" + v.Text))
			if got := named(again.Shared(), v.Name).Text; err != nil || got != v.Text {
				t.Errorf("%s=%s reads back as %s: %v", v.Name, v.Text, got, err)
			}
		}
	})
}

// FuzzSettingsOfRankZero gives a rank any bytes in the place of rank 0's settings.
func FuzzSettingsOfRankZero(f *testing.F) {
	s, other := Default(), Default()
	other.Mode = Off
	for _, seed := range [][]byte{s.Marshal(), other.Marshal(), nil, []byte(`{"Protocol":6,"Settings":[{"Name":"ADACOMP_MODE"}]}`)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rank0 []byte) {
		if s.Compare(1, rank0) == nil && other.Compare(1, rank0) == nil {
			t.Errorf("%q agrees with two different modes", rank0)
		}
	})
}
