package halo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein"
)

// NewFieldsPlan is NewPlan for several arrays of one layout, or for some of an array's fields. They all travel in one
// message to each neighbor, by the method Pack. fields[i] lists the fields of arrays[i] to exchange. A nil list stands
// for all of that array's fields, and nil in place of the lists for all of every array's.
//
// Closing any of the arrays closes the plan.
func NewFieldsPlan[T skein.Number](arrays []*Array[T], fields [][]int, cfg PlanConfig, opts ...skein.CallOption) (*Plan, error) {
	const call = "NewFieldsPlan"
	if len(arrays) == 0 || slices.Contains(arrays, nil) {
		return nil, callError(call, errors.New("there are no arrays, or one is nil"))
	}
	chosen, err := chooseFields(arrays, fields)
	var storages []storage[T]
	var watched []*hazards
	var id fingerprint
	for i, list := range chosen {
		id = id.ints(list...)
		for _, field := range list {
			storages = append(storages, arrays[i].storage(field))
			if arrays[i].hazards != nil {
				watched = append(watched, &arrays[i].hazards[field])
			}
		}
	}
	p, err := newPackingPlan(arrays[0].layout, storages, id, err, cfg, opts)
	if err != nil {
		return nil, callError(call, err)
	}
	p.hazards = watched
	for _, a := range arrays {
		a.adopt(p)
	}
	return p, nil
}

// chooseFields checks the arguments of NewFieldsPlan, and spells out each array's fields.
func chooseFields[T skein.Number](arrays []*Array[T], fields [][]int) ([][]int, error) {
	if fields != nil && len(fields) != len(arrays) {
		return nil, fmt.Errorf("there are %d lists of fields for %d arrays", len(fields), len(arrays))
	}
	chosen := make([][]int, len(arrays))
	for i, a := range arrays {
		if a.layout != arrays[0].layout {
			return nil, fmt.Errorf("array %d has another Layout than array 0", i)
		}
		if first := slices.Index(arrays, a); first < i {
			return nil, fmt.Errorf("arrays %d and %d are the same", first, i)
		}
		if fields != nil && fields[i] != nil {
			chosen[i] = fields[i]
		} else {
			for field := range a.fields {
				chosen[i] = append(chosen[i], field)
			}
		}
		if err := a.checkFields(chosen[i]); err != nil {
			return nil, fmt.Errorf("array %d: %w", i, err)
		}
	}
	return chosen, nil
}

// checkFields fails unless the array has each of the fields, and none is listed twice.
func (a *Array[T]) checkFields(fields []int) error {
	for i, field := range fields {
		if err := a.checkField(field); err != nil {
			return err
		}
		if slices.Contains(fields[:i], field) {
			return fmt.Errorf("field %d is listed twice", field)
		}
	}
	return nil
}

// NewPlainPlan is NewPlan for fields that the caller keeps in plain arrays. Each
// holds the cells of [Layout.Stored], axis 0 varying fastest. The method is Pack.
func NewPlainPlan[T skein.Number](l *Layout, fields [][]T, cfg PlanConfig, opts ...skein.CallOption) (*Plan, error) {
	var storages []storage[T]
	var err error
	for i, data := range fields {
		if cells := l.Count(l.stored); len(data) != cells && err == nil {
			err = fmt.Errorf("field %d has %d elements, and this rank's cells and ghosts, %s, are %d", i, len(data), l.describe(l.stored), cells)
		}
		storages = append(storages, plainStorage(data, l.stored))
	}
	if cfg.Method != Auto && cfg.Method != Pack {
		err = fmt.Errorf("the method %v needs bricks: plain arrays take auto or pack", cfg.Method)
	}
	p, err := newPackingPlan(l, storages, 0, err, cfg, opts)
	return p, callError("NewPlainPlan", err)
}

// newPackingPlan plans to exchange the fields by Pack, unless some rank has a refusal. The ranks must have the same
// id, which stands for the choice of fields.
func newPackingPlan[T skein.Number](l *Layout, fields []storage[T], id fingerprint, refusal error, cfg PlanConfig, opts []skein.CallOption) (*Plan, error) {
	switch {
	case refusal != nil:
	case len(fields) == 0:
		refusal = errors.New("there are no fields")
	case cfg.Method != Auto && cfg.Method != Pack:
		refusal = fmt.Errorf("the method %v sends all the fields of one array: a choice of fields takes auto or pack", cfg.Method)
	}
	if err := agree(l.comm, cmp.Or(refusal, checkBound[T](opts)), "the element type or the list of fields", withCells[T](id, len(fields))); err != nil {
		return nil, err
	}
	cfg.Method = Pack
	return newPlan(l, 0, cfg, opts, nil, func(s *setup, _ Method) (exchanger, error) { return packGhosts(s, fields) }, nil)
}
