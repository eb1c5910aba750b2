package structure

import (
	"bytes"
	"debug/elf"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

func TestVDSOIsNamedOnlyForTheSameKernel(t *testing.T) {
	own := loadVDSO()
	require.NotNil(t, own)
	file, err := elf.NewFile(bytes.NewReader(readVDSO()))
	require.NoError(t, err)
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "clock_gettime" })
	if i < 0 || own.buildID == "" {
		t.Skip("this kernel's vDSO has no build id or no clock_gettime")
	}

	r := NewResolver(Options{})
	name := func(id string) string {
		return r.Resolve(cct.Module{Path: cct.VDSO, BuildID: id}, cct.Address{Value: symbols[i].Value}).Frames[0].Name
	}
	assert.Equal(t, "clock_gettime", name(own.buildID))
	assert.Regexp(t, `^\[vdso\]\+0x`, name("00ff"))
	assert.Regexp(t, `^\[vdso\]\+0x`, name(""))
	assert.Empty(t, r.Warnings())
	assert.NoError(t, r.Close())
}
