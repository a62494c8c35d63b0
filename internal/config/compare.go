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

// Shared lists the settings in which all ranks must agree. An optional setting is listed only if it is set.
func (s *Settings) Shared() []Value {
	variables := skeinVariables
	if s.AdaComp != nil {
		variables = slices.Concat(variables, adaCompVariables)
	}
	var values []Value
	for _, v := range variables {
		if !v.local && (!v.optional || s.isSet(v)) {
			values = append(values, s.value(v))
		}
	}
	return values
}

// All lists every setting, whether it is set or not. The bounds of single calls that are not set have one entry
// between them.
func (s *Settings) All(getenv Getenv) []Value {
	values := []Value{{Name: skeinFile.Name}}
	if path := getenv.value(skeinFile.Name); path != "" {
		values[0].Text, values[0].Source = path, getenv.source(skeinFile)
	}
	for _, v := range skeinVariables {
		switch {
		case v.bare && !s.isSet(v):
			values = append(values, Value{Name: v.Name})
		case !v.ofCall || s.isSet(v):
			values = append(values, s.value(v))
		}
	}
	values = append(values, Value{Name: callBoundPrefix + "<CALL>"})
	if s.AdaComp != nil {
		for _, v := range adaCompVariables {
			values = append(values, s.value(v))
		}
	}
	return values
}

func (s *Settings) value(v Variable) Value { return Value{v.Name, v.get(s), s.sources[v.Name]} }

// protocol is the version of what ranks send one another: the collectives' messages, and how calls are routed and cut
// into them. Releases that differ in it cannot share a job.
const protocol = 6

// Disagreement starts the error for ranks whose settings are not the same.
const Disagreement = "settings differ between ranks"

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
	// This rank's settings go through JSON too, since that changes text which is not UTF-8.
	if err := cmp.Or(json.Unmarshal(s.Marshal(), &own), json.Unmarshal(rank0, &first)); err != nil || first.Protocol != protocol {
		return fmt.Errorf("ranks 0 and %d run releases of Skein that cannot share a job; use one release on all ranks", rank)
	}
	ours, theirs := own.Settings, first.Settings
	if err := s.compareAdaComp(rank, theirs); err != nil {
		return err
	}
	for _, v := range slices.Concat(ours, theirs) {
		if there, here := named(theirs, v.Name), named(ours, v.Name); there.Text != here.Text {
			return fmt.Errorf(Disagreement+": %s is %s on rank 0 but %s on rank %d", v.Name, there.Describe(), here.Describe(), rank)
		}
	}
	return nil
}

// named finds a value by its name. If there is none, it gives one that has no name and says "not set".
func named(values []Value, name string) Value {
	if i := slices.IndexFunc(values, func(v Value) bool { return v.Name == name }); i >= 0 {
		return values[i]
	}
	return Value{Text: "not set"}
}
