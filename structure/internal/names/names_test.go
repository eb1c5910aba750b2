package names

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSplit(t *testing.T) {
	const rust = "_ZN4core3ptr9a..part.b17h0123456789abcdefE"
	for symbol, want := range map[string]Parts{
		"f":                         {Function: "f"},
		"f.cold":                    {Function: "f", Piece: true},
		"f.constprop.0.isra.1.cold": {Function: "f", Piece: true},
		"f.lto_priv.1":              {Function: "f", Rename: ".lto_priv.1"},
		"f.llvm.123.cold.1":         {Function: "f", Rename: ".llvm.123", Piece: true},
		"f.part.0.lto_priv.0":       {Function: "f", Piece: true},
		"f._omp_fn.2.cold":          {Function: "f._omp_fn.2", Piece: true},
		".omp_outlined.":            {Function: ".omp_outlined."},
		".omp_outlined..3":          {Function: ".omp_outlined..3"},
		rust:                        {Function: rust},
		rust + ".llvm.77":           {Function: rust, Rename: ".llvm.77"},
	} {
		assert.Equal(t, want, Split(symbol), symbol)
	}
}

func TestDisplay(t *testing.T) {
	for _, test := range []struct {
		symbol  string
		dialect Dialect
		want    string
	}{
		{"_ZN9LAMMPS_NS9PairLJCut7computeEii", NotFortran, "LAMMPS_NS::PairLJCut::compute"},
		{"_ZNK1A4nameB5cxx11Ev.isra.0", NotFortran, "A::name"},
		{"_ZThn8_N1A1fEi", NotFortran, "non-virtual thunk to A::f"},
		{"_ZZ1fiENKUldE_clEd", NotFortran, "f()::{lambda(double)#1}::operator()"},
		{"_Z1fI100" + strings.Repeat("x", 100) + "Evv", NotFortran, "f"},
		{"_Z1fv.omp_outlined.1", NotFortran, "f.omp_outlined.1"},
		{"_Znonsense", NotFortran, "_Znonsense"},
		{"_ZN4grid4Grid5sweep17h0123456789abcdefE.llvm.42", NotFortran, "grid::Grid::sweep"},
		{"_RNvCs15kBYyAo9fc_7mycrate7example", NotFortran, "mycrate::example"},
		{"__solver_MOD_relax._omp_fn.0", NotFortran, "solver::relax._omp_fn.0"},
		{"MAIN__._omp_fn.1", Fortran, "MAIN._omp_fn.1"},
		{"_QMsolverPrelax", NotFortran, "solver::relax"},
		{"_QMsolverFrelaxPinner", NotFortran, "solver::relax::inner"},
		{"_QFPinner", NotFortran, "inner"},
		{"_QuickPsort", NotFortran, "_QuickPsort"},
		{"solver_mp_relax_", intelFortran, "solver::relax"},
		{"solver_mp_relax_", gnuFortran, "solver_mp_relax"},
		{"solver_mp_relax_", NotFortran, "solver_mp_relax_"},
		{"dgemm_", Fortran, "dgemm"},
		{"dgemm_", NotFortran, "dgemm_"},
		{"Mixed_", Fortran, "Mixed_"},
	} {
		assert.Equal(t, test.want, Display(test.symbol, test.dialect))
	}
}

func TestMPI(t *testing.T) {
	for want, symbols := range map[string]string{
		"MPI_Barrier": "MPI_Barrier PMPI_Barrier MPI_BARRIER mpi_barrier mpi_barrier_ pmpi_barrier__" +
			" mpi_barrier_f08_ MPI_Barrier_f08 ompi_barrier_f pmpir_barrier_f08_",
		"MPI_Iallreduce":  "mpi_iallreduce_f08ts_",
		"MPI_Init_thread": "mpi_init_thread_",
		"MPI_Send_init":   "PMPI_Send_init",
		"MPI_Send_c":      "PMPI_Send_c mpi_send_f08ts_large_",
		"MPI_T_finalize":  "PMPI_T_finalize",
		"":                "mpi mpi_ mpi_setup_ mpi_init_grid ompi_mpi_finalize ompi_comm_free MPIR_Barrier barrier",
	} {
		for symbol := range strings.FieldsSeq(symbols) {
			got, ok := MPI(symbol)
			assert.Equal(t, want, got, symbol)
			assert.Equal(t, want != "", ok, symbol)
		}
	}
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"_ZThn8_N1A1fEi.cold", "_ZN1a17h0123456789abcdefE.llvm.1", "_QMaFbPc",
		"pmpi_isend_f08_", ".cold"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		assert.Equal(t, symbol == "", Display(symbol, Fortran) == "")
		if name, ok := MPI(symbol); ok {
			assert.True(t, strings.HasPrefix(name, "MPI_"))
		}
	})
}
