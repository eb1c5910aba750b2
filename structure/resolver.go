// Package structure tells what a binary holds at an address.
package structure

import (
	"fmt"
	"path"

	"github.com/hpcimb/hpcimb/cct"
)

// Options configures a [Resolver]. The zero value is the default.
type Options struct{}

// Resolver turns addresses into locations. It is safe for concurrent use.
type Resolver struct{}

// NewResolver returns a Resolver, which the caller must close.
func NewResolver(Options) *Resolver { return &Resolver{} }

// Resolve describes address a of module m. The result is never nil.
func (r *Resolver) Resolve(m cct.Module, a cct.Address) *cct.Location {
	name := fmt.Sprintf("%s+%#x", path.Base(m.Path), a.Value)
	return &cct.Location{Frames: []cct.Frame{{Kind: cct.Function, Name: name, Module: m.Path}}}
}

// Warnings returns what has limited the results so far.
func (r *Resolver) Warnings() []cct.Warning { return nil }

// Close releases the binaries.
func (r *Resolver) Close() error { return nil }
