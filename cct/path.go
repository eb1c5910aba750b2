package cct

import "slices"

// Path is a chain of frames, the outermost first.
type Path []Frame

// Names returns those of the frames. It is never nil.
func (p Path) Names() []string {
	names := make([]string, len(p))
	for i, f := range p {
		names[i] = f.Name
	}
	return names
}

// WithoutLoops returns a copy that has the functions alone.
func (p Path) WithoutLoops() Path {
	return slices.DeleteFunc(slices.Clone(p), func(f Frame) bool { return f.Kind == Loop })
}
