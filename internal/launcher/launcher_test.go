package launcher

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// launchWith finds the launch in an environment that has only these of the launchers' variables.
func launchWith(t *testing.T, settings string) Launch {
	for _, names := range rankVariables {
		t.Setenv(names.Rank, "")
		t.Setenv(names.Size, "")
		t.Setenv(names.Job, "")
	}
	t.Setenv("SLURM_STEP_ID", "")
	t.Setenv("SLURM_PTY_PORT", "")
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	l, _ := Find()
	return l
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
	assert.NotEmpty(t, first.ID)
	assert.Equal(t, Launch{Rank: 5, Job: "7", ID: first.ID},
		launchWith(t, "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=5"))
	assert.NotEqual(t, first.ID, launchWith(t, "SLURM_JOB_ID=7 SLURM_STEP_ID=1 SLURM_PROCID=0").ID)

	// Open MPI's variables outrank those of the steps that its daemons run in.
	local := launchWith(t, "OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=9 SLURM_PROCID=0")
	assert.Equal(t, Launch{Rank: 3, Job: "9", ID: local.ID},
		launchWith(t, "OMPI_COMM_WORLD_RANK=3 PMIX_NAMESPACE=9 SLURM_PROCID=1 SLURM_STEP_ID=2"))
}

func TestTheAgentHasTheSameTables(t *testing.T) {
	var variables []string
	for _, names := range rankVariables {
		variables = append(variables, names.Rank, names.Size, names.Job)
	}
	for name, want := range map[string][]string{"launchers.inc": programs, "ranks.inc": variables} {
		table, err := os.ReadFile("../../sampler/agent/core/" + name)
		require.NoError(t, err)
		var words []string
		for _, match := range regexp.MustCompile(`"([^"]*)"`).FindAllSubmatch(table, -1) {
			words = append(words, string(match[1]))
		}
		assert.Equal(t, want, words, name)
	}
}
