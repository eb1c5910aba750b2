package report_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
	"github.com/hpcimb/hpcimb/structure"
)

// structureSource claims a file name that would clear a terminal.
const structureSource = `#line 1 "a\033c.c"
void work(int);
static inline __attribute__((always_inline)) void step(int i) { work(i); }
void run(int n) {
    for (int i = 0; i < n; i++)
        step(i);
}
void idle(void) {}
`

func TestStructure(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the test binary is for Linux on x86-64")
	}
	testenv.Need(t, "gcc")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.c"), []byte(structureSource), 0o600))
	testenv.Run(t, dir, "gcc", "-Wall", "-Wextra", "-Werror", "-g", "-shared", "-fPIC", "-nostdlib",
		"a.c", "-o", "a.so")
	resolver := structure.NewResolver(structure.Options{})
	defer resolver.Close()
	d, err := resolver.Describe(filepath.Join(dir, "a.so"), "")
	require.NoError(t, err)

	var text strings.Builder
	require.NoError(t, report.StructureText(t.Context(), &text, d))
	assert.Contains(t, regexp.MustCompile(` ( 0x\w+-0x\w+)+`).ReplaceAllString(text.String(), " @"), `with debug data

run (a\x1bc.c:3) @
  a\x1bc.c:3 @
  a\x1bc.c:6 @
  loop at a\x1bc.c:4 @
    a\x1bc.c:4 @
    inlined step (a\x1bc.c:2), called at a\x1bc.c:5 @
      a\x1bc.c:2 @

idle (a\x1bc.c:7) @
`)

	type node struct {
		Kind, Name, File string
		CallLine         int `json:"call_line"`
		Ranges           []structure.Range
		Lines            []structure.Line
		Children         []node
	}
	var got struct {
		Schema    int
		Debug     bool
		Functions []node
	}
	text.Reset()
	require.NoError(t, report.StructureJSON(t.Context(), &text, d))
	require.NoError(t, json.Unmarshal([]byte(text.String()), &got))
	assert.Equal(t, 1, got.Schema)
	assert.True(t, got.Debug)
	require.Len(t, got.Functions, 2)
	loop := got.Functions[0].Children[0]
	assert.Equal(t, []string{"loop", "loop at a\x1bc.c:4"}, []string{loop.Kind, loop.Name})
	step := loop.Children[0]
	assert.Equal(t, 5, step.CallLine)
	assert.Equal(t, step.Ranges[0], step.Lines[0].Range)
	assert.Equal(t, 2, step.Lines[0].Line)
}
