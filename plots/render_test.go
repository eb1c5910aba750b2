package plots

import (
	"bytes"
	"encoding/xml"
	"image"
	"image/png"
	"io"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	awkwardName = "</text><b>&amp;$x^2$\\(Größe λ)\x1b\n计"
	shownName   = `</text><b>&amp;$x^2$\(Größe λ)\x1b\n\u8ba1`
)

func picture(t *testing.T, format string) []byte {
	t.Helper()
	s := withOutlier(series(8, 1, 1, 2), 3)
	s.Title = awkwardName
	var out bytes.Buffer
	require.NoError(t, Scatter(&out, format, s))
	return out.Bytes()
}

func TestOutputIsDeterministicAndSmall(t *testing.T) {
	for _, format := range []string{"png", "svg", "pdf"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			first := picture(t, format)
			assert.Less(t, len(first), 200_000, "one whole font would be larger")
			for range 3 {
				assert.True(t, bytes.Equal(first, picture(t, format)))
			}
		})
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	for _, format := range []string{"png", "svg", "pdf"} {
		assert.ErrorIs(t, Scatter(writer, format, series(1, 1, 1)), io.ErrClosedPipe, format)
	}
}

func TestSVGKeepsNamesAsHiddenText(t *testing.T) {
	var svg struct {
		Texts []struct {
			Opacity string `xml:"fill-opacity,attr"`
			Content string `xml:",chardata"`
		} `xml:"g>text"`
	}
	require.NoError(t, xml.Unmarshal(picture(t, "svg"), &svg))
	require.NotEmpty(t, svg.Texts)
	assert.Equal(t, shownName, svg.Texts[0].Content)
	assert.Equal(t, "0", svg.Texts[0].Opacity)
}

// poppler runs one of Poppler's tools on a PDF, and returns what it prints.
func poppler(t *testing.T, pdf []byte, tool string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		t.Skipf("%s is missing; install poppler-utils", tool)
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), tool, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(pdf), &complaints
	out, err := cmd.Output()
	require.NoError(t, err)
	require.Empty(t, complaints.String())
	return out
}

func TestPDFKeepsNamesAsTextInEmbeddedFonts(t *testing.T) {
	pdf := picture(t, "pdf")
	assert.Equal(t, 2, bytes.Count(pdf, []byte("/FontFile2")), "regular and bold")
	assert.Contains(t, string(pdf), "/CreationDate (D:1970")
	assert.Contains(t, string(poppler(t, pdf, "pdftotext", "-", "-")), shownName)
}

// darkness returns the mean darkness of a square of pixels, from 0 to 1.
func darkness(img image.Image, corner image.Point, side int) float64 {
	var sum float64
	for i := range side * side {
		r, g, b, _ := img.At(corner.X+i%side, corner.Y+i/side).RGBA()
		sum += 1 - float64(r+g+b)/(3*0xffff)
	}
	return sum / float64(side*side)
}

// The two formats share neither their text nor their shapes, so each checks the other.
func TestPDFLooksLikePNG(t *testing.T) {
	want, err := png.Decode(bytes.NewReader(picture(t, "png")))
	require.NoError(t, err)
	requireAlike(t, want, picture(t, "pdf"))
}

func requireAlike(t *testing.T, want image.Image, pdf []byte) {
	t.Helper()
	got, err := png.Decode(bytes.NewReader(poppler(t, pdf, "pdftoppm", "-png", "-r", "300", "-")))
	require.NoError(t, err)
	require.Equal(t, want.Bounds(), got.Bounds())

	const side = 30 // about a letter, or a dot
	var darkest float64
	for y := 0; y+side <= want.Bounds().Dy(); y += side {
		for x := 0; x+side <= want.Bounds().Dx(); x += side {
			corner := image.Pt(x, y)
			require.InDelta(t, darkness(want, corner, side), darkness(got, corner, side), 0.15, "at %v", corner)
			darkest = max(darkest, darkness(want, corner, side))
		}
	}
	assert.Greater(t, darkest, 0.3, "the page is not blank")
}
