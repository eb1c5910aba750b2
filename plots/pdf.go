package plots

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"strconv"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// pdfCanvas is a [vg.CanvasWriterTo] for one page of opaque graphics.
// It stands in for gonum's vgpdf, which garbles all text but ASCII, embeds
// whole fonts by way of temporary files, and stamps the time on its output.
//
// PDF's coordinates and graphics state are those of vg, so drawing is written
// as PDF operators. fpdf supplies the file's structure and the fonts' subsets,
// and keeps the first error for WriteTo.
type pdfCanvas struct {
	doc           *fpdf.Fpdf
	width, height vg.Length
	fonts         map[string]bool // those added to doc, by name
	images        int             // how many were added
}

func newPDFCanvas(width, height vg.Length) *pdfCanvas {
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: width.Points(), Ht: height.Points()}})
	doc.SetCatalogSort(true)
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.SetCreator("hpcimb", false)
	doc.AddPage()
	c := &pdfCanvas{doc: doc, width: width, height: height, fonts: map[string]bool{}}
	c.op("0 J") // lines end at their end points, as in the other formats
	vg.Initialize(c)
	return c
}

func (c *pdfCanvas) op(format string, args ...any) { c.doc.RawWriteStr(fmt.Sprintf(format, args...)) }

func (c *pdfCanvas) Size() (width, height vg.Length) { return c.width, c.height }
func (c *pdfCanvas) Push()                           { c.op("q") }
func (c *pdfCanvas) Pop()                            { c.op("Q") }
func (c *pdfCanvas) Translate(by vg.Point)           { c.op("1 0 0 1 %.2f %.2f cm", by.X, by.Y) }
func (c *pdfCanvas) Scale(x, y float64)              { c.op("%f 0 0 %f 0 0 cm", x, y) }
func (c *pdfCanvas) SetLineWidth(width vg.Length)    { c.op("%.2f w", width) }
func (c *pdfCanvas) Stroke(path vg.Path)             { c.paint(path, "S") }
func (c *pdfCanvas) Fill(path vg.Path)               { c.paint(path, "f") }

func (c *pdfCanvas) Rotate(radians float64) {
	sin, cos := math.Sincos(radians)
	c.op("%f %f %f %f 0 0 cm", cos, sin, -sin, cos)
}

func (c *pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	c.op("%.2f %.2f d", pattern, offset) // Go prints a slice as PDF writes an array
}

func (c *pdfCanvas) SetColor(colour color.Color) {
	if colour == nil {
		colour = color.Black
	}
	r, g, b, _ := colour.RGBA()
	shares := fmt.Sprintf("%.3f %.3f %.3f", float64(r)/math.MaxUint16, float64(g)/math.MaxUint16,
		float64(b)/math.MaxUint16)
	c.op("%s rg %s RG", shares, shares)
}

func (c *pdfCanvas) paint(path vg.Path, operator string) {
	if len(path) == 0 {
		return
	}
	var pen vg.Point
	for i, part := range path {
		switch part.Type {
		case vg.MoveComp:
			c.op("%.2f %.2f m", part.Pos.X, part.Pos.Y)
		case vg.LineComp:
			c.op("%.2f %.2f l", part.Pos.X, part.Pos.Y)
		case vg.CurveComp:
			first, second := part.Control[0], part.Control[len(part.Control)-1]
			if len(part.Control) == 1 { // PDF has only cubic curves
				first, second = pen.Add(first.Sub(pen).Scale(2.0/3)), part.Pos.Add(second.Sub(part.Pos).Scale(2.0/3))
			}
			c.curve(first, second, part.Pos)
		case vg.ArcComp:
			pen = c.arc(part, i == 0)
			continue
		case vg.CloseComp:
			c.op("h")
		}
		pen = part.Pos
	}
	c.op("%s", operator)
}

func (c *pdfCanvas) curve(first, second, end vg.Point) {
	c.op("%.2f %.2f %.2f %.2f %.2f %.2f c", first.X, first.Y, second.X, second.Y, end.X, end.Y)
}

// arc adds an arc as curves of at most a quarter turn, and returns its end.
func (c *pdfCanvas) arc(arc vg.PathComp, startsPath bool) vg.Point {
	on := func(angle float64) (point, tangent vg.Point) {
		sin, cos := math.Sincos(angle)
		x, y := arc.Radius*vg.Length(cos), arc.Radius*vg.Length(sin)
		return arc.Pos.Add(vg.Point{X: x, Y: y}), vg.Point{X: -y, Y: x}
	}
	pen, leaving := on(arc.Start)
	if startsPath {
		c.op("%.2f %.2f m", pen.X, pen.Y)
	} else {
		c.op("%.2f %.2f l", pen.X, pen.Y)
	}
	pieces := math.Ceil(math.Abs(arc.Angle) / (math.Pi / 2))
	for piece := 1.0; piece <= pieces; piece++ {
		reach := vg.Length(4.0 / 3 * math.Tan(arc.Angle/pieces/4))
		end, arriving := on(arc.Start + arc.Angle*piece/pieces)
		c.curve(pen.Add(leaving.Scale(reach)), end.Sub(arriving.Scale(reach)), end)
		pen, leaving = end, arriving
	}
	return pen
}

func (c *pdfCanvas) FillString(face font.Face, at vg.Point, s string) {
	name := face.Name()
	if !c.fonts[name] {
		var file bytes.Buffer
		if _, err := face.Face.WriteSourceTo(nil, &file); err != nil {
			c.doc.SetError(err)
			return
		}
		c.doc.AddUTF8FontFromBytes(name, "", file.Bytes())
		c.fonts[name] = true
	}
	c.doc.SetFont(name, "", face.Font.Size.Points())
	c.doc.Text(at.X.Points(), (c.height - at.Y).Points(), s)
}

func (c *pdfCanvas) DrawImage(area vg.Rectangle, img image.Image) {
	var file bytes.Buffer
	if err := png.Encode(&file, img); err != nil {
		c.doc.SetError(err)
		return
	}
	c.images++
	name, options := strconv.Itoa(c.images), fpdf.ImageOptions{ImageType: "png"}
	c.doc.RegisterImageOptionsReader(name, options, &file)
	c.doc.ImageOptions(name, area.Min.X.Points(), (c.height - area.Max.Y).Points(), area.Size().X.Points(),
		area.Size().Y.Points(), false, options, 0, "")
}

func (c *pdfCanvas) WriteTo(w io.Writer) (int64, error) {
	var file bytes.Buffer
	if err := c.doc.Output(&file); err != nil {
		return 0, err
	}
	return file.WriteTo(w)
}
