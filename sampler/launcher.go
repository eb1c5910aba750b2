package sampler

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// quoted returns the string literals of one of the agent's tables.
func quoted(name string) []string {
	table, _ := agentSources.ReadFile("agent/" + name)
	var words []string
	for _, match := range regexp.MustCompile(`"([^"]*)"`).FindAllSubmatch(table, -1) {
		words = append(words, string(match[1]))
	}
	return words
}

// isLauncher reports whether a program starts ranks, going by its own name or
// by that of the file it links to.
func isLauncher(path string) bool {
	launchers := quoted("launchers.inc")
	target, _ := filepath.EvalSymlinks(path)
	stem, _, _ := strings.Cut(filepath.Base(path), ".") // mpirun.mpich
	return slices.Contains(launchers, stem) || slices.Contains(launchers, filepath.Base(target))
}

// launch describes the launcher that started this process.
type launch struct {
	rank int
	id   string // equal for its ranks, and different for the next launch; "" without a launcher
}

// rankVariables returns this process's rank and its row of the agent's table, or nil.
func rankVariables() (int, []string) {
	for names := range slices.Chunk(quoted("ranks.inc"), 3) {
		rank, err := strconv.Atoi(os.Getenv(names[0]))
		if err != nil || rank < 0 || (strings.HasPrefix(names[0], "SLURM_") && !inSlurmStep()) {
			continue
		}
		// A shell that `srun --pty` started is no parallel job.
		if os.Getenv("SLURM_PTY_PORT") != "" && os.Getenv(names[1]) == "1" {
			continue
		}
		return rank, names
	}
	return 0, nil
}

// Launched reports whether a launcher such as mpirun or srun started this process,
// and as which rank of how many. The size is 0 if the launcher does not say.
func Launched() (rank, size int, ok bool) {
	rank, names := rankVariables()
	if names != nil {
		size, _ = strconv.Atoi(cmp.Or(os.Getenv(names[1]), os.Getenv("SLURM_STEP_NUM_TASKS")))
	}
	return rank, size, names != nil
}

// findLaunch reads the same variables as the agent does.
func findLaunch() launch {
	rank, names := rankVariables()
	if names == nil {
		return launch{}
	}
	parts := []string{os.Getenv(names[1]), os.Getenv(names[2]), hydraPort(),
		os.Getenv("OMPI_MCA_orte_precondition_transports"), os.Getenv("SLURM_JOB_ID"), os.Getenv("PBS_JOBID")}
	if !strings.HasPrefix(names[0], "OMPI_") && parts[2] == "" { // mpirun's daemons can be in different steps
		parts = append(parts, os.Getenv("SLURM_STEP_ID"))
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00"))) // one of them is a secret
	return launch{rank, fmt.Sprintf("%x", sum[:12])}
}

func inSlurmStep() bool {
	_, err := strconv.ParseInt(os.Getenv("SLURM_STEP_ID"), 10, 32)
	return err == nil
}

// hydraPort identifies a launch by MPICH, which sets no job variable: its
// proxies on all hosts are given the same port of the same mpiexec.
func hydraPort() string {
	const maxAncestors = 8 // wrapper scripts between the proxy and us
	pid := strconv.Itoa(os.Getppid())
	for range maxAncestors {
		line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		words := strings.Split(string(line), "\x00")
		for _, flag := range []string{"--control-port", "--upstream-port"} {
			if i := slices.Index(words, flag); i > 0 && i+1 < len(words) && strings.Contains(words[0], "hydra") {
				return words[i+1]
			}
		}
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 2 {
			break
		}
		pid = fields[1]
	}
	return ""
}
