//go:build linux && amd64

package acceptance

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/sampler"
)

// measure runs a command that must succeed under `hpcimb run` with any flags,
// and returns the new measurement folder and what the command printed.
func (w *workspace) measure(command []string, flags ...string) (folder string, o outcome) {
	w.t.Helper()
	folder = fmt.Sprintf("measured-%d", len(w.glob("measured-*"))+1)
	return folder, w.run(words(hpcimb, "run", "--quiet", "-o", folder, flags, "--", command)...)
}

// onlySamples returns the content of the samples file of a measurement of one process.
func (w *workspace) onlySamples(folder string) string {
	w.t.Helper()
	files := w.glob(folder + "/*.samples")
	require.Len(w.t, files, 1)
	return w.read(files[0])
}

// decode runs hpcimb with the arguments and --format json. If the test fails, its log shows the output.
func (w *workspace) decode(into any, args ...any) {
	w.t.Helper()
	argv := words(args...)
	text := w.run(words(hpcimb, argv, "--format", "json")...).stdout
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("hpcimb %s:\n%s", strings.Join(argv, " "), text)
		}
	})
	require.NoError(w.t, json.Unmarshal([]byte(text), into))
}

// report returns the JSON report on a measurement folder or a database.
func (w *workspace) report(input string, flags ...string) (r *blame.Report) {
	w.t.Helper()
	w.decode(&r, "report", input, flags)
	return r
}

// warningsByCode joins the messages that have the same code.
func warningsByCode(warnings []cct.Warning) map[string]string {
	messages := map[string]string{}
	for _, warning := range warnings {
		messages[warning.Code] += warning.Message + "\n"
	}
	return messages
}

// warnings returns those of the report on a measurement folder or a database, by code.
func (w *workspace) warnings(input string) map[string]string {
	w.t.Helper()
	return warningsByCode(w.report(input).Warnings)
}

// row is a line of `hpcimb export --format csv`. Its values are exclusive.
type row struct {
	rank, thread int
	path         []string
	activity     string
	wall, cpu    float64
	samples      float64
}

type table []row

// export returns the CSV of a measurement folder or a database.
func (w *workspace) export(input string, flags ...string) table {
	w.t.Helper()
	text := w.run(words(hpcimb, "export", input, "--format", "csv", flags)...).stdout
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(w.t, err)
	require.NotEmpty(w.t, records)
	require.Equal(w.t, []string{"rank", "thread", "path", "activity", "wall_seconds", "cpu_seconds"}, records[0][:6])
	var rows table
	for _, r := range records[1:] {
		rows = append(rows, row{int(w.number(r[0])), int(w.number(r[1])), strings.Split(r[2], ";"), r[3],
			w.number(r[4]), w.number(r[5]), w.number(r[slices.Index(records[0], "samples")])})
	}
	return rows
}

func (w *workspace) number(text string) float64 {
	w.t.Helper()
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	require.NoError(w.t, err)
	return value
}

// passes reports whether a path has frames that contain the names, in that order.
func passes(path []string, names ...string) bool {
	for _, frame := range path {
		if len(names) > 0 && strings.Contains(frame, names[0]) {
			names = names[1:]
		}
	}
	return len(names) == 0
}

func (rows table) where(keep func(row) bool) table {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

// under keeps the rows whose paths pass the names.
func (rows table) under(names ...string) table {
	return rows.where(func(r row) bool { return passes(r.path, names...) })
}

func (rows table) doing(activity string) table {
	return rows.where(func(r row) bool { return r.activity == activity })
}

func (rows table) wall() (seconds float64) {
	for _, r := range rows {
		seconds += r.wall
	}
	return seconds
}

func (rows table) cpu() (seconds float64) {
	for _, r := range rows {
		seconds += r.cpu
	}
	return seconds
}

// distinct returns the sorted values that a property of the rows takes.
func (rows table) distinct(property func(row) string) []string {
	var values []string
	for _, r := range rows {
		values = append(values, property(r))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// workers lists those that have rows, as "RANK.THREAD".
func (rows table) workers() []string {
	return rows.distinct(func(r row) string { return fmt.Sprintf("%d.%d", r.rank, r.thread) })
}

// paths lists the rows' paths, joined by ";".
func (rows table) paths() []string {
	return rows.distinct(func(r row) string { return strings.Join(r.path, ";") })
}

// profileIn reads a measurement without ranks as it is, with the threads that a merge would leave out.
func (w *workspace) profileIn(folder string) *cct.Profile {
	w.t.Helper()
	measured, err := sampler.Open(w.path(folder))
	require.NoError(w.t, err)
	profile, err := measured.Ranks[0].Load()
	require.NoError(w.t, err)
	return profile
}

func (w *workspace) threadsIn(folder string) []cct.Thread { return w.profileIn(folder).Threads }
