// Package perfscript reads the text that `perf script` prints of a recording
// with call stacks. Threads are workers, and the processes of an MPI run are
// ranks. Of several files, each is one rank.
package perfscript

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/input/unzip"
)

// Codes of warnings.
const (
	codeOffCPU         = "off_cpu_unknown"
	codeNoLines        = "no_lines_for_binary"
	codeOtherProcesses = "other_processes"
	codeAssumedRanks   = "assumed_ranks"
)

const (
	recordCommand = "perf record --call-graph dwarf --switch-events PROGRAM"
	scriptCommand = "perf script --header --show-switch-events -F +pid"
)

// Format is the entry for perf's text. A raw perf.data is recognised only to say
// how to convert it, and not if the text lies beside it.
var Format = readkit.Format{Name: "the output of perf script", IsFile: sniff, MayBeFile: isRaw, Many: true, Open: open}

func isRaw(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PERFILE2")) || bytes.HasPrefix(head, []byte("2ELIFREP"))
}

// sniff looks for perf's header, or for an event or a frame in the first few lines.
func sniff(head []byte) bool {
	const patience = 8 // lines, for what perf or a job script printed first
	lines := readkit.Lines(bytes.NewReader(head))
	for seen := 0; seen < patience && lines.Scan(); {
		line := bytes.TrimSpace(lines.Bytes())
		switch {
		case bytes.IndexByte(line, 0) >= 0:
			return false
		case bytes.HasPrefix(line, []byte("# captured on")), eventLine.Match(line), wholeFrame.Match(line):
			return true
		case len(line) > 0 && line[0] != '#':
			seen++
		}
	}
	return false
}

func open(r readkit.Request) (*readkit.Contents, error) {
	if len(r.Paths) > 1 {
		return openRanks(r)
	}
	rec, err := load(r.Paths[0], r.Rate)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", r.Paths[0], err)
	}
	threads, warnings := rec.program()
	ranks, assumed := rec.ranks(threads)
	parts := make([]readkit.Part, len(ranks))
	for rank, threads := range ranks {
		parts[rank] = readkit.Part{Path: r.Paths[0], Rank: rank, Load: func() (*cct.Profile, error) {
			return rec.profile(rank, threads, rec.otherEvents())
		}}
	}
	return &readkit.Contents{Sources: readkit.Sources(parts), Warnings: slices.Concat(warnings, assumed)}, nil
}

// openRanks takes each file for a rank. perf's clock starts when its host does,
// so the order of events is kept only if the files say that they share one.
func openRanks(r readkit.Request) (*readkit.Contents, error) {
	hosts := make([]string, len(r.Paths))
	raw := make([]bool, len(r.Paths))
	lives := make([]readkit.Lifetime, len(r.Paths))
	readkit.Each(len(hosts), func(i int) {
		head, _ := unzip.Head(r.Paths[i], readkit.HeadSize) // the error comes again with the full reading
		raw[i] = isRaw(head)
		if hostLine.Match(head) {
			hosts[i] = string(hostLine.FindSubmatch(head)[1])
		}
		if m := timeLines.FindSubmatch(head); m != nil {
			lives[i] = readkit.Lifetime{Path: r.Paths[i], Host: hosts[i],
				Start: time.Duration(parseTime(string(m[1]))), End: time.Duration(parseTime(string(m[2])))}
		}
	})
	if i := slices.Index(raw, true); i >= 0 {
		return nil, fmt.Errorf("cannot read %s: %w", r.Paths[i], rawData(r.Paths[i]))
	}
	workers, warnings, err := readkit.Workers(r.Paths, r.RankPattern)
	if err != nil {
		return nil, err
	}
	oneClock := hosts[0] != "" && len(slices.Compact(hosts)) == 1
	if oneClock {
		lives = slices.DeleteFunc(lives, func(l readkit.Lifetime) bool { return l.End == 0 })
		warnings = append(warnings, readkit.CheckOverlap(lives)...)
	} else {
		warnings = append(warnings, readkit.NoOrder("perf's files from several hosts, or without --header,"))
	}
	parts := make([]readkit.Part, len(r.Paths))
	for i, path := range r.Paths {
		parts[i] = readkit.Part{Path: path, Rank: workers[i].Rank, Load: func() (*cct.Profile, error) {
			return loadRank(path, workers[i].Rank, r.Rate, oneClock)
		}}
	}
	return &readkit.Contents{Sources: readkit.Sources(parts), Warnings: warnings}, nil
}

func loadRank(path string, rank int, rate float64, oneClock bool) (*cct.Profile, error) {
	rec, err := load(path, rate)
	if err != nil {
		return nil, err
	}
	threads, warnings := rec.program()
	if ranks, _ := rec.ranks(threads); len(ranks) > 1 {
		return nil, readkit.FatalError("it holds %d MPI processes, but of several files each must be one rank; "+
			"merge it by itself, or start perf under the launcher, once for each rank", len(ranks))
	}
	p, err := rec.profile(rank, threads, nil)
	if err != nil {
		return nil, err
	}
	p.Warnings = append(p.Warnings, warnings...)
	if !oneClock {
		forgetOrder(p)
	}
	return p, nil
}

// forgetOrder drops a profile's traces, and makes it start when all others do.
func forgetOrder(p *cct.Profile) {
	start := p.Threads[0].Start
	for _, t := range p.Threads {
		start = min(start, t.Start)
	}
	for i := range p.Threads {
		t := &p.Threads[i]
		t.Start, t.End = t.Start-start, t.End-start
	}
	dropTraces(p)
}

func dropTraces(p *cct.Profile) {
	for i := range p.Threads {
		p.Threads[i].Trace = nil
	}
	p.Traced = false
}

func rawData(path string) error {
	return readkit.FatalError("it is perf's own binary file; convert it with `%s -i %s > perf.txt`, and give that",
		scriptCommand, path)
}

func load(path string, rate float64) (*recording, error) {
	if head, _ := unzip.Head(path, len("PERFILE2")); isRaw(head) {
		return nil, rawData(path)
	}
	file, err := unzip.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parse(file, rate)
}
