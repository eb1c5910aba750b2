package blame

import (
	"path"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// user is the library of the user's own code. Frames that are no code, and calls
// whose target is known only by name, belong to noLibrary.
const (
	user      = ""
	noLibrary = "-"
)

// libraryBelow returns the library that a frame belongs to, by its name, its module and the library of its caller.
func (r *Rules) libraryBelow(caller string, f cct.Frame) string {
	f.Call = cct.Position{}
	key := struct {
		caller string
		frame  cct.Frame
	}{caller, f}
	if known, ok := r.frames.Load(key); ok {
		return known.(string)
	}
	name := user
	if f.Kind == cct.Marker || f.Kind == cct.Syscall {
		name = noLibrary
	} else if i := slices.IndexFunc(r.libraries, func(l libraryRule) bool { return l.fits(caller, f) }); i >= 0 {
		name = r.libraries[i].name
	}
	r.frames.Store(key, name)
	return name
}

func (l libraryRule) fits(caller string, f cct.Frame) bool {
	for _, c := range l.conditions {
		text := f.Name
		switch c.subject {
		case "module":
			text = moduleName(f)
		case "caller":
			text = caller
		case "symbol":
			text = f.Symbol
		case "file":
			text = f.Source.File
		}
		if c.fits(text) == c.negated {
			return false
		}
	}
	return true
}

// moduleName is the file name of a frame's binary, or "" if the input has names alone.
func moduleName(f cct.Frame) string {
	if f.Module == "" {
		return ""
	}
	return path.Base(f.Module)
}

// descent follows a stack from its root, and knows whose code each frame is.
type descent struct {
	library    string // of the last frame
	userModule string // of the last frame of the user's
	enclosure  string // the enclosing library entered since, if any
	enclosedIn string // the module of that
	inBinary   bool   // some frame so far had a module
}

func (r *Rules) descend(d descent, f cct.Frame) descent {
	if f.Kind == cct.Loop || f.Kind == cct.Statement || f.Kind == cct.Region {
		return d
	}
	d.library, d.inBinary = r.libraryBelow(d.library, f), d.inBinary || f.Module != ""
	if d.library == user && d.enclosure != "" && (f.Module != d.userModule || f.Module == d.enclosedIn) {
		d.library = d.enclosure
	}
	switch {
	case d.library == user && d.inBinary && f.Module == "" && f.Symbol != "":
		// an import: the next frame tells where it led
		d.library = noLibrary
	case d.library == user:
		d.userModule, d.enclosure = f.Module, ""
	case d.enclosure == "" && slices.Contains(r.enclosing, d.library):
		d.enclosure, d.enclosedIn = d.library, f.Module
	}
	return d
}

// sample is a stack, as the rules ask about it.
type sample struct {
	stack     []cct.Frame
	libraries []string
	tail      int // where the frames below the user's last one begin
	marks     cct.Marks
}

func (r *Rules) inspect(stack []cct.Frame, marks cct.Marks) sample {
	s := sample{stack: stack, libraries: make([]string, len(stack)), marks: marks}
	d := descent{library: noLibrary}
	for i, f := range stack {
		d = r.descend(d, f)
		s.libraries[i] = d.library
		if d.library == user {
			s.tail = i + 1
		}
	}
	return s
}

// start returns the library in which a thread began, past libc's own start-up.
// A program's first thread began in none.
func (s sample) start() string {
	if len(s.stack) > 0 && (s.stack[0].Name == cct.PartialStack || s.stack[0].Name == "_start") {
		return noLibrary
	}
	for _, library := range s.libraries {
		if library != "libc" && library != noLibrary {
			return library
		}
	}
	return noLibrary
}

func (s sample) meets(c *condition) bool {
	tail, libraries := s.stack[s.tail:], s.libraries[s.tail:]
	switch c.subject {
	case "name": // the user's last function, or any in the tail
		first := max(s.tail-1, 0)
		for first > 0 && s.stack[first].Kind != cct.Function {
			first--
		}
		return slices.ContainsFunc(s.stack[first:], func(f cct.Frame) bool { return c.fits(f.Name) })
	case "under":
		return slices.ContainsFunc(tail, func(f cct.Frame) bool { return c.fits(f.Name) })
	case "module":
		return slices.ContainsFunc(tail, func(f cct.Frame) bool { return c.fits(moduleName(f)) })
	case "from":
		return s.tail > 0 && c.fits(moduleName(s.stack[s.tail-1]))
	case "in":
		return slices.ContainsFunc(libraries, c.fits)
	case "leaf-in":
		return len(libraries) > 0 && c.fits(libraries[len(libraries)-1])
	case "start-in":
		return len(tail) == len(s.stack) && c.fits(s.start())
	case "syscall":
		return len(tail) > 0 && tail[len(tail)-1].Kind == cct.Syscall &&
			c.fits(strings.Trim(tail[len(tail)-1].Name, "[]"))
	}
	return s.marks&cct.NearPause != 0 && c.fits("pause") || s.marks&cct.AtSyscall != 0 && c.fits("syscall")
}

// match returns the first rule that fits, or nil.
func (r *Rules) match(stack []cct.Frame, marks cct.Marks) *rule {
	s := r.inspect(withoutRegions(stack), marks)
	for i := range r.rules {
		if !slices.ContainsFunc(r.rules[i].conditions, func(c *condition) bool { return s.meets(c) == c.negated }) {
			return &r.rules[i]
		}
	}
	return nil
}

// Forgets reports whether a stack ends in a function of the user's. No rule looks
// further out than the innermost of those.
func (r *Rules) Forgets(stack []cct.Frame) bool {
	last := len(stack) - 1
	return last >= 0 && stack[last].Kind == cct.Function && r.inspect(stack, 0).tail == len(stack) &&
		r.inspect(stack[last:], 0).tail == 1
}

// Classify says what a thread with the given stack, outermost frame first, is
// doing. Where no rule fits it is working.
func (r *Rules) Classify(stack []cct.Frame, marks cct.Marks) cct.State {
	if rule := r.match(stack, marks); rule != nil {
		return rule.state
	}
	return cct.Working
}
