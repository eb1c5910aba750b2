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
var linkedAgent = agentForm{".o", func(compiler string, sources []string) [][]string {
	return [][]string{
		slices.Concat([]string{compiler}, agentFlags, []string{"-DHPCIMB_STATIC", "-r", "-nostdlib", "-o", "agent.o"},
			sources, []string{"-Wl,-T,wrap/linked.ld,--build-id=none"}),
		{"objcopy", "--localize-hidden", "agent.o"},
	}
}}

// threadFunctions are those to which libgfortran and libstdc++ refer weakly. Once the agent has
// brought some into a static program they call them all, and would crash on one that is missing.
const threadFunctions = `cond_broadcast cond_destroy cond_init cond_signal cond_timedwait cond_wait detach getspecific
	join key_create key_delete mutex_destroy mutex_init mutex_lock mutex_trylock mutex_unlock once
	rwlock_rdlock rwlock_tryrdlock rwlock_trywrlock rwlock_unlock rwlock_wrlock self setspecific`

// LinkCommand extends a compiler's command so that the program it links holds
// the agent. That is how a static program is measured. A command that links no
// program, or a dynamic one, which `run` can measure anyway, is returned as it is.
func LinkCommand(command []string) ([]string, error) {
	if err := checkPlatform(); err != nil {
		return nil, err
	}
	if _, err := findProgram(command[0]); err != nil {
		return nil, err
	}
	if !linksProgram(command[1:]) {
		return command, nil
	}
	// With -### a compiler prints the link that it would run.
	plan, _ := exec.Command(command[0], slices.Concat(command[1:], []string{"-###"})...).CombinedOutput()
	if dynamic, _ := regexp.Match(`[ "]--?dynamic-linker\b`, plan); dynamic && !slices.Contains(command, "-static") {
		return command, nil
	}
	object, err := linkedAgent.cached()
	if err != nil {
		return nil, err
	}
	wrapped, optional, err := agentNames(object)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; remove it, and it will be built again", object, err)
	}
	// Once the program's calls go to the wrappers, nothing else asks for the OpenMP runtime.
	kmp, _ := regexp.Match(`(-l|/lib)(omp|iomp5)\b`, plan)
	gomp, _ := regexp.Match(`(-l|/lib)gomp\b`, plan)
	flags := "-Wl,--eh-frame-hdr,--build-id"
	// Likewise for MPI. A name that it lacks is left alone, so that a program which calls it still fails to link.
	mpi := linkedMPINames(string(plan))
	for _, name := range optional {
		if mpi[name] || strings.HasPrefix(name, "omp_") && (gomp || kmp) {
			flags += ",-u," + name
		}
	}
	for _, name := range wrapped {
		switch {
		case strings.HasPrefix(strings.TrimPrefix(name, "P"), "MPI_"):
			if mpi[name] {
				flags += ",--wrap=" + name + ",-u," + name
			}
		case strings.HasPrefix(name, "GOMP_") && gomp, strings.HasPrefix(name, "__kmpc_") && kmp,
			strings.HasPrefix(name, "omp_") && (gomp || kmp):
			flags += ",--wrap=" + name + ",-u," + name
		case !strings.HasPrefix(name, "GOMP_") && !strings.HasPrefix(name, "__kmpc_") &&
			!strings.HasPrefix(name, "omp_"):
			flags += ",--wrap=" + name
		}
	}
	for name := range strings.FieldsSeq(threadFunctions) {
		flags += ",-u,pthread_" + name
	}
	// The compiler need not be the first word, as in `ccache gcc`, but it precedes the first flag.
	at := slices.IndexFunc(command, isFlag)
	if at < 1 {
		at = len(command)
	}
	// Before glibc 2.34, the same functions are in libpthread.
	return slices.Concat(command[:at], []string{flags, "-Xlinker", object}, command[at:],
		[]string{"-Wl,--whole-archive", "-lpthread", "-Wl,--no-whole-archive"}), nil
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") }

// linksProgram judges a compiler's arguments. Without any input, as in `cc -v`,
// they are a build system's question.
func linksProgram(args []string) bool {
	hasInput := false
	for i, word := range args {
		if i > 0 && strings.HasPrefix(args[i-1], "-X") { // it is meant for another tool
			continue
		}
		switch word {
		case "-c", "-S", "-E", "-M", "-MM", "-r", "-shared", "--shared", "-fsyntax-only", "--version", "--help":
			return false
		}
		hasInput = hasInput || !isFlag(word) || word == "-" || strings.HasPrefix(word, "-l") ||
			strings.HasPrefix(word, "-Wl,") || word == "-Xlinker"
	}
	return hasInput
}

// agentNames returns the names that the linked agent wraps, and those that it uses if they are there.
func agentNames(object string) (wrapped, optional []string, err error) {
	file, err := elf.Open(object)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	for _, symbol := range symbols {
		if name, ok := strings.CutPrefix(symbol.Name, "__wrap_"); ok && elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL {
			wrapped = append(wrapped, name)
		}
		if symbol.Section == elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) == elf.STB_WEAK {
			optional = append(optional, symbol.Name)
		}
	}
	return wrapped, optional, err
}

// BuildAgent builds the agent unless it is cached, and returns its path.
func BuildAgent() (string, error) {
	if err := checkPlatform(); err != nil {
		return "", err
	}
	return sharedAgent.cached()
}
