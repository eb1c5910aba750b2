package plots

import (
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/image/font"
	plotfont "gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// A picture spans the text of a letter or A4 page, so that its type prints at
// the sizes given here.
const (
	pageWidth  = 6.5 * vg.Inch
	pageHeight = 3.9 * vg.Inch
	tallHeight = 5.4 * vg.Inch // for many lanes
	pageMargin = vg.Length(10)

	titleSize = vg.Length(12)
	labelSize = vg.Length(10)
	smallSize = vg.Length(9)
	tinySize  = vg.Length(8)
)

type rgb = palette.Colour

// The colours of marks and text. Blue and vermilion are Okabe and Ito's, which stay apart under
// every common colour blindness; shapes repeat what they say, for grey print.
const (
	blue      rgb = 0x0072b2
	lightBlue rgb = 0x3d9bd6
	vermilion rgb = palette.Outlier
	darkRed   rgb = 0xa84300 // vermilion with enough contrast for small text
	paleRed   rgb = 0xfcebdd
	ink       rgb = 0x1a1a1a
	grey      rgb = 0x595959
	paleGrey  rgb = 0xdddddd
	white     rgb = 0xffffff
)

func regular(size vg.Length, c rgb) text.Style {
	return text.Style{
		Color:   c,
		Font:    plotfont.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		Handler: text.Plain{Fonts: plotfont.DefaultCache},
	}
}

func bold(size vg.Length, c rgb) text.Style {
	style := regular(size, c)
	style.Font.Weight = font.WeightBold
	return style
}

func faceOf(style text.Style) plotfont.Face {
	return style.Handler.Cache().Lookup(style.Font, style.Font.Size)
}

// write draws one line of text whose baseline starts at the given point.
func write(c draw.Canvas, style text.Style, at vg.Point, line string) {
	if line != "" {
		c.SetColor(style.Color)
		c.FillString(faceOf(style), at, line)
	}
}

// maxRunes is more than a page has room for, even of the narrowest letter. It
// bounds the work on a template's name of many kilobytes.
const maxRunes = 400

// fit makes s one line that style can draw within width. What the font lacks
// becomes an escape, as in \u8a08, which says more than an empty box.
func fit(style text.Style, s string, width vg.Length) string {
	face := faceOf(style).Face
	var drawable strings.Builder
	for _, r := range textfmt.ShortName(textfmt.Text(s), maxRunes) {
		if glyph, err := face.GlyphIndex(nil, r); err == nil && glyph != 0 {
			drawable.WriteRune(r)
		} else {
			drawable.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	s = drawable.String()
	runes := sort.Search(utf8.RuneCountInString(s), func(n int) bool {
		return style.Width(textfmt.ShortName(s, n+1)) > width
	})
	return textfmt.ShortName(s, runes)
}
