package report

import (
	"math"

	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

// messagesCSV puts all of a summary into one table, whose first column tells its sections apart.
func messagesCSV(s *waits.Summary) *table {
	t := csvTable("section function caller file line path communicator size communicator_count rank awaited_rank " +
		"calls bytes seconds max_seconds")
	for _, p := range timeParts {
		t.Columns = append(t.Columns, tableColumn{Field: p.field})
	}
	type cells = map[string]tableCell
	add := func(section string, c cells, times *waits.Times) {
		c["section"] = textCell(section)
		if times != nil {
			c["seconds"] = seconds(times.Seconds)
			for _, p := range timeParts {
				c[p.field] = seconds(p.of(*times))
			}
		}
		row := make([]tableCell, len(t.Columns))
		for i, column := range t.Columns {
			row[i] = c[column.Field]
		}
		t.Rows = append(t.Rows, row)
	}
	with := func(u waits.Usage, c cells) cells {
		c["calls"], c["bytes"] = countCell(u.Calls), bytesCell(u.Bytes)
		return c
	}
	add("all", with(s.Usage, cells{}), &s.Times)
	for _, site := range s.Sites {
		c := with(site.Usage, cells{"function": textCell(site.Function), "caller": textCell(site.Caller),
			"file": textCell(site.File), "line": lineOf(site.Line), "path": pathCell(site.Path),
			"communicator": textCell(site.CommunicatorName), "size": lineOf(site.CommunicatorSize),
			"communicator_count": whole(site.Communicators)})
		if !site.Timed {
			add("site", c, nil)
			continue
		}
		c["rank"], c["max_seconds"] = whole(site.Heaviest.Rank), seconds(site.MaxSeconds)
		add("site", c, &site.Times)
	}
	for _, c := range s.Communicators {
		first := figureCell("", math.NaN())
		if c.FirstRank >= 0 {
			first = whole(c.FirstRank)
		}
		add("communicator", with(c.Usage, cells{"communicator": textCell(c.Name), "size": whole(c.Size),
			"rank": first}), &c.Times)
	}
	for _, r := range s.Ranks {
		add("rank", with(r.Usage, cells{"rank": whole(r.Rank)}), &r.Times)
	}
	for _, p := range s.Pairs {
		add("pair", cells{"rank": whole(p.Rank), "awaited_rank": whole(p.AwaitedRank)},
			&waits.Times{Seconds: p.Seconds, Waits: p.Waits})
	}
	return t
}
