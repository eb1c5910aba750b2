// Package plots draws pictures of per-worker values, as PNG, SVG or PDF.
//
// A picture needs no installed font and no other program, and the same input
// always gives the same bytes. The functions may be called concurrently.
//
// gonum/plot lays out axes and data. The heading and the legend are drawn in a
// strip above them, where they cannot cover anything. Text reaches a PNG or an
// SVG as glyph outlines, and a PDF as text in an embedded subset of its font.
package plots
