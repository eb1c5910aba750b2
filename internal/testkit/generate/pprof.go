package generate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure"
)

// moduleSpan is the distance between the modules in a profile's address space.
const moduleSpan = 1 << 32

// WritePprof writes each rank's samples as a symbolised CPU profile, rank-N.pb.gz.
func (j *Job) WritePprof(ctx context.Context, folder string) error {
	resolver := structure.NewResolver(structure.Options{})
	err := j.writeRanks(ctx, folder, "rank-%d.pb.gz", func(r *recorder) ([]byte, error) {
		var data bytes.Buffer
		err := j.profile(r, resolver).Write(&data)
		return data.Bytes(), err
	})
	return cmp.Or(err, resolver.Close())
}

// A profiler builds one rank's profile.
type profiler struct {
	*profile.Profile
	resolver  *structure.Resolver
	mappings  map[*module]*profile.Mapping
	locations map[*site]*profile.Location
	functions map[string]*profile.Function
}

func (j *Job) profile(r *recorder, resolver *structure.Resolver) *profile.Profile {
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	p := &profiler{
		&profile.Profile{
			SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, cpu},
			PeriodType: cpu, Period: int64(period), TimeNanos: launch, DurationNanos: int64(j.Truth.Elapsed),
		},
		resolver, map[*module]*profile.Mapping{}, map[*site]*profile.Location{}, map[string]*profile.Function{},
	}
	for i, m := range []*module{&j.program.application, &j.program.mpi} {
		id := uint64(i + 1)
		p.mappings[m] = &profile.Mapping{
			ID: id, Start: id * moduleSpan, Limit: id*moduleSpan + moduleSpan/2, File: m.path,
			BuildID:      hex.EncodeToString(m.buildID),
			HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
		}
		p.Mapping = append(p.Mapping, p.mappings[m])
	}
	for leaf, count := range r.samples {
		if count == 0 {
			continue
		}
		sample := &profile.Sample{Value: []int64{int64(count), int64(count) * p.Period}}
		for at := int32(leaf); at != 0; at = r.nodes[at].parent {
			sample.Location = append(sample.Location, p.location(r.nodes[at].site))
		}
		p.Sample = append(p.Sample, sample)
	}
	return p.Profile
}

func (p *profiler) location(s *site) *profile.Location {
	if l := p.locations[s]; l != nil {
		return l
	}
	mapping := p.mappings[s.module]
	l := &profile.Location{ID: uint64(len(p.Location) + 1), Mapping: mapping, Address: mapping.Start + s.address}
	resolved := p.resolver.Resolve(cct.Module{Path: s.module.path},
		cct.Address{Value: s.address, Return: s.callee != nil})
	position := resolved.Position
	for _, frame := range slices.Backward(resolved.Frames) {
		if frame.Kind != cct.Loop {
			l.Line = append(l.Line,
				profile.Line{Function: p.function(frame.Name, position.File), Line: int64(position.Line)})
			position = frame.Call
		}
	}
	p.Location, p.locations[s] = append(p.Location, l), l
	return l
}

func (p *profiler) function(name, file string) *profile.Function {
	f := p.functions[name]
	if f == nil {
		f = &profile.Function{ID: uint64(len(p.Function) + 1), Name: name, SystemName: name, Filename: file}
		p.Function, p.functions[name] = append(p.Function, f), f
	}
	return f
}
