package merge_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

// located reads a function and what follows it in a location, or "@NAME" as a region.
func located(text string) *cct.Location {
	if name, ok := strings.CutPrefix(text, "@"); ok {
		return &cct.Location{Frames: []cct.Frame{cct.RegionFrame(name)}}
	}
	names := strings.Split(text, "/")
	l := in(names[0], nil)
	for _, name := range names[1:] {
		f := cct.Frame{Kind: cct.Inlined, Name: name, Module: "app"}
		if strings.HasPrefix(name, "loop") {
			f.Kind = cct.Loop
		}
		l.Frames = append(l.Frames, f)
	}
	return l
}

func TestNamedRegionsStandWithinTheirFunctions(t *testing.T) {
	for stack, want := range map[string]string{
		"main @r f/loop1/hpcimb_region_start f/loop1/loop2 g": "main f loop1 r loop2 g",
		"@r f/hpcimb_region_start f/hpcimb_region_start":      "f r hpcimb_region_start",
		"@r f/tic f/loop1":                 "f r loop1",
		"@r f/owner/tic f/owner/loop1":     "f owner r loop1",
		"@r f/loop1 f":                     "f loop1 r",
		"@r f @s f/loop1 f/loop1/loop2":    "f r loop1 s loop2",
		"main @r f/loop1 toc":              "main f loop1 r toc", // after a tail call
		"main @without_its_call @r f f/in": "main f r in",
	} {
		var locations []*cct.Location
		for word := range strings.FieldsSeq(stack) {
			locations = append(locations, located(word))
		}
		tree, leaf := named(t, locations...)
		assert.Equal(t, want, strings.ReplaceAll(tp.Stack(tree, leaf), ";", " "), stack)
	}
}
