package main

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
)

// row is the runs of one size, of one model or of all, analysed in one way.
type row struct {
	label    string
	evidence simulate.Evidence
	balanced bool
}

// everything is the label of the rows that have all runs.
const everything = ""

type tally struct {
	simulate.Tally
	worst simulate.Setup // the run whose error is Worst
}

// batch is the runs at one pace and under one set of circumstances.
type batch struct {
	pace    simulate.Pace
	under   simulate.Circumstances
	tallies map[row]*tally
}

func (b *batch) String() string {
	if b.under == simulate.Plain {
		return b.pace.String()
	}
	return fmt.Sprintf("%v, %v", b.pace, b.under)
}

func (b *batch) add(setup simulate.Setup, evidence simulate.Evidence, score simulate.Score) {
	for _, label := range []string{strconv.Itoa(setup.Workers), setup.Model.Name, everything} {
		key := row{label, evidence, score.Balanced}
		if b.tallies[key] == nil {
			b.tallies[key] = &tally{}
		}
		t := b.tallies[key]
		t.Add(score)
		if t.Worst == score.Error {
			t.worst = setup
		}
	}
}

const (
	unevenColumns   = "runs\twithin 5%\tbias\tworst\tcovered\tright\tunresolved\tnone\twrong"
	balancedColumns = "runs\twith a finding\tnot unresolved\tbias\tworst\tcovered"
)

func (b *bench) print(runs *batch) error {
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
				if t := runs.tallies[row{label, evidence, balanced}]; t != nil {
					lines = append(lines, fmt.Sprintf("%s\t%v\t%s\t\n", label, evidence, figures(t, balanced)))
				}
			}
		}
		if len(lines) > 0 {
			fmt.Fprintf(w, "\n%s\n%s\tfrom\t%s\t\n%s", fmt.Sprintf(title, runs), heading, columns,
				strings.Join(lines, ""))
		}
	}
	table("model", models, false)
	table("model", models, true)
	table("workers", sizes, false)
	table("workers", sizes, true)
	return w.Flush()
}

func figures(t *tally, balanced bool) string {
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
