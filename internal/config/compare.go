package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// Value is a setting as it would be written, and where it was set.
type Value struct {
	Name, Text, Source string
}

// Describe is the text and its source, for people.
func (v Value) Describe() string {
	return cmp.Or(v.Text, "none") + fromSource(v.Source)
}

// Shared lists the settings in which all ranks must agree.
func (s *Settings) Shared() []Value {
	variables := skeinVariables
	if s.AdaComp != nil {
		variables = slices.Concat(variables, adaCompVariables)
	}
	var values []Value
	for _, v := range variables {
		if !v.local {
			values = append(values, Value{v.Name, v.get(s), s.sources[v.Name]})
		}
	}
	return values
}

// protocol numbers the way in which ranks talk: the collectives' messages, and how
// calls are cut into them. A release that changes it cannot share a job with others.
const protocol = 3

// terms is what all ranks of a job must have in common.
type terms struct {
	Protocol int
	Settings []Value
}

// Marshal is what rank 0 sends to the others for [Settings.Compare].
func (s *Settings) Marshal() []byte {
	data, _ := json.Marshal(terms{protocol, s.Shared()}) // strings always marshal
	return data
}

// Compare returns an error that names the first setting in which s, the
// settings of the given rank, differ from those that rank 0 marshalled.
func (s *Settings) Compare(rank int, rank0 []byte) error {
	var own, first terms
	// Both take the same round trip, which changes text that is not UTF-8.
	if err := cmp.Or(json.Unmarshal(s.Marshal(), &own), json.Unmarshal(rank0, &first)); err != nil || first.Protocol != protocol {
		return fmt.Errorf("ranks 0 and %d run releases of Skein that cannot share a job; use one release on all ranks", rank)
	}
	ours, theirs := own.Settings, first.Settings
	if len(ours) != len(theirs) {
		with, without := 0, rank
		if s.AdaComp != nil {
			with, without = rank, 0
		}
		return fmt.Errorf("settings differ between ranks: AdaComp's rules (ADACOMP_ variables, libadacomp.so) apply on rank %d but not on rank %d", with, without)
	}
	for i, v := range ours {
		if v.Text != theirs[i].Text {
			return fmt.Errorf("settings differ between ranks: %s is %s on rank 0 but %s on rank %d", v.Name, theirs[i].Describe(), v.Describe(), rank)
		}
	}
	return nil
}
