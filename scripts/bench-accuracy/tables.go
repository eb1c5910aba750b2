package main

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
)

// row is the runs of one size or of one model, analysed in one way.
type row struct {
	label    string
	evidence simulate.Evidence
	balanced bool
}

type results map[row]*simulate.Tally

func (r results) add(setup simulate.Setup, evidence simulate.Evidence, score simulate.Score) {
	for _, label := range []string{strconv.Itoa(setup.Workers), setup.Model.Name} {
		key := row{label, evidence, score.Balanced}
		if r[key] == nil {
			r[key] = &simulate.Tally{}
		}
		r[key].Add(score)
	}
}

const (
	unevenColumns   = "runs\twithin 5%\tbias\tworst\tcovered\tright\tunresolved\tnone\twrong"
	balancedColumns = "runs\twith a finding\tnot unresolved\tbias\tworst\tcovered"
)

func (b *bench) print(pace simulate.Pace, r results) error {
	var sizes, models []string
	for _, size := range b.sizes {
		sizes = append(sizes, strconv.Itoa(size))
	}
	for _, model := range b.models {
		models = append(models, model.Name)
	}
	w := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', tabwriter.AlignRight)
	table := func(heading string, labels []string, balanced bool) {
		title, columns := "Runs with waste, %v; errors are shares of the true waste", unevenColumns
		if balanced {
			title, columns = "Balanced runs, %v; errors are shares of the run", balancedColumns
		}
		var lines []string
		for _, label := range labels {
			for _, evidence := range b.evidence {
				if t := r[row{label, evidence, balanced}]; t != nil {
					lines = append(lines, fmt.Sprintf("%s\t%v\t%s\t\n", label, evidence, figures(t, balanced)))
				}
			}
		}
		if len(lines) > 0 {
			fmt.Fprintf(w, "\n%s\n%s\tfrom\t%s\t\n%s", fmt.Sprintf(title, pace), heading, columns,
				strings.Join(lines, ""))
		}
	}
	table("model", models, false)
	table("model", models, true)
	table("workers", sizes, false)
	table("workers", sizes, true)
	return w.Flush()
}

func figures(t *simulate.Tally, balanced bool) string {
	share := func(count int) string { return fmt.Sprintf("%.1f%%", 100*t.Share(count)) }
	errors := fmt.Sprintf("%+.1f%%\t%+.1f%%\t%s", 100*t.Bias(), 100*t.Worst, share(t.Covered))
	cells := []string{strconv.Itoa(t.Runs), share(t.Close), errors}
	if balanced {
		return strings.Join([]string{cells[0], share(t.WithFinding()), share(t.Outcomes[simulate.Wrong]), errors}, "\t")
	}
	for _, count := range t.Outcomes {
		cells = append(cells, share(count))
	}
	return strings.Join(cells, "\t")
}
