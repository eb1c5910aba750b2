// Package usage marks the errors that come from how a command was called, and not from its input.
package usage

import (
	"errors"
	"fmt"
)

type mistake struct{ error }

func (m mistake) Unwrap() error { return m.error }

// Errorf is [fmt.Errorf] for bad usage.
func Errorf(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

// Is reports whether err is, or wraps, an error of Errorf.
func Is(err error) bool {
	_, ok := errors.AsType[mistake](err)
	return ok
}
