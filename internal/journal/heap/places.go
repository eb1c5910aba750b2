package heap

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
)

// place gathers the contexts that differ only in the frames of libraries, in loops or in the depth of recursion.
type place struct {
	Place
	keeper string // the runtime that keeps what is allocated here, or "" if freeing it is the program's job
}

// runtimes names the libraries of the rules that keep for themselves what they allocate.
var runtimes = map[string]string{"mpi": "MPI", "service": "MPI", "openmp": "OpenMP", "loader": "the loader",
	"tbb": "TBB", "device": "the GPU runtime", "pool": "BLAS", "python": "Python"}

var (
	// handsOver matches the functions of runtimes and of the C library whose memory the caller must release.
	handsOver = regexp.MustCompile(`^(_*(GI_|IO_|new_|libc_))*_*((str|wcs)n?dup|v?asprintf(_chk)?|getline|getdelim|` +
		`realpath|canonicalize_file_name|` +
		`getcwd|get_current_dir_name|f(d|mem)?open(64)?|popen|open_w?memstream|(fd)?opendir|scandir(64)?|glob(64)?|` +
		`regcomp|getaddrinfo|` +
		`tsearch|backtrace_symbols|P?MPI_Alloc_mem|omp_(aligned_)?(c|re)?alloc)$`)
	// keptByLanguage matches those of the C++ and Fortran libraries whose memory is their own.
	keptByLanguage = regexp.MustCompile(
		`^(std::(locale|ios_base)::|__cxa_|_?_?gfortrani?_(st_|transfer_|set_|random_))`)
	languages = regexp.MustCompile(`^lib(stdc\+\+|c\+\+|gfortran|ifcore)`)
)

// places finds the place of each context, once.
type places struct {
	tree   *cct.Tree
	rules  *blame.Rules
	of     map[cct.ContextID]*place
	byText map[string]*place
}

func (ps *places) find(id cct.ContextID) *place {
	if ps.of[id] == nil {
		p := describe(ps.tree.Path(id), ps.rules)
		p.ID = id
		text := fmt.Sprint(p.Stack, p.Through, p.keeper)
		ps.byText[text] = cmp.Or(ps.byText[text], p)
		ps.of[id] = ps.byText[text]
	}
	return ps.of[id]
}

func describe(frames []cct.Frame, rules *blame.Rules) *place {
	var line cct.Position // in the last frame
	if last := len(frames) - 1; last >= 0 && frames[last].Kind == cct.Statement {
		line = frames[last].Source
	}
	frames = slices.DeleteFunc(frames, func(f cct.Frame) bool {
		return f.Kind == cct.Loop || f.Kind == cct.Statement || f.Kind == cct.Region
	})
	libraries := rules.Libraries(frames)
	p, tail := &place{Place: Place{Source: []blame.SourceLine{}}}, 0
	for i, f := range frames {
		if libraries[i] != "" && f.Kind != cct.Marker {
			continue
		}
		at := line
		tail = i + 1
		if tail < len(frames) {
			at = frames[tail].Call
		}
		p.Stack = withCall(p.Stack, Call{f.Name, at.File, at.Line})
	}
	if tail < len(frames) {
		p.Through = frames[tail].Name
	}
	p.keeper = keeper(frames, libraries, tail)
	if p.Stack == nil {
		p.Stack, p.Through = []Call{{Name: "[" + cmp.Or(p.keeper, "unknown code") + "]"}}, ""
	}
	p.Path = p.names()
	return p
}

// withCall extends a stack, in which a function that calls itself has only its innermost call.
func withCall(stack []Call, c Call) []Call {
	if last := len(stack) - 1; last >= 0 && stack[last].Name == c.Name && stack[last].File == c.File {
		stack = stack[:last]
	}
	return append(stack, c)
}

// keeper judges a stack by its frames from tail on, which are those below the program's own.
func keeper(frames []cct.Frame, libraries []string, tail int) string {
	if len(frames) == 0 {
		return ""
	}
	innermost := frames[len(frames)-1].Module
	switch {
	case tail == 0 && runtimes[libraries[len(frames)-1]] != "":
		return runtimes[libraries[len(frames)-1]]
	case tail == 0 && innermost != "":
		return libraryName(innermost)
	case tail > 0 && slices.Contains(libraries[:tail], "loader") && isSystemLibrary(frames[tail-1].Module):
		// in its constructor
		return "system libraries"
	case tail == len(frames) || handsOver.MatchString(frames[tail].Name):
		return ""
	}
	for i := tail; i < len(frames); i++ {
		switch f := frames[i]; {
		case runtimes[libraries[i]] != "":
			return runtimes[libraries[i]]
		case keptByLanguage.MatchString(f.Name):
			return libraryName(innermost)
		case libraries[i] == "libc" && !languages.MatchString(path.Base(f.Module)) && f.Module != "" &&
			!strings.HasSuffix(f.Name, "@plt"):
			if handsOver.MatchString(f.Name) {
				return ""
			}
			return libraryName(f.Module)
		}
	}
	return ""
}

func isSystemLibrary(module string) bool {
	return strings.HasPrefix(module, "/usr/lib") || strings.HasPrefix(module, "/lib")
}

func libraryName(module string) string {
	name, _, _ := strings.Cut(path.Base(module), ".so")
	return name
}
