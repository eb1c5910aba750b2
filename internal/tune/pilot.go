package tune

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/numlist"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/internal/system/inherit"
	"github.com/hpcimb/hpcimb/internal/tune/runner"
	"github.com/hpcimb/hpcimb/sampler"
)

const (
	// Any runtime prints its banner when so asked, even one that the sampler cannot see.
	askBanner, banner = "OMP_DISPLAY_ENV=true", "OPENMP DISPLAY ENVIRONMENT"
	// launcherCPU is more than a launcher and its scripts use, which are not sampled.
	launcherCPU = 500 * time.Millisecond
)

// pilotRun runs the baseline under the sampler, which traces its loops. What was not seen
// counts as absent only if nothing suggests that it was hidden.
func (h *host) pilotRun(ctx context.Context, limit func() time.Duration) (runner.Outcome, openMP, error) {
	scratch, err := h.folder()
	if err != nil {
		return runner.Outcome{}, openMP{}, err
	}
	folder := filepath.Join(scratch, "pilot")
	defer func() { _ = os.RemoveAll(folder) }()
	job := runner.Job{Command: h.plan.command(nil), Env: inherit.Environ(), Watch: banner}
	session, err := sampler.Prepare(job.Command,
		sampler.Options{Folder: folder, NoTraces: true, Trace: []string{"loops"}})
	sampled, isGo := err == nil && !session.Stays(), err == nil && session.Stays()
	if sampled {
		job.Command, job.Env = session.Command()
	}
	job.Env, _ = h.plan.environment(nil, append(job.Env, askBanner))
	job.Limit = limit()
	if job.Limit == noTime {
		return runner.Outcome{Stopped: true}, openMP{}, nil
	}
	o, err := runner.Run(ctx, job, h.input)
	switch {
	case err != nil || o.Stopped || o.Failure != "":
		return o, openMP{}, err
	case sampled:
		return o, inspect(ctx, folder, o), nil
	case !o.Saw && (isGo || isStatic(job.Command[0]) && !holdsRuntime(job.Command[0])):
		return o, openMP{}, nil
	}
	return o, openMP{doubt: "the sampler cannot measure this program here (`hpcimb run` says why)"}, nil
}

// inspect reads the pilot run's measurement.
func inspect(ctx context.Context, folder string, o runner.Outcome) openMP {
	unread := openMP{doubt: "the sampler did not measure all of it"}
	seen, err := summariseProcesses(folder)
	if err != nil {
		return unread
	}
	use := openMP{used: seen.team, crowded: seen.crowded}
	report, err := tracedLoops(ctx, folder)
	if err != nil {
		return unread
	}
	for _, l := range report.Loops {
		use.used = true
		if !l.AtRuntime {
			continue
		}
		if schedule := l.Schedule.String(); !slices.Contains(use.schedules, schedule) {
			use.schedules = append(use.schedules, schedule)
		}
		if l.Space != nil {
			use.share = max(use.share, l.Space.Count/uint64(max(l.Team, 1)))
		}
	}
	lost := slices.ContainsFunc(report.Warnings, func(w cct.Warning) bool { return w.Code != "loops_folded" })
	switch {
	case len(use.schedules) > 0:
	case lost || seen.partial || o.CPU > 2*seen.cpu+launcherCPU:
		return unread
	case slices.ContainsFunc(seen.modules, holdsRuntime):
		return openMP{doubt: "its OpenMP runtime is linked statically"}
	case !use.used && o.Saw && !slices.ContainsFunc(seen.modules, needsRuntime):
		return openMP{doubt: "it has an OpenMP runtime that was idle or cannot be traced"}
	}
	return use
}

// tracedLoops gives an empty report if there are none.
func tracedLoops(ctx context.Context, folder string) (*loops.Report, error) {
	options := pipeline.Defaults()
	options.NoSource = true
	result, err := pipeline.Merge(ctx, []string{folder}, options)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	data, err := result.Data()
	if err != nil {
		return nil, err
	}
	report, err := loops.Analyse(data, loops.Options{Brief: true})
	if errors.Is(err, loops.ErrNoLoops) {
		return &loops.Report{}, nil
	}
	return report, err
}

// processSummary is what a measurement says of its processes.
type processSummary struct {
	team, crowded, partial bool
	cpu                    time.Duration
	modules                []string
}

func summariseProcesses(folder string) (c processSummary, err error) {
	m, err := measurement.Open(folder)
	if err != nil {
		return c, err
	}
	c.partial = len(m.Warnings) > 0
	type place struct {
		host string
		cpu  int
	}
	owners := map[place]int{}
	for _, rank := range m.Ranks {
		p, err := rank.Skim()
		if err != nil {
			return c, err
		}
		truncated := slices.ContainsFunc(p.Warnings, cct.HasCode(cct.Truncated))
		c.partial = c.partial || truncated || p.Ranks > len(m.Ranks)
		for _, module := range p.Modules {
			if !slices.Contains(c.modules, module.Path) {
				c.modules = append(c.modules, module.Path)
			}
		}
		for _, t := range p.Threads {
			for i := cct.CPU; i < len(t.Costs); i += len(p.Metrics) {
				c.cpu += time.Duration(t.Costs[i])
			}
			if !t.Team {
				continue
			}
			c.team = true
			for _, cpu := range cpus(t.CPUs) {
				owner, taken := owners[place{p.Host, cpu}]
				c.crowded = c.crowded || taken && owner != p.Rank
				owners[place{p.Host, cpu}] = p.Rank
			}
		}
	}
	return c, nil
}

func cpus(list string) (numbers []int) {
	parsed, _ := numlist.Parse(list) // an unknown list is empty
	for _, r := range parsed {
		for cpu := r.First; cpu <= r.Last; cpu += r.Step {
			numbers = append(numbers, cpu)
		}
	}
	return numbers
}
