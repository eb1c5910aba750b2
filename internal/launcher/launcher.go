// Package launcher knows the programs that start ranks, such as mpirun and srun: which
// they are, what they tell a rank, and how to get variables through them.
package launcher

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/system/proctable"
)

// programs start ranks. The agent has the same list, in launchers.inc.
var programs = []string{"mpirun", "mpiexec", "orterun", "orted", "prterun", "prted", "prte", "prun",
	"mpiexec.hydra", "hydra_pmi_proxy", "hydra_bstrap_proxy", "mpirun_rsh", "mpispawn",
	"srun", "aprun", "jsrun", "flux", "palsd", "ssh", "rsh"}

// rankVariables give a process its rank, the number of ranks and the job, best first. The
// agent has the same table, in ranks.inc.
var rankVariables = []struct{ Rank, Size, Job string }{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
	{"PMI_RANK", "PMI_SIZE", "PMI_JOBID"},
	{"PMI_ID", "PMI_SIZE", "PMI_JOBID"},
	{"PMIX_RANK", "PMIX_SIZE", "PMIX_NAMESPACE"},
	{"PALS_RANKID", "PALS_NRANKS", "PALS_APID"},
	{"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"},
	{"SLURM_PROCID", "SLURM_NTASKS", "SLURM_JOB_ID"},
}

// Is reports whether a program starts ranks, going by its own name or by that
// of the file it links to.
func Is(path string) bool {
	target, _ := filepath.EvalSymlinks(path)
	stem, _, _ := strings.Cut(filepath.Base(path), ".") // mpirun.mpich
	return slices.Contains(programs, stem) || slices.Contains(programs, filepath.Base(target))
}

// Launch is what a launcher has told this process. It is zero without a launcher.
type Launch struct {
	Rank int
	Size int // 0 if the launcher does not say
	Job  string
	ID   string // equal for its ranks, and different for the next launch
}

// Find reads the same variables as the agent does, and reports whether a launcher started this process.
func Find() (Launch, bool) {
	for _, names := range rankVariables {
		rank, err := strconv.Atoi(os.Getenv(names.Rank))
		if err != nil || rank < 0 || (strings.HasPrefix(names.Rank, "SLURM_") && !inSlurmStep()) {
			continue
		}
		size, job := os.Getenv(names.Size), os.Getenv(names.Job)
		if os.Getenv("SLURM_PTY_PORT") != "" && size == "1" { // a shell that `srun --pty` started is no parallel job
			continue
		}
		l := Launch{Rank: rank, Job: job, ID: identify(size, job, strings.HasPrefix(names.Rank, "OMPI_"))}
		l.Size, _ = strconv.Atoi(cmp.Or(size, os.Getenv("SLURM_STEP_NUM_TASKS")))
		return l, true
	}
	return Launch{}, false
}

func identify(size, job string, openMPI bool) string {
	port := hydraPort()
	parts := []string{size, job, port,
		os.Getenv("OMPI_MCA_orte_precondition_transports"), os.Getenv("SLURM_JOB_ID"), os.Getenv("PBS_JOBID")}
	if !openMPI && port == "" { // mpirun's daemons can be in different steps
		parts = append(parts, os.Getenv("SLURM_STEP_ID"))
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00"))) // one of them is a secret
	return fmt.Sprintf("%x", sum[:12])
}

func inSlurmStep() bool {
	_, err := strconv.ParseInt(os.Getenv("SLURM_STEP_ID"), 10, 32)
	return err == nil
}

// hydraPort identifies a launch by MPICH, which sets no job variable: its
// proxies on all hosts are given the same port of the same mpiexec.
func hydraPort() string {
	const maxAncestors = 8 // wrapper scripts between the proxy and us
	pid := os.Getppid()
	for range maxAncestors {
		line, _ := os.ReadFile(proctable.File(pid, "cmdline"))
		words := strings.Split(string(line), "\x00")
		for _, flag := range []string{"--control-port", "--upstream-port"} {
			if i := slices.Index(words, flag); i > 0 && i+1 < len(words) && strings.Contains(words[0], "hydra") {
				return words[i+1]
			}
		}
		pid = proctable.Find(pid).Parent
		if pid == 0 {
			break
		}
	}
	return ""
}
