package plots

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	imagedraw "image/draw"
	"io"
	"math"
	"strings"

	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	plotfont "gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// pngDPI is the least that journals ask of a raster figure.
const pngDPI = 300

// figure is an input that has been checked, and can be drawn.
type figure interface {
	height() vg.Length // of its page
	draw(draw.Canvas)
}

// usualPage gives a figure the usual height.
type usualPage struct{}

func (usualPage) height() vg.Length { return pageHeight }

// render writes a white page, with the figure inside its margins.
func render(w io.Writer, format string, f figure) error {
	var page vg.CanvasWriterTo
	switch format {
	case "png":
		raster := vgimg.NewWith(vgimg.UseWH(pageWidth, f.height()), vgimg.UseDPI(pngDPI))
		page = pngCanvas{vgimg.PngCanvas{Canvas: raster}}
	case "svg":
		page = svgCanvas{vgsvg.New(pageWidth, f.height())}
	case "pdf":
		page = newPDFCanvas(pageWidth, f.height())
	default:
		return fmt.Errorf("cannot plot in the format %q; use png, svg or pdf", format)
	}
	c := draw.New(page)
	c.SetColor(white)
	c.Fill(c.Path())
	f.draw(withinMargins(c))
	_, err := page.WriteTo(w)
	return err
}

func withinMargins(page draw.Canvas) draw.Canvas {
	return draw.Crop(page, pageMargin, -pageMargin, pageMargin, -pageMargin)
}

// pngCanvas draws text as outlines, since vgimg blurs the text that it rotates.
type pngCanvas struct{ vgimg.PngCanvas }

// FillString implements [vg.Canvas].
func (c pngCanvas) FillString(face plotfont.Face, at vg.Point, s string) {
	c.Fill(outline(face, at, s))
}

// DrawImage implements [vg.Canvas] for an image from [newImage]. It copies the
// pixels, where vgimg would blur them.
func (c pngCanvas) DrawImage(area vg.Rectangle, img image.Image) {
	page := c.Image()
	corner := image.Pt(pixels(area.Min.X), page.Bounds().Dy()-pixels(area.Max.Y))
	imagedraw.Draw(page, img.Bounds().Add(corner), img, image.Point{}, imagedraw.Src)
}

func pixels(length vg.Length) int { return int(math.Round(length.Dots(pngDPI))) }

// newImage returns an image to fill an area. It has the resolution of print, so
// that no reader of an SVG or a PDF smears its cells when enlarging them.
func newImage(area vg.Rectangle, colours color.Palette) *image.Paletted {
	return image.NewPaletted(image.Rect(0, 0, pixels(area.Max.X)-pixels(area.Min.X),
		pixels(area.Max.Y)-pixels(area.Min.Y)), colours)
}

// svgCanvas draws text as outlines, since only browsers honour a font inside an
// SVG. The text itself lies on top, invisible, to be searched and copied.
type svgCanvas struct{ *vgsvg.Canvas }

// FillString implements [vg.Canvas].
func (c svgCanvas) FillString(face plotfont.Face, at vg.Point, s string) {
	c.Fill(outline(face, at, s))
	c.Canvas.FillString(face, at, s)
}

// WriteTo implements [io.WriterTo].
func (c svgCanvas) WriteTo(w io.Writer) (int64, error) {
	var svg bytes.Buffer
	if _, err := c.Canvas.WriteTo(&svg); err != nil {
		return 0, err
	}
	// vgsvg has no transparent text. It escapes "<" in content, so only tags match.
	// It also calls its PNG images JPEG.
	n, err := io.WriteString(w, strings.NewReplacer("<text ", `<text fill-opacity="0" `,
		`href="data:image/jpg;`, `href="data:image/png;`, "<image ", `<image preserveAspectRatio="none" `).
		Replace(svg.String()))
	return int64(n), err
}

// outline returns the shape of s, whose baseline starts at the given point. It
// spaces glyphs as [plotfont.Face.Width] does, and skips those it cannot load.
func outline(face plotfont.Face, at vg.Point, s string) vg.Path {
	var (
		path     vg.Path
		buffer   sfnt.Buffer
		previous sfnt.GlyphIndex
	)
	em := fixed.Int26_6(face.Face.UnitsPerEm()) // at this size, results are in the font's own units
	scale := face.Font.Size / vg.Length(em)
	for _, r := range s {
		glyph, err := face.Face.GlyphIndex(&buffer, r)
		if err != nil {
			continue
		}
		if kern, err := face.Face.Kern(&buffer, previous, glyph, em, font.HintingNone); err == nil {
			at.X += vg.Length(kern) * scale
		}
		if segments, err := face.Face.LoadGlyph(&buffer, glyph, em, nil); err == nil {
			appendGlyph(&path, segments, at, scale)
		}
		if advance, err := face.Face.GlyphAdvance(&buffer, glyph, em, font.HintingNone); err == nil {
			at.X += vg.Length(advance) * scale
		}
		previous = glyph
	}
	return path
}

func appendGlyph(path *vg.Path, segments sfnt.Segments, origin vg.Point, scale vg.Length) {
	for _, segment := range segments {
		var p [len(segment.Args)]vg.Point
		for i, arg := range segment.Args {
			p[i] = origin.Add(vg.Point{X: vg.Length(arg.X), Y: -vg.Length(arg.Y)}.Scale(scale))
		}
		switch segment.Op {
		case sfnt.SegmentOpMoveTo:
			path.Move(p[0])
		case sfnt.SegmentOpLineTo:
			path.Line(p[0])
		case sfnt.SegmentOpQuadTo:
			path.QuadTo(p[0], p[1])
		case sfnt.SegmentOpCubeTo:
			path.CubeTo(p[0], p[1], p[2])
		}
	}
}
