package sampler

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/wire"
)

const (
	fileSuffix = ".samples"
	// maxHeader holds a file's first chunk, which has two paths and a few names.
	maxHeader = 16 << 10
)

// Measurement is what the agent wrote during one run.
type Measurement struct {
	// Ranks is sorted by rank, and never empty.
	Ranks []*Rank
	// Selection is the value of `run --ranks`, if only some ranks were measured.
	Selection string
	launched  bool // the measured command was a launcher
	// Warnings name the files that were left out.
	Warnings []cct.Warning
}

// Rank is the files of the processes that make up one rank. A program that no
// launcher started is rank 0, with all its children.
type Rank struct {
	// Size is the number of bytes in the files.
	Size  int64
	first header
	paths []string
}

// Open reads the headers of the files in measurement folders, or of single
// files. All must come from one run.
func Open(paths ...string) (*Measurement, error) {
	m := &Measurement{}
	ranks := map[int]*Rank{}
	seen := map[fileKey][]string{}
	for _, path := range paths {
		files, err := m.list(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if err := m.include(file, ranks, seen, file == path); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(m.Warnings, func(a, b cct.Warning) int { return strings.Compare(a.Message, b.Message) })
	if len(ranks) > 1 {
		delete(ranks, -1) // the script that started the launcher
	} else if m.launched && ranks[-1] != nil {
		m.Warnings = append(m.Warnings, cct.Warning{Code: "missing_ranks", Message: "a launcher was measured, but no process with a rank, " +
			"so the figures may describe its helpers; put hpcimb after the launcher, as in `mpirun -n 4 hpcimb run -- ./app`"})
	}
	for _, rank := range slices.Sorted(maps.Keys(ranks)) {
		m.Ranks = append(m.Ranks, ranks[rank])
	}
	if len(m.Ranks) > 0 {
		return m, nil
	}
	if len(m.Warnings) > 0 {
		return nil, fmt.Errorf("no file can be read: %s", m.Warnings[0].Message)
	}
	return nil, fmt.Errorf("%s holds no samples: the program ended before the first one, or the agent was not "+
		"loaded into it; measure a run of at least a second, and try `hpcimb doctor`", strings.Join(paths, ", "))
}

// fileKey tells the files of a run apart, wherever they were copied.
type fileKey struct{ run, name string }

func (m *Measurement) list(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; name a folder that `hpcimb run` made", path, cause(err))
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; check its permissions", path, cause(err))
	}
	var files []string
	for _, entry := range entries {
		// Archives made on macOS hold a "._" twin of every file.
		if name := entry.Name(); strings.HasSuffix(name, fileSuffix) && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(path, name))
		}
	}
	manifest, err := readManifest(path)
	if err != nil && len(files) == 0 {
		return nil, fmt.Errorf("%s is not a measurement: it has no *%s files; name a folder that `hpcimb run` made", path, fileSuffix)
	}
	m.Selection, m.launched = cmp.Or(m.Selection, manifest.Selection), m.launched || manifest.Launches
	return files, nil
}

func (m *Measurement) include(path string, ranks map[int]*Rank, seen map[fileKey][]string, named bool) error {
	h, size, err := peek(path)
	if _, newer := errors.AsType[*wire.VersionError](err); newer {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	if named && errors.Is(err, wire.ErrForeign) {
		return fmt.Errorf("cannot read %s: %w; name a folder that `hpcimb run` made", path, err)
	}
	if err != nil {
		m.Warnings = append(m.Warnings, cct.Warning{Code: "truncated",
			Message: fmt.Sprintf("%s is left out, because %v; copy it again if it is a copy", path, err)})
		return nil
	}
	for other, paths := range seen { // any one will do: they all agree
		if other.run != h.run {
			return fmt.Errorf("%s and %s come from different runs; merge each run by itself", paths[0], path)
		}
		break
	}
	key := fileKey{h.run, fmt.Sprintf("%d %q %d %d %q", h.rank, h.host, h.pid, h.epoch, h.program)}
	for _, twin := range seen[key] {
		if isCopy(twin, path) {
			return fmt.Errorf("%s and %s hold the same process; give each file once", twin, path)
		}
	}
	seen[key] = append(seen[key], path)
	rank := ranks[h.rank]
	if rank == nil {
		rank = &Rank{first: h}
		ranks[h.rank] = rank
	}
	rank.paths = append(rank.paths, path)
	rank.Size += size
	return nil
}

// isCopy reports whether one file is a copy of the other, even one that was
// made before the other was complete.
func isCopy(a, b string) bool {
	first, errA := os.ReadFile(a)
	second, errB := os.ReadFile(b)
	return errA == nil && errB == nil && (bytes.HasPrefix(first, second) || bytes.HasPrefix(second, first))
}

func peek(path string) (h header, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return h, 0, cause(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return h, 0, cause(err)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxHeader))
	if err != nil {
		return h, 0, cause(err)
	}
	_, h, err = readHeader(data)
	return h, info.Size(), err
}

// cause strips the operation and path from a file error, which the caller names better.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Load reads the rank's files. A damaged one yields its whole chunks, and a
// warning in the profile.
func (r *Rank) Load() (*cct.Profile, error) {
	h := r.first
	p := &cct.Profile{Rank: max(h.rank, 0), Period: h.period, Metrics: h.metrics(), Traced: h.traced}
	d := newDecoder(p)
	var most int64 = -1
	// The order of the files must not depend on how they were named to Open.
	for _, path := range slices.SortedFunc(slices.Values(r.paths), byBaseName) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, cause(err))
		}
		file, h, err := readHeader(data)
		if err == nil && (h.period != p.Period || h.traced != p.Traced || !slices.Equal(h.events, r.first.events)) {
			err = fmt.Errorf("it was measured with other settings than %s; merge them separately", r.paths[0])
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		p.Ranks, p.Job = max(p.Ranks, h.ranks), cmp.Or(p.Job, h.job)
		before := len(p.Threads)
		d.add(human.Text(path), file, h)
		if cpu := totalCPU(p.Threads[before:], len(p.Metrics)); cpu > most {
			most, p.Program, p.Host = cpu, filepath.Base(h.program), h.host // not the wrapper script
		}
	}
	return p, nil
}

func byBaseName(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) }

func totalCPU(threads []cct.Thread, width int) (total int64) {
	for _, t := range threads {
		for i := cct.CPU; i < len(t.Costs); i += width {
			total += t.Costs[i]
		}
	}
	return total
}
