// Package palette holds the colours that plots and the viewer share, so that
// an activity looks the same everywhere.
//
// The hues come from the schemes of Okabe and Ito and of Paul Tol, which stay
// apart under every common colour blindness. Work is dark and waiting is light,
// so that the two also differ in grey print.
package palette

import (
	"fmt"
	"image/color"

	"github.com/hpcimb/hpcimb/cct"
)

// Colour is an opaque colour, as 0xRRGGBB. Some journals refuse transparency.
type Colour uint32

// RGBA implements [color.Color].
func (c Colour) RGBA() (r, g, b, a uint32) {
	return color.RGBA{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c), A: 0xff}.RGBA()
}

// String gives the colour as CSS writes it.
func (c Colour) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

// Chosen marks the code that the user asks about, among the activities.
const Chosen Colour = 0x332288

// Outlier marks what stands out.
const Outlier Colour = 0xd55e00

// Rest is for all that is too small to get a colour of its own.
const Rest Colour = 0xb4b4b4

// Distinct returns colours for things that are no activities, such as functions.
// The first is Chosen.
func Distinct() []Colour {
	return []Colour{Chosen, 0x88ccee, 0xcc6677, 0x44aa99, 0xaa4499, 0x999933}
}

// Activity returns the colour of an activity.
func Activity(a cct.Activity) Colour {
	switch a {
	case cct.Work:
		return 0x3d9bd6
	case cct.Waiting:
		return 0xf5b841
	case cct.Communication:
		return 0x117733
	case cct.Overhead:
		return 0xcc79a7
	case cct.Blocked:
		return 0x882255
	case cct.Startup:
		return 0xd0d0d0
	case cct.Paused:
		return 0xe9e2d3
	case cct.Stop:
		return 0x3a3a3a
	}
	return 0x777777
}

// TextOn returns black or white, whichever reads better on a background.
func TextOn(background color.Color) Colour {
	const middle = 125 // of 255; black already has the more contrast on the blue of work
	if color.GrayModel.Convert(background).(color.Gray).Y < middle {
		return 0xffffff
	}
	return 0x000000
}
