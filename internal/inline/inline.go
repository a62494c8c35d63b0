// Package inline gets the compiler to inline a function that is over its usual limit.
package inline

// Call calls f. A function whose whole body is Call of a function literal is short enough to be inlined, and the
// compiler then inlines the literal too, since it is called only once. That is for calls made once for each value,
// where a call would cost more than the work. Call is generic so that packages which do not import this one can inline it.
func Call[F ~func()](f F) { f() }

// Value is Call for a function with a result. Neither is inlined within itself, but each is within the other.
func Value[T any](f func() T) T { return f() }
