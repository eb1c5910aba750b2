package tasks

// StealRecord is a Steal for other programs: with threads' numbers, names and seconds.
type StealRecord struct {
	Thief     int     `json:"thief"`
	Victim    int     `json:"victim"`
	Site      string  `json:"site"`
	Time      float64 `json:"start_seconds"`
	Work      float64 `json:"work_seconds"`
	Tasks     int64   `json:"tasks"`
	Parent    int     `json:"parent"` // an index into the steal tree, or -1
	Iteration int     `json:"iteration"`
}

// Iteration says how work moved in one iteration of the program.
type Iteration struct {
	Start  float64 `json:"start_seconds"`
	Tasks  int64   `json:"tasks"`
	Steals int     `json:"steals"`
	Stolen float64 `json:"stolen_seconds"`
	// Compared counts its tasks that the iteration before had too, at the same place in
	// the task tree, and Moved those of them that started on another thread than then.
	Compared int `json:"compared_tasks"`
	Moved    int `json:"moved_tasks"`
}

func (g *Graph) stealRecords(steals []Steal) []StealRecord {
	records := make([]StealRecord, len(steals))
	for i, s := range steals {
		records[i] = StealRecord{g.Threads[s.Thief], g.Threads[s.Victim], g.siteName(s.Site), s.Time.Seconds(),
			s.Work.Seconds(), s.Tasks, s.Parent, s.Iteration}
	}
	return records
}

func (g *Graph) iterations(steals []Steal) []Iteration {
	all := make([]Iteration, len(g.Iterations))
	for i, start := range g.Iterations {
		all[i].Start = start.Seconds()
	}
	for _, n := range g.Nodes {
		all[g.iterationAt(n.Start)].Tasks += n.Tasks
	}
	for _, s := range steals {
		all[s.Iteration].Steals++
		all[s.Iteration].Stolen += s.Work.Seconds()
	}
	g.compareIterations(all)
	return all
}

// A treePath is a task's place in its iteration: its parent's place, its site, and how many siblings came first.
type treePath struct{ parent, site, number int }

// compareIterations relies on siblings being in Tasks in the order of their creation.
func (g *Graph) compareIterations(all []Iteration) {
	places, placeOf := map[treePath]int{}, make([]int, len(g.Tasks))
	siblings, workers := map[[2]int]int{}, map[[2]int]int{} // by iteration, and parent or place
	for i, t := range g.Tasks {
		if t.Parent == None {
			continue
		}
		first := g.Nodes[t.First]
		iteration, parent := g.iterationAt(first.Start), t.Parent
		if g.Tasks[parent].Parent == None { // any thread may be the one that creates them
			parent = None
		}
		key := treePath{placeOf[t.Parent], t.Site, siblings[[2]int{iteration, parent}]}
		siblings[[2]int{iteration, parent}]++
		if places[key] == 0 {
			places[key] = len(places) + 1
		}
		placeOf[i] = places[key]
		workers[[2]int{iteration, placeOf[i]}] = first.Worker
	}
	for key, worker := range workers {
		if before, both := workers[[2]int{key[0] - 1, key[1]}]; both {
			all[key[0]].Compared++
			if before != worker {
				all[key[0]].Moved++
			}
		}
	}
}
