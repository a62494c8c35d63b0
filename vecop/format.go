package vecop

import "fmt"

func format[T Scalar](f fmt.State, verb rune, value T) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), value)
}

// Format prints the norm's Value, under any verb that suits a float.
func (n Norm) Format(f fmt.State, verb rune) { format(f, verb, n.Value()) }

// Format prints the element's Value, under any verb that suits a T.
func (e Element[T]) Format(f fmt.State, verb rune) { format(f, verb, e.Value()) }

// Format prints the sum's Value, under any verb that suits a T.
func (e Exact[T]) Format(f fmt.State, verb rune) { format(f, verb, e.Value()) }

// Format prints the norm's Value, under any verb that suits a float.
func (n ExactNorm) Format(f fmt.State, verb rune) { format(f, verb, n.Value()) }
