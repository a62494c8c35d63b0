package memory

import (
	"fmt"
	"reflect"
)

// CheckFlat fails if t holds pointers, so that its bytes are not the whole of a value.
func CheckFlat(t reflect.Type) error {
	if part := pointerIn(t); part != nil {
		return fmt.Errorf("type %v holds pointers (in a %v), which mean nothing to another rank or to a device", t, part)
	}
	return nil
}

// CheckElement is [CheckFlat] for a buffer's type, whose size must not be zero either.
func CheckElement(t reflect.Type) error {
	if err := CheckFlat(t); err != nil || t.Size() > 0 {
		return err
	}
	return fmt.Errorf("type %v has size zero, so its values cannot be counted", t)
}

// pointerIn is the first part of t that holds a pointer, or nil.
func pointerIn(t reflect.Type) reflect.Type {
	switch k := t.Kind(); {
	case k <= reflect.Complex128:
		return nil
	case k == reflect.Array:
		return pointerIn(t.Elem())
	case k == reflect.Struct:
		for field := range t.Fields() {
			if part := pointerIn(field.Type); part != nil {
				return part
			}
		}
		return nil
	}
	return t
}
