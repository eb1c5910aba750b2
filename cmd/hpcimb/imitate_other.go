//go:build !(linux && amd64)

package main

import "github.com/hpcimb/hpcimb/sampler"

// imitate has nothing to do where no program can be measured.
func imitate(sampler.Exit) {}
