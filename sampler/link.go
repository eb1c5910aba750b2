package sampler

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// linkedAgent is one object file. Its code gets a section of its own, by which the
// unwinder knows it, and its names are hidden from the program.
var linkedAgent = artifact{".o", func(compiler string, sources []string) [][]string {
	return [][]string{
		slices.Concat([]string{compiler}, agentFlags, []string{"-DHPCIMB_STATIC", "-r", "-nostdlib", "-o", "agent.o"},
			sources, []string{"-Wl,-T,linked.ld,--build-id=none"}),
		{"objcopy", "--localize-hidden", "agent.o"},
	}
}}

// LinkCommand extends a compiler's command so that the program it links holds
// the agent. That is how a static program is measured. A command that links no
// program is returned as it is.
func LinkCommand(command []string) ([]string, error) {
	if err := checkPlatform(); err != nil {
		return nil, err
	}
	if _, err := findProgram(command[0]); err != nil {
		return nil, err
	}
	has := func(flags ...string) bool {
		return slices.ContainsFunc(command[1:], func(word string) bool { return slices.Contains(flags, word) })
	}
	if len(command) == 1 || has("-c", "-S", "-E", "-M", "-MM", "-r", "-shared", "-fsyntax-only", "--version", "--help") {
		return command, nil
	}
	object, err := linkedAgent.cached()
	if err != nil {
		return nil, err
	}
	wrapped, err := wrappedNames(object)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; remove it, and it will be built again", object, err)
	}
	// Once the program's calls go to the wrappers, nothing else asks for the OpenMP runtime.
	// With -### a compiler prints the link that it would run, which shows the runtime it has.
	plan, _ := exec.Command(command[0], append([]string{"-###"}, command[1:]...)...).CombinedOutput()
	kmp, _ := regexp.Match(`(-l|/lib)(omp|iomp5)\b`, plan)
	gomp, _ := regexp.Match(`(-l|/lib)gomp\b`, plan)
	flags := "-Wl,--eh-frame-hdr,--build-id"
	for _, name := range wrapped {
		switch {
		case strings.HasPrefix(name, "GOMP_") && gomp, strings.HasPrefix(name, "__kmpc_") && kmp:
			flags += ",--wrap=" + name + ",-u," + name
		case !strings.HasPrefix(name, "GOMP_") && !strings.HasPrefix(name, "__kmpc_"):
			flags += ",--wrap=" + name
		}
	}
	// Before glibc 2.34, a program with only part of libpthread crashes in libstdc++ and libgfortran.
	return slices.Concat(command[:1], []string{flags, "-Xlinker", object}, command[1:],
		[]string{"-Wl,--whole-archive", "-lpthread", "-Wl,--no-whole-archive"}), nil
}

func wrappedNames(object string) ([]string, error) {
	file, err := elf.Open(object)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	var names []string
	for _, symbol := range symbols {
		if name, ok := strings.CutPrefix(symbol.Name, "__wrap_"); ok && elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL {
			names = append(names, name)
		}
	}
	return names, err
}

// BuildAgent builds the agent unless it is cached, and returns its path.
func BuildAgent() (string, error) {
	if err := checkPlatform(); err != nil {
		return "", err
	}
	return sharedAgent.cached()
}
