package sampler

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

func TestAgentNumbersMPIFunctionsAsTheReaderDoes(t *testing.T) {
	text, err := agentSources.ReadFile("agent/mpi/functions.inc")
	require.NoError(t, err)
	rows := regexp.MustCompile(`(?m)^FUNCTION\((\w+),`).FindAllStringSubmatch(string(text), -1)
	for i, row := range rows {
		assert.Equal(t, "MPI_"+row[1], waits.Function(i+1).String())
	}
	assert.Zero(t, waits.FunctionNamed(waits.Function(len(rows)+1).String()), "the reader has more")
}
