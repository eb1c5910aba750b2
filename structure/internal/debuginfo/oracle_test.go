package debuginfo

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// llvmFrame is one function of llvm-symbolizer's answer, innermost first.
type llvmFrame struct {
	FunctionName, FileName                 string
	Line, Column, Discriminator, StartLine int
}

func symbolize(t *testing.T, binary string, addresses []uint64) [][]llvmFrame {
	testenv.Need(t, "llvm-symbolizer")
	var input strings.Builder
	for _, pc := range addresses {
		fmt.Fprintf(&input, "%#x\n", pc)
	}
	command := exec.Command("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "--obj="+binary)
	command.Stdin, command.Env = strings.NewReader(input.String()), append(os.Environ(), "DEBUGINFOD_URLS=")
	output, err := command.Output()
	require.NoError(t, err)
	var all [][]llvmFrame
	for line := range strings.Lines(string(output)) {
		var answer struct{ Symbol []llvmFrame }
		require.NoError(t, json.Unmarshal([]byte(line), &answer))
		all = append(all, answer.Symbol)
	}
	require.Len(t, all, len(addresses))
	return all
}

// agrees compares every position, and the name of every inlined call. LLVM names
// the outermost function from the symbol table, and the file too if it has no line.
func agrees(p Place, want []llvmFrame) bool {
	if want[0].Line != 0 && (p.Column != want[0].Column || p.Discriminator != want[0].Discriminator) {
		return false
	}
	scope, at := p.Scope, p.Position
	for i, frame := range want {
		// LLVM puts a relative compilation folder twice into a path.
		file := path.Clean(frame.FileName)
		sameFile := file == at.File || !path.IsAbs(file) && path.Base(file) == path.Base(at.File)
		if at.Line != frame.Line || at.Line != 0 && !sameFile {
			return false
		}
		if i == len(want)-1 {
			break
		}
		if scope == nil || frame.StartLine != 0 && scope.Source.Line != frame.StartLine ||
			!answersTo(scope, frame.FunctionName) {
			return false
		}
		scope, at = scope.Parent, scope.Call
	}
	if scope == nil {
		return len(want) == 1
	}
	return scope.Parent == nil
}

func answersTo(s *Scope, name string) bool {
	if s.Symbol != "" {
		return s.Symbol == name
	}
	bare, _, _ := strings.Cut(name, "<")
	return strings.Contains(s.Name, strings.TrimSpace(bare))
}

// compare requires agreement on 99.9% of 10,000 addresses, many of them inlined.
func compare(t *testing.T, binary string) {
	addresses := sample(t, binary, 10000)
	want := symbolize(t, binary, addresses)
	var wrong []string
	inlined := 0
	for i, p := range places(open(t, binary), addresses) {
		if !agrees(p, want[i]) {
			wrong = append(wrong, fmt.Sprintf("%#x: got %+v in %+v, want %+v", addresses[i], p, p.Scope, want[i]))
		}
		if len(want[i]) > 1 {
			inlined++
		}
	}
	t.Logf("%d of %d differ; %d are in inlined calls", len(wrong), len(addresses), inlined)
	assert.LessOrEqual(t, len(wrong), len(addresses)/1000, strings.Join(wrong[:min(len(wrong), 3)], "\n"))
	assert.Greater(t, inlined, len(addresses)/20)
}

func TestAgreesWithLLVM(t *testing.T) {
	const cxx = " words.cpp sweep.cpp"
	for _, command := range []string{
		"g++ -O2 -gdwarf-5" + cxx,
		"g++ -O3 -march=native -gdwarf-4" + cxx,
		"g++ -O2 -g -flto" + cxx,
		"g++ -O2 -g -gdwarf64 -ffunction-sections -Wl,--gc-sections" + cxx,
		"clang++ -O2 -gdwarf-4" + cxx,
		"clang++ -O3 -march=native -gdwarf-5 -ffunction-sections -Wl,--gc-sections" + cxx,
		"clang++ -O2 -g -flto" + cxx,
		"gfortran -O2 -gdwarf-4 heat.f90",
		"gfortran -O3 -march=native -gdwarf-5 heat.f90",
		"gfortran -O2 -g -flto heat.f90",
		"rustc -O -g tally.rs",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			compare(t, build(t, command+" -o out"))
		})
	}
}

func TestLibcAgreesWithLLVM(t *testing.T) {
	libc := installed(t, "libc.so.6")
	if !slices.ContainsFunc(symbolize(t, libc, sample(t, libc, 100)), func(f []llvmFrame) bool {
		return f[0].Line != 0
	}) &&
		os.Getenv("CI") == "" {
		t.Skip("libc's debug data is not installed")
	}
	compare(t, libc)
}
