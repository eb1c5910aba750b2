package tune

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/tune/search"
)

// Plan is what to search, and how. It is saved with the runs.
type Plan struct {
	Command  []string        `json:"command"`
	Folder   string          `json:"folder"` // in which it runs
	Knobs    []Knob          `json:"knobs"`
	Strategy search.Strategy `json:"strategy"`
	Seed     uint64          `json:"seed"`
	Budget   Budget          `json:"budget"`
	// TimeoutSeconds is the limit for a run, or 0 for one that follows the baseline's time.
	TimeoutSeconds float64 `json:"timeout_seconds"`
	// Input says that there was standard input to repeat.
	Input bool `json:"input"`
	// Warnings tell which knobs were left out, and why.
	Warnings []cct.Warning `json:"warnings"`
}

// NewPlan checks a command against the texts of --knob and --baseline. With
// defaults it adds the OpenMP knobs. Any error is the user's.
func NewPlan(command, knobs, baselines []string, defaults bool) (*Plan, error) {
	p := &Plan{Command: command, Strategy: search.Auto, Budget: DefaultBudget(), Warnings: []cct.Warning{}}
	for _, text := range knobs {
		k, err := parseKnob(text)
		if err != nil {
			return nil, fmt.Errorf("--knob %s: %w", text, err)
		} else if p.knob(k.Name) != nil {
			return nil, fmt.Errorf("--knob names %s twice; list all its values in one", k.Name)
		}
		p.Knobs = append(p.Knobs, k)
	}
	if err := p.findPlaceholders(); err != nil {
		return nil, err
	}
	for _, k := range defaultKnobs() {
		if defaults && p.knob(k.Name) == nil {
			p.Knobs = append(p.Knobs, k)
		}
	}
	if len(p.Knobs) == 0 {
		return nil, errors.New("there is nothing to vary; add a --knob, as in --knob BLOCK=16,32,64")
	}
	if err := p.setBaselines(baselines); err != nil {
		return nil, err
	}
	p.noteOverridden()
	return p, nil
}

func (p *Plan) knob(name string) *Knob {
	if i := slices.IndexFunc(p.Knobs, func(k Knob) bool { return k.Name == name }); i >= 0 {
		return &p.Knobs[i]
	}
	return nil
}

func (p *Plan) findPlaceholders() (err error) {
	substitute(p.Command, func(name string) string {
		if k := p.knob(name); k != nil {
			k.InCommand = true
		} else if err == nil {
			err = fmt.Errorf("the command has {%s}, but there is no such knob; add --knob %[1]s=VALUES, "+
				"or write {{%[1]s}} for the text itself", name)
		}
		return ""
	})
	return err
}

func (p *Plan) setBaselines(given []string) error {
	for i, k := range p.Knobs {
		if value, set := os.LookupEnv(k.Name); set && k.isVariable() {
			p.Knobs[i].Baseline = &value
		} else if k.InCommand {
			p.Knobs[i].Baseline = &k.Values[0]
		}
	}
	for _, text := range given {
		name, value, ok := strings.Cut(text, "=")
		if !ok || p.knob(name) == nil {
			return fmt.Errorf("--baseline %s: write NAME=VALUE, with the name of a knob", text)
		}
		p.knob(name).Baseline = &value
	}
	return nil
}

// noteOverridden finds variables that the command sets itself, as `env NAME=1` does.
func (p *Plan) noteOverridden() {
	for _, k := range slices.Clone(p.Knobs) {
		if !k.InCommand && slices.ContainsFunc(p.Command, func(word string) bool {
			return strings.HasPrefix(word, k.Name+"=") && !strings.Contains(word, "$")
		}) {
			p.leaveOut("overridden", "the command sets "+k.Name+" itself", "set it before hpcimb instead", k.Name)
		}
	}
}

// leaveOut drops those of the named knobs that are defaults, and tells why. The user's own stay.
func (p *Plan) leaveOut(code, reason, remedy string, names ...string) {
	var dropped, kept []string
	for _, name := range names {
		if k := p.knob(name); k != nil && k.Default {
			dropped = append(dropped, name)
		} else if k != nil {
			kept = append(kept, name)
		}
	}
	p.Knobs = slices.DeleteFunc(p.Knobs, func(k Knob) bool { return slices.Contains(dropped, k.Name) })
	switch {
	case len(dropped) > 0:
		p.warn(code, reason+", so the search leaves out "+strings.Join(dropped, ", ")+"; "+remedy)
	case len(kept) > 0:
		p.warn(code, reason+", so "+strings.Join(kept, ", ")+" may have no effect; "+remedy)
	}
}

func (p *Plan) warn(code, message string) {
	p.Warnings = append(p.Warnings, cct.Warning{Code: code, Message: message})
}

// command is the one that a setting runs.
func (p *Plan) command(s Setting) []string {
	return substitute(p.Command, func(name string) string {
		value, _ := s.value(*p.knob(name))
		return value
	})
}

// environment applies a setting to env, and names the variables that it has set.
func (p *Plan) environment(s Setting, env []string) (changed, names []string) {
	env = slices.Clone(env)
	for _, k := range p.Knobs {
		if !k.isVariable() {
			continue
		}
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, k.Name+"=") })
		if value, set := s.value(k); set {
			env, names = append(env, k.Name+"="+value), append(names, k.Name)
		}
	}
	return env, names
}

// grid returns an axis for each knob, and the baseline's point. A baseline that
// is none of a knob's values takes the place before them.
func (p *Plan) grid() (axes []search.Axis, baseline search.Point) {
	for _, k := range p.Knobs {
		axis, place := search.Axis{Size: len(k.Values), Ordered: k.ordered()}, k.baselinePlace()
		if place < 0 {
			axis.Size++
		}
		axes, baseline = append(axes, axis), append(baseline, max(place, 0))
	}
	return axes, baseline
}

func (k Knob) baselinePlace() int {
	if k.Baseline == nil {
		return -1
	}
	return slices.Index(k.Values, *k.Baseline)
}

func (p *Plan) setting(point search.Point) Setting {
	s := Setting{}
	for i, k := range p.Knobs {
		baseline := k.baselinePlace()
		if place := point[i] + min(baseline, 0); place != baseline {
			s[k.Name] = k.Values[place]
		}
	}
	return s
}

// validate checks a plan that was read from a file.
func (p *Plan) validate() error {
	switch {
	case len(p.Command) == 0, p.Budget.Runs < 0, p.Budget.Seconds < 0, p.Budget == Budget{}, p.TimeoutSeconds < 0,
		!slices.Contains(search.Strategies(), p.Strategy),
		slices.ContainsFunc(p.Knobs, func(k Knob) bool { return len(k.Values) == 0 || !knobName.MatchString(k.Name) }):
		return errors.New("its plan is damaged")
	}
	return p.findPlaceholders()
}
