package report

import (
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/counters"
)

// countersCSV puts all of a summary into one table, whose first column tells its sections apart.
func countersCSV(s *counters.Summary) *Table {
	t := csvTable("section counter unit rank thread host samples min mean max deviation total total_unit cpus numa_nodes remark")
	add := func(section string, o counters.Owner, cells map[string]Cell) {
		if cells["section"], cells["host"] = Words(section), Words(o.Host); o.Rank != nil {
			cells["rank"] = whole(*o.Rank)
		}
		if o.Thread != nil {
			cells["thread"] = whole(*o.Thread)
		}
		row := make([]Cell, len(t.Columns))
		for i, c := range t.Columns {
			row[i] = cells[c.Field]
		}
		t.Rows = append(t.Rows, row)
	}
	for _, c := range s.Counters {
		add("all", c.Heaviest, statsCells(c.Kind, c.Stats))
	}
	for _, a := range s.Absent {
		if a.On != "" {
			a.Reason = "on " + a.On + ": " + a.Reason
		}
		add(unread, counters.Owner{}, map[string]Cell{"counter": Words(a.Name), "remark": Words(a.Reason)})
	}
	for _, c := range s.Counters {
		for _, share := range c.Owners {
			add(string(c.Scope), share.Owner, statsCells(c.Kind, share.Stats))
		}
	}
	for _, p := range s.Placements {
		add("placement", p.Owner, map[string]Cell{"cpus": seatNumbers(p.CPUs), "numa_nodes": seatNumbers(p.Nodes), "remark": Words(remark(p))})
	}
	return t
}

func statsCells(k counters.Kind, s counters.Stats) map[string]Cell {
	cells := map[string]Cell{"counter": Words(k.Name), "unit": Words(string(k.Unit)), "samples": whole(s.Samples),
		"min": Figure("", s.Min), "mean": Figure("", s.Mean), "max": Figure("", s.Max), "deviation": Figure("", s.Deviation)}
	if s.Total != nil {
		cells["total"], cells["total_unit"] = Figure("", *s.Total), Words(string(k.TotalUnit))
	}
	return cells
}

func seatNumbers(seats []counters.Seat) Cell {
	numbers := make([]string, len(seats))
	for i, s := range seats {
		numbers[i] = strconv.Itoa(s.Number)
	}
	return Words(strings.Join(numbers, " "))
}
