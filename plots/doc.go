// Package plots draws pictures of what workers did, as PNG, SVG or PDF.
//
//   - A [Series], one value for each worker, is drawn by [Scatter], [Sorted] and [Histogram].
//   - A [Stack], several parts for each worker, is drawn by [Bars].
//   - A [Chart], values along any axis, is drawn by [Areas].
//   - [Lanes], values for each worker over time, are drawn by [Timeline] and [Heatmap].
//   - A [Diagram], shapes that the caller has laid out, is drawn by [Shapes].
//
// Each function takes the format "png", "svg" or "pdf", and writes nothing if
// that is unknown or the input breaks the rules of its type. All strings are
// plain text, never markup; what is too long is shortened.
//
// A picture needs no installed font and no other program, and the same input
// always gives the same bytes. The functions may be called concurrently.
//
// gonum/plot lays out the axes. The heading and the legend are drawn in a
// strip above them, where they cannot cover anything. Text reaches a PNG or an
// SVG as glyph outlines, and a PDF as text in an embedded subset of its font.
package plots
