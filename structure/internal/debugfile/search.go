package debugfile

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
)

// systemDir is where distributions install debug files.
const systemDir = "/usr/lib/debug"

// Why a file that a binary refers to is not used.
var (
	ErrMissing = errors.New("it was not found")
	ErrStale   = errors.New("it belongs to another build")
)

// Error is a problem with one debug file.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Path, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Search says where debug files may be.
type Search struct {
	Dirs    []string            // searched before SystemDir
	MapPath func(string) string // gives the present place of a recorded path
}

// Found is the file that holds a binary's debug data.
type Found struct {
	*File
	// Separate says that it is not the binary itself.
	Separate bool
	// Verify must succeed before the DWARF is used. It checks the CRC of a debug
	// link whose file has the right build id, which takes reading all of it.
	Verify func() *Error
}

// Find returns the debug data of a binary that ran at a path: the binary itself
// if it has DWARF, else a file by build id, else one by debug link. Found.File
// is nil if there is none, and the error then tells of a file that was refused.
func (s Search) Find(binary *File, ranAt, buildID string) (Found, *Error) {
	verified := func() *Error { return nil }
	if binary.Has("info") {
		return Found{File: binary, Verify: verified}, nil
	}
	var refused *Error
	if buildID != "" {
		paths := s.byID(buildID)
		for _, dir := range s.Dirs { // an unstripped copy, or one named by convention
			name := filepath.Join(dir, path.Base(ranAt))
			paths = append(paths, name+".debug", name)
		}
		var f *File
		f, refused = first(paths, func(f *File) bool { return f.BuildID == buildID }, "info")
		if f != nil {
			return Found{f, true, verified}, nil
		}
	}
	if binary.link.name == "" {
		return Found{}, refused
	}
	f, err := first(s.byLink(binary, ranAt), func(f *File) bool {
		if buildID != "" && f.BuildID != "" {
			return f.BuildID == buildID
		}
		return f.hasCRC(binary.link.crc)
	}, "info")
	if f == nil {
		if refused == nil {
			refused = err
		}
		return Found{}, refused
	}
	return Found{f, true, func() *Error {
		if buildID != "" && f.BuildID != "" && !f.hasCRC(binary.link.crc) {
			return &Error{f.Path, ErrStale}
		}
		return nil
	}}, nil
}

// Alternate returns the file into which dwz moved what f shares with others,
// or else why there is none.
func (s Search) Alternate(f *File) (*File, *Error) {
	if f.alt.name == "" {
		return nil, &Error{f.Path, errors.New("it refers to an alternate file, but names none")}
	}
	var paths []string
	if path.IsAbs(f.alt.name) {
		paths = []string{s.MapPath(f.alt.name)}
	} else {
		for _, dir := range folders(f.Path) {
			paths = append(paths, filepath.Join(dir, f.alt.name))
		}
	}
	paths = append(paths, s.byID(f.alt.id)...)
	for _, dir := range slices.Concat(s.Dirs, folders(f.Path)) {
		paths = append(paths, tails(dir, f.alt.name)...)
	}
	alt, err := first(paths, func(g *File) bool {
		return g.BuildID == f.alt.id || g.supplementID == f.alt.id
	}, "info", "str")
	if alt == nil && err == nil {
		err = &Error{f.alt.name, ErrMissing}
	}
	return alt, err
}

// Packages returns the places where the .dwp file of a binary may be.
func (s Search) Packages(binary string) []string {
	paths := []string{binary + ".dwp"}
	for _, dir := range slices.Concat(folders(binary), s.roots()) {
		paths = append(paths, filepath.Join(dir, filepath.Base(binary)+".dwp"))
	}
	return slices.Compact(paths)
}

// Objects returns the places where a .dwo file of a binary may be, given the
// path that it had when it was compiled.
func (s Search) Objects(binary, compiledAs string) []string {
	paths := []string{s.MapPath(compiledAs)}
	for _, dir := range slices.Concat(s.Dirs, folders(binary)) {
		paths = append(paths, tails(dir, compiledAs)...)
	}
	return paths
}

func (s Search) roots() []string { return append(slices.Clone(s.Dirs), s.MapPath(systemDir)) }

func (s Search) byID(id string) []string {
	if len(id) <= 2 {
		return nil
	}
	var paths []string
	for _, root := range s.roots() {
		paths = append(paths, filepath.Join(root, ".build-id", id[:2], id[2:]+".debug"))
	}
	return paths
}

func (s Search) byLink(binary *File, ranAt string) []string {
	name, dirs := path.Base(binary.link.name), folders(binary.Path)
	var paths []string
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, name), filepath.Join(dir, ".debug", name))
	}
	paths = append(paths, s.MapPath(path.Join(path.Dir(ranAt), name)))
	for _, root := range s.roots() {
		for _, dir := range append([]string{path.Dir(ranAt), ""}, dirs...) {
			paths = append(paths, filepath.Join(root, dir, name))
		}
	}
	return paths
}

// folders returns the folder of a file, and another if links lead elsewhere.
func folders(file string) []string {
	dirs := []string{filepath.Dir(file)}
	if target, err := filepath.EvalSymlinks(file); err == nil {
		dirs = append(dirs, filepath.Dir(target))
	}
	return slices.Compact(dirs)
}

// tails returns dir joined with each trailing part of name, the shortest first.
func tails(dir, name string) []string {
	var paths []string
	name = path.Clean("/" + name)
	for i := len(name) - 1; i >= 0; i-- {
		if name[i] == '/' {
			paths = append(paths, filepath.Join(dir, name[i:]))
		}
	}
	return paths
}

// first returns the first of the files that has one of the sections and is the
// one wanted. Failing that, the error tells of the first that was refused, if any.
func first(paths []string, wanted func(*File) bool, sections ...string) (*File, *Error) {
	var refused *Error
	for _, name := range paths {
		f, err := Open(name)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && !slices.ContainsFunc(sections, f.Has):
			continue
		case err == nil && wanted(f):
			return f, nil
		case err == nil:
			err = ErrStale
		}
		if refused == nil {
			refused = &Error{name, err}
		}
	}
	return nil, refused
}
