package structure_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/cct"
)

func TestMarks(t *testing.T) {
	f := buildLibrary(t)
	marked := func(function string, size uint64) map[uint64]cct.Marks {
		found, start := map[uint64]cct.Marks{}, f.address(function)
		for offset := range size {
			if marks := f.at(start + offset).Marks; marks != 0 {
				found[offset] = marks
			}
			assert.Zero(t, f.resolver.Resolve(f.module, cct.Address{Value: start + offset, Return: true}).Marks)
		}
		return found
	}
	want := map[uint64]cct.Marks{}
	for _, offset := range []uint64{2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15} {
		want[offset] = cct.NearPause
	}
	assert.Equal(t, want, marked("spins", 18))
	assert.Equal(t, map[uint64]cct.Marks{12: cct.AtSyscall, 14: cct.AtSyscall}, marked("traps", 16))
}

func TestCallees(t *testing.T) {
	imported := func(name, symbol string) *cct.Frame {
		return &cct.Frame{Kind: cct.Function, Name: name, Symbol: symbol}
	}
	for name, flags := range map[string][]string{
		"lazy":   {"-Wl,-z,lazy"},
		"now":    {"-Wl,-z,now"},
		"ibt":    {"-fcf-protection", "-Wl,-z,ibtplt"},
		"gold":   {"-fuse-ld=gold"},
		"no-plt": {"-fno-plt"},
	} {
		t.Run(name, func(t *testing.T) {
			full := buildLibrary(t, flags...)
			for _, f := range []*fixture{full, full.withoutSections()} {
				assert.Equal(t, imported("getpid", "getpid"), f.callee("calls_import"))
				assert.Equal(t, imported("getppid", "getppid"), f.callee("calls_taken"))
				assert.Equal(t, imported("MPI_Allreduce", "PMPI_Allreduce"), f.callee("calls_pmpi"))
				assert.Equal(t, imported("MPI_Wait", "mpi_wait_"), f.callee("calls_fortran_mpi"))
				assert.Equal(t, imported("mpi_setup_", "mpi_setup_"), f.callee("calls_lookalike"))
				assert.Nil(t, f.callee("calls_pointer"))
				assert.Nil(t, f.callee("calls_chosen"))
				for _, caller := range []string{"first", "calls_clone", "calls_forwarder"} {
					after, target := f.firstCall(caller)
					assert.Equal(t, &f.at(target).Frames[0], f.resolver.Resolve(f.module, after).Callee, caller)
					assert.NotContains(t, f.at(target).Frames[0].Name, "@plt")
					assert.Nil(t, f.at(after.Value).Callee, "not a return address")
				}
				if name == "no-plt" {
					continue
				}
				for caller, want := range map[string]string{"calls_import": "getpid@plt",
					"calls_taken": "getppid@plt"} {
					_, stub := f.firstCall(caller)
					assert.Equal(t, want, f.at(stub).Frames[0].Name)
					assert.Equal(t, want, f.at(stub + 7).Frames[0].Name)
					assert.NotEqual(t, want, f.at(stub - 1).Frames[0].Name)
					assert.NotEqual(t, want, f.at(stub + 16).Frames[0].Name)
				}
			}
		})
	}
}

func TestCalleesInPrograms(t *testing.T) {
	for _, flag := range []string{"-no-pie", "-static"} {
		f := build(t, "program", "gcc", "-O2", flag, "first.c", "-Wl,--defsym=main=first",
			"-Wl,--defsym=PMPI_Allreduce=first,--defsym=mpi_wait_=first,--defsym=mpi_setup_=first")
		assert.Equal(t, "getpid", f.callee("calls_import").Name, flag)
		assert.Nil(t, f.callee("calls_chosen"), flag)
	}
}
