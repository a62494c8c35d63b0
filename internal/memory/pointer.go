package memory

import (
	"fmt"
	"reflect"
	"strings"
)

// CheckFlat returns an error if t holds pointers, since a copy of its bytes
// would then not be a copy of the value.
func CheckFlat(t reflect.Type) error {
	part, fields := pointerIn(t)
	if part == nil {
		return nil
	}
	where := ""
	if len(fields) > 0 {
		where = "field " + strings.Join(fields, ".") + ", "
	}
	return fmt.Errorf("type %v holds pointers (in %sa %v), which mean nothing to another rank or to a device", t, where, part)
}

// CheckElement is [CheckFlat] for a buffer's type, whose size must not be zero either.
func CheckElement(t reflect.Type) error {
	if err := CheckFlat(t); err != nil || t.Size() > 0 {
		return err
	}
	return fmt.Errorf("type %v has size zero, so its values cannot be counted", t)
}

// pointerIn is the first part of t that holds a pointer, or nil, and the fields that lead to it.
func pointerIn(t reflect.Type) (reflect.Type, []string) {
	switch k := t.Kind(); {
	case k <= reflect.Complex128:
		return nil, nil
	case k == reflect.Array:
		return pointerIn(t.Elem())
	case k == reflect.Struct:
		for field := range t.Fields() {
			if part, fields := pointerIn(field.Type); part != nil {
				return part, append([]string{field.Name}, fields...)
			}
		}
		return nil, nil
	}
	return t, nil
}
