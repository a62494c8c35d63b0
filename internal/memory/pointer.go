package memory

import "reflect"

// PointerIn is the first part of t that holds a pointer, or nil.
func PointerIn(t reflect.Type) reflect.Type {
	switch k := t.Kind(); {
	case k <= reflect.Complex128:
		return nil
	case k == reflect.Array:
		return PointerIn(t.Elem())
	case k == reflect.Struct:
		for field := range t.Fields() {
			if part := PointerIn(field.Type); part != nil {
				return part
			}
		}
		return nil
	}
	return t
}
