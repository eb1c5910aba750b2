// Package cubex reads the profiles of Score-P and Scalasca, in the format of Cube 4.
//
// A file is a tar archive. Its anchor.xml describes metrics, call paths and
// locations. For each metric N, N.data has a row of all locations' values for each
// call path that N.index lists. A rank is thus a column, spread over the whole
// file, and ranks are read in batches of bounded size.
package cubex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Format is the entry for Cube files, and for the folders of experiments that hold one.
var Format = readkit.Format{
	Name:     "a Score-P or Scalasca profile",
	IsFolder: func(path string) bool { return bestIn(path) != "" },
	IsFile:   sniff,
	Open:     open,
}

var memberName = regexp.MustCompile(`^(\d+\.(data|index)|anchor\.xml|remapping\.spec)$`)

func sniff(head []byte) bool {
	found, _ := members(bytes.NewReader(head), int64(len(head))) // the head is cut, of course
	for name := range found {
		if memberName.MatchString(name) {
			return true
		}
	}
	return false
}

// bestIn returns the file of an experiment that tells the most, or "".
func bestIn(folder string) string {
	for _, name := range []string{"scout.cubex", "trace.cubex", "profile.cubex", "summary.cubex"} {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil && info.Mode().IsRegular() {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

func open(r readkit.Request) (*readkit.Contents, error) {
	path := cmp.Or(bestIn(r.Paths[0]), r.Paths[0])
	stored, err := store(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	c, err := newCube(stored)
	if err != nil {
		return nil, unreadable(path, err)
	}
	contents := &readkit.Contents{Warnings: c.warnings}
	batches := newBatches(c, batchValues)
	for i := range c.processes {
		contents.Sources = append(contents.Sources, readkit.Source(func() (*cct.Profile, error) {
			p, err := batches.profile(i)
			if err != nil {
				return nil, unreadable(path, err)
			}
			return p, nil
		}))
	}
	return contents, nil
}

func unreadable(path string, cause error) error {
	if readkit.IsFatal(cause) {
		return fmt.Errorf("cannot read %s: %w", path, cause)
	}
	return fmt.Errorf("cannot read %s: %w; copy it again if it is a copy, or measure again", path, cause)
}

// cube is a file without its values.
type cube struct {
	stored    storage
	calls     []call
	processes []process
	width     int      // of a row, in locations
	all       []*table // that have values of a known type
	time      *table
	waits     []*table // parts of the time
	extras    []*table
	period    time.Duration
	warnings  []cct.Warning
	budget    memlimit.Budget
}

func newCube(stored storage) (*cube, error) {
	c := &cube{stored: stored}
	if err := stored(c.describe); err != nil {
		return nil, err
	}
	if c.time == nil {
		return nil, readkit.FatalError("it has no values of the metric time; give the profile.cubex that Score-P wrote")
	}
	c.interpret()
	return c, stored(c.findPeriod)
}

// hits is the metric of Score-P's own sampling, with which functions are not timed exactly.
const hits = "hits"

// findPeriod takes the time between samples, if there are any, from the first thread.
func (c *cube) findPeriod(archive io.ReaderAt, _ int64) error {
	c.period = cct.Exact
	at := slices.IndexFunc(c.extras, func(t *table) bool { return t.Name == hits })
	if at < 0 {
		return nil
	}
	var sums [2]float64
	for i, t := range []*table{c.time, c.extras[at]} {
		stored, err := t.read(archive, []int{c.processes[0].threads[0].ID}, len(c.calls))
		if err != nil {
			return err
		}
		own, _ := t.exclusive(c.calls, stored) // faults are reported with the rank
		for _, value := range own {
			sums[i] += value
		}
	}
	c.period = time.Duration(max(readkit.Cost(1e9*sums[0]/max(sums[1], 1)), 1))
	return nil
}

func (c *cube) describe(archive io.ReaderAt, size int64) error {
	files, err := members(archive, size)
	if err != nil {
		return err
	}
	if files[anchorName].size == 0 {
		return errors.New("it has no " + anchorName)
	}
	a, err := readAnchor(files[anchorName].in(archive))
	if err != nil {
		return err
	}
	c.calls, err = a.calls()
	if err != nil {
		return err
	}
	c.processes, c.width, err = a.processes()
	if err != nil {
		return err
	}
	if len(c.calls) == 0 || len(c.processes) == 0 {
		return errors.New("it has no call paths or no threads")
	}
	return c.addMetrics(archive, files, a.Metrics, false)
}

func (c *cube) addMetrics(archive io.ReaderAt, files map[string]member, list []*metric, nested bool) error {
	for _, m := range list {
		index, indexed := files[fmt.Sprint(m.ID, ".index")]
		data, filled := files[fmt.Sprint(m.ID, ".data")]
		if values, known := typeOf(m.Type); known && (indexed || filled) {
			const rowBytes = 64 // for its call and its place
			if err := cmp.Or(readkit.CheckMetrics(len(c.all)+1), c.budget.Spend(len(c.calls), rowBytes)); err != nil {
				return err
			}
			t := &table{metric: *m, valueType: values, rowSize: int64(c.width * values.size)}
			if err := t.readIndex(index.in(archive), rowOrder(c.calls, m.Kind)); err != nil {
				return t.fault(err)
			}
			if err := t.findRows(archive, data); err != nil {
				return t.fault(err)
			}
			c.assign(t, nested)
		}
		if err := c.addMetrics(archive, files, m.Children, true); err != nil {
			return err
		}
	}
	return nil
}

// assign decides what becomes of a metric.
func (c *cube) assign(t *table, nested bool) {
	c.all = append(c.all, t)
	_, wait := waitStates[t.Name]
	switch {
	case !t.additive, len(t.rows) == 0, strings.HasPrefix(t.Name, "task_migration_"): // corrections, of either sign
	case t.Name == "time":
		c.time = t
	case wait:
		c.waits = append(c.waits, t)
	case !nested || t.Unit != "sec": // the remapper's many shares of the time are what activities tell
		c.extras = append(c.extras, t)
	}
}

// interpret settles the calls' states, and says what the file cannot tell.
func (c *cube) interpret() {
	measured := func(prefix string) bool {
		return slices.ContainsFunc(c.waits, func(t *table) bool {
			return t.Name != idleThreads && strings.HasPrefix(t.Name, prefix)
		})
	}
	refine(c.calls, measured("mpi_"), measured("omp_"))
	warn := func(code, message string) { c.warnings = append(c.warnings, cct.Warning{Code: code, Message: message}) }
	c.warnings = []cct.Warning{readkit.NoOrder("Cube profiles")}
	waitsInMPI := func(c call) bool { return c.region.Paradigm == "mpi" && c.waits() }
	if !measured("mpi_") && slices.ContainsFunc(c.calls, waitsInMPI) {
		c.warnings = append(c.warnings,
			readkit.NoWaitStates("the scout.cubex of Scalasca's trace analysis tells them apart"))
	}
	if markTasks(c.calls) {
		warn("left_out",
			"the tree TASKS is left out, since it repeats the time of tasks; each task counts as work where it ran")
	}
	aggregated := func(l location) bool { return strings.Contains(l.Name, "aggregated") }
	others, pooled := c.width, false
	for _, p := range c.processes {
		others -= len(p.threads)
		pooled = pooled || slices.ContainsFunc(p.threads, aggregated)
	}
	if others > 0 {
		warn("left_out", "only threads are compared, which leaves out "+textfmt.Count(others, "location")+
			" of devices or counters")
	}
	if pooled {
		warn("pooled_threads",
			"Score-P has added up threads, and a sum is taken for one worker, so the times are too long; "+
				"measure with SCOREP_PROFILING_FORMAT=cube4")
	}
}
