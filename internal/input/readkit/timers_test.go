package readkit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/cct"
)

func TestMPIState(t *testing.T) {
	for name, want := range map[string]cct.State{
		"MPI_Init_thread": cct.Starting, "MPI_Allgatherv": cct.WaitCollective, "PMPI_Bcast_c": cct.WaitCollective,
		"MPI_Waitall": cct.WaitMessage, "MPI_Isend": cct.Communicating, "MPI_Iallreduce": cct.Communicating,
		"MPI_File_write_at": cct.InIO, "MPI_Comm_rank": cct.InRuntime, "MPI_Get_count": cct.InRuntime,
	} {
		assert.Equal(t, want, MPIState(name), name)
	}
}
