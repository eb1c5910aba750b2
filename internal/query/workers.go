package query

import (
	"fmt"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/numlist"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// parseWorkers returns the indices of the workers that a text names. It is a list of
// ranks, or of threads if there is one rank; RANKS.THREADS, where "*" means all;
// or host:NAME.
func parseWorkers(all []cct.Worker, text string) ([]int, error) {
	oneRank := all[0].Rank == all[len(all)-1].Rank
	ranks, threads, both := strings.Cut(text, ".")
	if !both && oneRank {
		ranks, threads = "*", text
	} else if !both {
		threads = "*"
	}
	host, byHost := strings.CutPrefix(text, "host:")
	var lists [2]numlist.List
	for i, part := range []string{ranks, threads} {
		if part != "*" && !byHost {
			var err error
			lists[i], err = numlist.Parse(part)
			if err != nil {
				return nil, fmt.Errorf("%w, RANKS.THREADS as in 0-3.0, or host:NAME", err)
			}
		}
	}
	var chosen []int
	for i, w := range all {
		if (!byHost || w.Host == host) && (lists[0] == nil || lists[0].Contains(w.Rank)) &&
			(lists[1] == nil || lists[1].Contains(w.Thread)) {
			chosen = append(chosen, i)
		}
	}
	if len(chosen) == 0 {
		last := all[len(all)-1]
		return nil, fmt.Errorf("%q names none of the run's %s; the last is %v, on host %s", text,
			textfmt.Count(len(all), "worker"), last, last.Host)
	}
	return chosen, nil
}

// parseGroup reads NAME=WORKERS, or WORKERS alone.
func parseGroup(all []cct.Worker, text string) (g blame.Group, err error) {
	if name, workers, named := strings.Cut(text, "="); named {
		g.Name, text = name, workers
	}
	g.Workers, err = parseWorkers(all, text)
	return g, err
}
