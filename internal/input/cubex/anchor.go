package cubex

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/input/unzip"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

const (
	anchorName = "anchor.xml"
	gzipMagic  = "\x1f\x8b"
)

// anchor describes the three dimensions of the values: metrics, call paths and locations.
//
// Its lists hold pointers. The decoder grows a list by copying it, and tells the memory's budget nothing: a list
// of values could take all that is allowed, and then ask for more than that again in one piece.
type anchor struct {
	XMLName xml.Name      `xml:"cube"`
	Metrics []*metric     `xml:"metrics>metric"`
	Regions []*region     `xml:"program>region"`
	Roots   []*cnode      `xml:"program>cnode"`
	System  []*systemNode `xml:"system>systemtreenode"`
}

type metric struct {
	ID       int       `xml:"id,attr"`
	Kind     string    `xml:"type,attr"`
	Name     string    `xml:"uniq_name"`
	Type     string    `xml:"dtype"`
	Unit     string    `xml:"uom"`
	Children []*metric `xml:"metric"`
}

type region struct {
	ID       int    `xml:"id,attr"`
	File     string `xml:"mod,attr"`
	Line     int    `xml:"begin,attr"`
	Name     string `xml:"name"`
	Mangled  string `xml:"mangled_name"`
	Paradigm string `xml:"paradigm"`
	Role     string `xml:"role"`
}

type cnode struct {
	ID         int `xml:"id,attr"`
	Region     int `xml:"calleeId,attr"`
	Parameters []*struct {
		Key   string `xml:"parkey,attr"`
		Value string `xml:"parvalue,attr"`
	} `xml:"parameter"`
	Children []*cnode `xml:"cnode"`
}

type systemNode struct {
	Name     string        `xml:"name"`
	Children []*systemNode `xml:"systemtreenode"`
	Groups   []*struct {
		Rank      int         `xml:"rank"`
		Type      string      `xml:"type"`
		Locations []*location `xml:"location"`
	} `xml:"locationgroup"`
}

// location is a thread or a device's stream. Its ID is its column in each row of values.
type location struct {
	ID     int    `xml:"Id,attr"`
	Name   string `xml:"name"`
	Number int    `xml:"rank"`
	Type   string `xml:"type"`
}

func readAnchor(stored *io.SectionReader) (*anchor, error) {
	a := &anchor{}
	plain, err := unzip.Member(stored)
	if err == nil {
		err = xml.NewDecoder(transform.NewReader(plain, runes.ReplaceIllFormed())).Decode(a)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, plain) // reaches the checksum
	}
	if err != nil && !readkit.IsFatal(err) {
		err = fmt.Errorf("its %s is damaged (%w)", anchorName, err)
	}
	return a, err
}

// call is a call path. Calls are numbered depth first, which is the order of an exclusive metric's rows.
type call struct {
	id       int // in the anchor
	parent   int // or -1
	children []int
	region   *region
	frame    cct.Frame
	state    cct.State
	repeated bool // its time is also that of another call
}

func (a *anchor) calls() ([]call, error) {
	const callBytes = 512 // in a list that is growing
	var spent memlimit.Budget
	regions := map[int]*call{} // what all calls of each have in common
	for _, r := range a.Regions {
		if err := spent.Spend(1, callBytes); err != nil {
			return nil, err
		}
		regions[r.ID] = &call{region: r, frame: r.frame(), state: r.state()}
	}
	var calls []call
	var add func(nodes []*cnode, parent, depth int) error
	add = func(nodes []*cnode, parent, depth int) error {
		for _, n := range nodes {
			r, self := regions[n.Region], len(calls)
			if r == nil {
				return fmt.Errorf("its call path %d is of the unknown region %d", n.ID, n.Region)
			}
			if depth > cct.MaxDepth {
				return readkit.FatalError(
					"it has a call path deeper than the limit of %d; filter the recursive function out", cct.MaxDepth)
			}
			c := *r
			c.id, c.parent, c.frame.Name = n.ID, parent, r.frame.Name+n.parameters()
			if err := spent.Spend(1, callBytes+len(c.frame.Name)); err != nil {
				return err
			}
			calls = append(calls, c)
			if parent >= 0 {
				calls[parent].children = append(calls[parent].children, self)
			}
			if err := add(n.Children, self, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	err := add(a.Roots, -1, 1)
	return calls, err
}

func (n *cnode) parameters() string {
	var text strings.Builder
	for _, p := range n.Parameters {
		fmt.Fprintf(&text, " [%s=%s]", p.Key, p.Value)
	}
	return text.String()
}

func (r *region) frame() cct.Frame {
	f := readkit.TimerFrame(r.Name)
	if plain := readkit.TimerFrame(r.Mangled); plain.Symbol != "" {
		f = plain
	}
	if r.Line > 0 || strings.ContainsAny(r.File, "./") { // else it is a label, such as "MPI"
		f.Source = cct.Position{File: r.File, Line: max(r.Line, 0)}
	}
	return f
}

// rowOrder lists the calls in the order of the rows of a metric of some kind.
func rowOrder(calls []call, kind string) []int {
	order := make([]int, 0, len(calls))
	for i, c := range calls {
		if kind != inclusive || c.parent < 0 {
			order = append(order, i)
		}
		if kind == inclusive { // siblings lie together, but it is not breadth first
			order = append(order, c.children...)
		}
	}
	if kind == "SIMPLE" {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(calls[a].id, calls[b].id) })
	}
	return order
}

// process is a rank and its threads, which are sorted by number.
type process struct {
	rank    int
	host    string
	threads []location
}

// processes returns the ranks in order, and the number of all locations, threads or not.
func (a *anchor) processes() (list []process, width int, err error) {
	byRank := map[int]process{}
	var ids []int
	for queue := slices.Clone(a.System); len(queue) > 0; queue = append(queue[1:], queue[0].Children...) {
		for _, g := range queue[0].Groups {
			p := process{rank: g.Rank, host: strings.TrimPrefix(queue[0].Name, "node "),
				threads: byRank[g.Rank].threads}
			for _, l := range g.Locations {
				ids = append(ids, l.ID)
				if cmp.Or(g.Type, "process") == "process" && strings.HasSuffix(cmp.Or(l.Type, "thread"), "thread") {
					p.threads = append(p.threads, *l)
					byRank[g.Rank] = p
				}
			}
		}
	}
	if err := memlimit.Reserve(len(ids), readkit.RankBytes); err != nil {
		return nil, 0, err
	}
	slices.Sort(ids)
	for i, id := range ids {
		if id != i {
			return nil, 0, errors.New("its locations are not numbered in sequence")
		}
	}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		p := byRank[rank]
		slices.SortFunc(p.threads, func(a, b location) int { return cmp.Compare(a.Number, b.Number) })
		for i, t := range p.threads {
			if min(rank, t.Number) < 0 || max(rank, t.Number) >= readkit.MaxRank ||
				i > 0 && t.Number == p.threads[i-1].Number {
				return nil, 0, fmt.Errorf("its rank %d thread %d is out of range or occurs twice", rank, t.Number)
			}
		}
		list = append(list, p)
	}
	return list, len(ids), nil
}
