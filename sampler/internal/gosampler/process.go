package gosampler

import (
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/sampler/internal/perfring"
)

// process is one process image.
type process struct {
	// measured is true of Go programs, other than Go's own tools, and of their descendants.
	measured bool
	program  *module // nil until it is mapped
	threads  int
	procs    *int       // its GOMAXPROCS, if it is a Go program
	setting  uint64     // where its memory holds that, or 0
	mappings []*mapping // later ones hide earlier ones
}

type mapping struct {
	perfring.Record
	module *module // nil if it cannot be read
}

func (p *process) mappingAt(address uint64) *mapping {
	for _, m := range slices.Backward(p.mappings) {
		if address-m.Start < m.Length {
			return m
		}
	}
	return nil
}

// site turns an address within m, which may be nil, into the linker's.
func (m *mapping) site(address uint64, call bool) (site, bool) {
	if m == nil || m.module == nil {
		return site{}, false
	}
	for _, s := range m.module.code {
		if offset := address - m.Start + m.Offset - s.Off; offset < s.Filesz {
			return site{m.module, s.Vaddr + offset, call}, true
		}
	}
	return site{}, false
}

func (r *recorder) fork(e *perfring.Record) {
	p := r.processes[e.Parent]
	if p == nil {
		return
	}
	if e.PID != e.Parent {
		p = &process{measured: p.measured, program: p.program, mappings: slices.Clone(p.mappings)}
	}
	r.join(p, e)
}

func (r *recorder) exec(e *perfring.Record) {
	old := r.processes[e.PID]
	r.join(&process{measured: old != nil && old.measured}, e)
	r.setState(e.TID, e.Time, true, true)
}

// join adds a record's thread to a process.
func (r *recorder) join(p *process, e *perfring.Record) {
	r.exit(e.TID)
	r.processes[e.PID], r.threads[e.TID] = p, &thread{process: p}
	p.threads++
	if p.measured {
		r.alive++
	}
}

func (r *recorder) exit(tid int) {
	t := r.threads[tid]
	if t == nil {
		return
	}
	delete(r.threads, tid)
	delete(r.active, tid)
	t.process.threads--
	if t.process.measured {
		r.alive--
	}
	if t.process.threads == 0 {
		for pid, p := range r.processes {
			if p == t.process {
				delete(r.processes, pid)
			}
		}
	}
}

// mapped notes new code. The first of an image is its program.
func (r *recorder) mapped(e *perfring.Record) {
	p := r.processes[e.PID]
	if p == nil || p.program != nil && !p.measured {
		return
	}
	m := &mapping{Record: *e}
	if strings.HasPrefix(e.Path, "/") && e.Path != "//anon" {
		m.module = r.open(e.Path)
	}
	p.mappings = append(p.mappings, m)
	if p.program != nil || m.module == nil {
		return
	}
	p.program = m.module
	if p.program.build == nil {
		return
	}
	if !p.measured {
		p.measured, r.alive = true, r.alive+p.threads
	}
	p.procs = new(maxProcs(e.PID, p.program.build))
	r.procs = append(r.procs, p.procs)
	if middle, ok := m.site(e.Start+e.Length/2, false); ok && p.program.setting != 0 {
		p.setting = p.program.setting + e.Start + e.Length/2 - middle.address
	}
	r.out.start(p.program.path, e.PID)
	if period := int64(r.Period); r.next == 0 {
		r.next = (max(e.Time, r.Begin)/period + 1) * period // the same instants for all ranks of a host
	}
}
