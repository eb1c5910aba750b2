package sampler

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// launchWith finds the launch in an environment that has only these of the launchers' variables.
func launchWith(t *testing.T, settings string) launch {
	for _, name := range append(quoted("ranks.inc"), "SLURM_STEP_ID", "SLURM_PTY_PORT") {
		t.Setenv(name, "")
	}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	return findLaunch()
}

func TestSlurmShellsAreNoLaunches(t *testing.T) {
	for _, settings := range []string{
		"",
		"SLURM_PROCID=0 SLURM_JOB_ID=7", // a batch script
		"SLURM_PROCID=0 SLURM_STEP_ID=4294967290",
		"SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_NTASKS=1 SLURM_PTY_PORT=4000",
	} {
		assert.Zero(t, launchWith(t, settings), settings)
	}
}

func TestLaunchesAreToldApart(t *testing.T) {
	first := launchWith(t, "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0")
	assert.NotEmpty(t, first.id)
	assert.Equal(t, launch{5, first.id}, launchWith(t, "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=5"))
	assert.NotEqual(t, first.id, launchWith(t, "SLURM_JOB_ID=7 SLURM_STEP_ID=1 SLURM_PROCID=0").id)

	// Open MPI's variables outrank those of the steps that its daemons run in.
	local := launchWith(t, "OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=9 SLURM_PROCID=0")
	assert.Equal(t, launch{3, local.id}, launchWith(t, "OMPI_COMM_WORLD_RANK=3 PMIX_NAMESPACE=9 SLURM_PROCID=1 SLURM_STEP_ID=2"))
}
