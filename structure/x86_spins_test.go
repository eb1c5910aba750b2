package structure_test

import (
	"debug/elf"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

// spinning counts the instructions of a function that are marked as a spin's, or its calls that are.
func (f *fixture) spinning(function elf.Symbol, calls bool) (count int) {
	for offset := range function.Size {
		a := cct.Address{Value: function.Value + offset, Return: calls}
		if f.resolver.Resolve(f.module, a).Marks&cct.InSpin != 0 {
			count++
		}
	}
	return count
}

func TestSpinsAreToldFromWork(t *testing.T) {
	compilers := []string{"gcc -fno-plt spins.c", "clang spins.c", "g++ spins.cpp", "clang++ spins.cpp",
		"gfortran -fopenmp spins.f90"}
	for _, compiler := range compilers {
		for _, flags := range []string{"-O0", "-O1", "-O2 -fstack-protector-strong -fcf-protection",
			"-O3 -march=haswell"} {
			t.Run(compiler+" "+flags, func(t *testing.T) {
				t.Parallel()
				full := build(t, "libspins.so", strings.Fields(compiler+" -shared -fPIC "+flags)...)
				file, err := elf.Open(full.module.Path)
				require.NoError(t, err)
				defer file.Close()
				symbols, err := file.DynamicSymbols()
				require.NoError(t, err)
				stripped, checked := full.stripped(), 0
				for _, s := range symbols {
					for _, f := range []*fixture{full, stripped} {
						switch kind, _, _ := strings.Cut(s.Name, "_"); kind {
						case "waits":
							assert.Positive(t, f.spinning(s, false), s.Name)
							checked++
						case "works":
							assert.Zero(t, f.spinning(s, false), s.Name)
						case "calls":
							assert.Zero(t, f.spinning(s, true), s.Name)
						}
						if s.Name == "waits_with_sleep" && flags != "-O0" || s.Name == "waits_in_a_call" {
							assert.Positive(t, f.spinning(s, true), s.Name)
						}
					}
				}
				assert.Positive(t, checked)
			})
		}
	}
}

// The C library is large, and full of searches and walks. All that spins there is a lock's.
func TestTheCLibraryHardlySpins(t *testing.T) {
	f := build(t, "program", "gcc", "-O2", "-static", "spins.c", "-Wl,--defsym=main=waits_volatile",
		"-Wl,--defsym=job=waits_volatile,--defsym=publish=waits_volatile")
	var functions int
	var spinning []string
	for _, s := range f.symbols {
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || strings.HasPrefix(s.Name, "waits_") ||
			strings.HasPrefix(s.Name, "calls_") || strings.Contains(s.Name, "lock") {
			continue
		}
		functions++
		if f.spinning(s, false) > 0 {
			spinning = append(spinning, s.Name)
		}
	}
	assert.Greater(t, functions, 500)
	assert.Less(t, len(spinning), functions/100, spinning)
}
