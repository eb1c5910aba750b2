package plots_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/plots"
)

func Example() {
	series := plots.Series{Title: "solve", Metric: "work time", Unit: "s",
		Workers: []cct.Worker{{Rank: 0}, {Rank: 1}, {Rank: 2}}, Values: []float64{4, 10, 4}}
	show := func(plot func(io.Writer, string, plots.Series) error, format string) {
		var picture bytes.Buffer
		if err := plot(&picture, format, series); err != nil {
			log.Fatal(err)
		}
		fmt.Println(http.DetectContentType(picture.Bytes()))
	}
	show(plots.Scatter, "png")
	show(plots.Sorted, "pdf")
	show(plots.Histogram, "svg")
	// Output:
	// image/png
	// application/pdf
	// text/xml; charset=utf-8
}
