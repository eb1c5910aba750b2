package tune

import (
	"bytes"
	"debug/elf"
	"os/exec"
	"regexp"
	"slices"
)

func openProgram(name string) (*elf.File, error) {
	if path, err := exec.LookPath(name); err == nil {
		name = path
	}
	return elf.Open(name)
}

func isStatic(name string) bool {
	file, err := openProgram(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// sharedRuntime matches the libraries whose calls the sampler traces, also as Python's wheels rename them.
var sharedRuntime = regexp.MustCompile(`(^|/)lib[gi]?omp5?[.-][^/]*$`)

func needsRuntime(name string) bool {
	file, err := openProgram(name)
	if err != nil {
		return false
	}
	defer file.Close()
	libraries, _ := file.ImportedLibraries()
	return slices.ContainsFunc(libraries, sharedRuntime.MatchString)
}

// holdsRuntime reports whether a binary, even a stripped one, has an OpenMP runtime that cannot be traced within it.
func holdsRuntime(name string) bool {
	if sharedRuntime.MatchString(name) {
		return false
	}
	file, err := openProgram(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return slices.ContainsFunc(file.Sections, func(s *elf.Section) bool {
		if s.Name != ".rodata" {
			return false
		}
		data, _ := s.Data()
		has := func(name string) bool { return bytes.Contains(data, []byte(name)) }
		// A program may well read one of these, but only a runtime knows them all.
		return has(waitVariable) && has("OMP_CANCELLATION") && has("OMP_MAX_ACTIVE_LEVELS")
	})
}
