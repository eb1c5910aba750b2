//go:build linux && amd64

package acceptance

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stackCounts gives the samples at 100 Hz for each stack, as in "main;solve".
type stackCounts map[string]int64

func (counts stackCounts) folded(*testing.T) string {
	var text strings.Builder
	for stack, count := range counts {
		fmt.Fprintln(&text, stack, count)
	}
	return text.String()
}

func (counts stackCounts) pprof(t *testing.T) string {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "cpu", Unit: "milliseconds"}},
		PeriodType: &profile.ValueType{Type: "cpu", Unit: "milliseconds"}, Period: 10}
	for stack, count := range counts {
		sample := &profile.Sample{Value: []int64{10 * count}}
		for _, name := range slices.Backward(strings.Split(stack, ";")) {
			function := &profile.Function{ID: uint64(len(p.Function) + 1), Name: name}
			location := &profile.Location{ID: function.ID, Line: []profile.Line{{Function: function}}}
			p.Function, p.Location = append(p.Function, function), append(p.Location, location)
			sample.Location = append(sample.Location, location)
		}
		p.Sample = append(p.Sample, sample)
	}
	var data bytes.Buffer
	require.NoError(t, p.Write(&data))
	return data.String()
}

var foreignFormats = map[string]func(stackCounts, *testing.T) string{"folded": stackCounts.folded,
	"pprof": stackCounts.pprof}

// plant writes 12 ranks into the folder "in". Rank 10 solves for 22 s and the
// others for 10 s, so balancing saves 11 s. They wait in a function, unless it is "".
func (w *workspace) plant(encode func(stackCounts, *testing.T) string, wait string) {
	require.NoError(w.t, os.Mkdir(w.path("in"), 0o777))
	for rank := range 12 {
		counts := stackCounts{"main;step;solve": 1000, "main;step;assemble": 3000}
		if rank == 10 {
			counts["main;step;solve"] = 2200
		} else if wait != "" {
			counts["main;step;"+wait] = 1200
		}
		w.write(fmt.Sprintf("in/app-v2.%d.prof", rank), encode(counts, w.t))
	}
}

func TestPlantedImbalanceInOtherFormats(t *testing.T) {
	t.Parallel()
	for name, encode := range foreignFormats {
		for _, wait := range []string{"MPI_Barrier", "MPI_Allreduce", ""} {
			t.Run(name+" "+wait, func(t *testing.T) {
				w := newWorkspace(t)
				w.plant(encode, wait)
				w.run(hpcimb, "merge", "in", "--strict", "-o", "db")
				report := w.report("db")
				assert.InDelta(t, 11, report.WasteSeconds, 0.01)
				require.Len(t, report.Findings, 1)
				assert.Equal(t, []string{"main", "step", "solve"}, report.Findings[0].Path)
				assert.Equal(t, 10, report.Findings[0].Heaviest[0].Rank)
				warnings := warningsByCode(report.Warnings)
				assert.Contains(t, warnings, "no_order")
				assert.Contains(t, warnings, map[string]string{"folded": "assumed_rate", "pprof": "cpu_only"}[name])
				assert.NotContains(t, warnings, "no_traces")
			})
		}
	}
}

func TestRateAndRankPattern(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	files := []string{w.write("node1.3.txt", "main;solve 500\n"), w.write("node2.0.txt", "main;solve 250\n")}
	o := w.try(words(hpcimb, "merge", files)...)
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "--rank-pattern")
	rows := w.export(".", "--rank-pattern", `\.(\d+)\.`, "--rate", "250")
	assert.Equal(t, []string{"0.0", "3.0"}, rows.workers())
	assert.InDelta(t, 3, rows.wall(), 1e-9)
	assert.Equal(t, 2, w.try(hpcimb, "report", files[0], "--rate", "-1").status)
}

func TestGperftoolsProfileIsNamedFromItsBinary(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("app.c", "int kernel(int x) { return x * x; }\nint main(int n, char **v) { return kernel(n); }\n")
	for flag, base := range map[string]uint64{"-no-pie": 0, "-pie": 0x555500000000} {
		w.run("cc", "-g", "-fPIC", flag, "app.c", "-o", "app")
		program, err := elf.Open(w.path("app"))
		require.NoError(t, err)
		symbols, err := program.Symbols()
		require.NoError(t, err)
		kernel := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "kernel" })]
		code := program.Progs[slices.IndexFunc(program.Progs, func(p *elf.Prog) bool {
			return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0
		})]
		require.NoError(t, program.Close())
		data, err := binary.Append(nil, binary.LittleEndian,
			[]uint64{0, 3, 0, 10000, 0, 200, 1, base + kernel.Value, 0, 1, 0})
		require.NoError(t, err)
		w.write("cpu.prof", fmt.Sprintf("%s%08x-%08x r-xp %08x 08:01 1 %s\n", data, base+code.Vaddr,
			base+code.Vaddr+code.Memsz, code.Off, w.path("app")))
		assert.InDelta(t, 2, w.export("cpu.prof").under("kernel").wall(), 1e-9, flag)
	}
}
