package ehframe

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

func section(data []byte, address uint64) Section {
	return Section{Data: data, Address: address, Order: binary.LittleEndian, PointerSize: 8}
}

// oneFunction returns a CIE with the given encoding and an FDE with the given
// fields, which start at offset 25.
func oneFunction(encoding byte, fields ...byte) []byte {
	cie := []byte{13, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, encoding}
	return slices.Concat(cie, []byte{byte(4 + len(fields)), 0, 0, 0, 21, 0, 0, 0}, fields)
}

func TestEncodings(t *testing.T) {
	for name, test := range map[string]struct {
		data []byte
		want Table
	}{
		"native": {oneFunction(native, 1, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0),
			Table{{1<<32 + 1, 1<<32 + 3}}},
		"udata2":       {oneFunction(udata2, 0, 0xff, 4, 0), Table{{0xff00, 0xff04}}},
		"uleb128":      {oneFunction(uleb128, 0x80, 1, 5), Table{{128, 133}}},
		"sleb128":      {oneFunction(pcRelative|sleb128, 0x7f, 5), Table{{1024, 1029}}},
		"sdata4":       {oneFunction(pcRelative|sdata4, 0xe7, 0xff, 0xff, 0xff, 8, 0, 0, 0), Table{{1000, 1008}}},
		"empty":        {oneFunction(udata2, 1, 0, 0, 0), nil},
		"cut short":    {oneFunction(udata4, 1, 0, 0, 0, 1), nil},
		"unknown base": {oneFunction(0x30|udata2, 1, 0, 1, 0), nil},
		"no end mark":  {append(oneFunction(udata2, 1, 0, 1, 0), "other data"...), Table{{1, 2}}},
	} {
		assert.Equal(t, test.want, Parse(section(test.data, 1000)), name)
	}
}

func TestFind(t *testing.T) {
	table := Table{{10, 20}, {20, 25}, {30, 31}}
	for address, want := range map[uint64]Range{9: {}, 10: {10, 20}, 19: {10, 20}, 20: {20, 25}, 25: {}, 31: {}} {
		got, ok := table.Find(address)
		assert.Equal(t, want, got)
		assert.Equal(t, want != Range{}, ok)
	}
}

func TestAgainstReadelf(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the system's libraries are not for Linux on x86-64")
	}
	testenv.Need(t, "gcc", "readelf")
	path := strings.TrimSpace(testenv.Run(t, "", "gcc", "-print-file-name=libc.so.6"))
	var want Table
	for line := range strings.Lines(testenv.Run(t, "", "readelf", "--debug-dump=frames,no-follow-links", path)) {
		if _, bounds, ok := strings.Cut(line, " pc="); ok {
			var r Range
			_, err := fmt.Sscanf(bounds, "%x..%x", &r.Start, &r.End)
			require.NoError(t, err)
			if r.End > r.Start {
				want = append(want, r)
			}
		}
	}
	require.Greater(t, len(want), 1000)

	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	read := func(name string) Section {
		data, err := file.Section(name).Data()
		require.NoError(t, err)
		return section(data, file.Section(name).Addr)
	}
	table := Parse(read(".eh_frame"))
	assert.Len(t, table, len(want))
	for _, r := range want {
		got, _ := table.Find(r.Start)
		require.Equal(t, r, got)
	}
	address, ok := Locate(read(".eh_frame_hdr"))
	assert.True(t, ok)
	assert.Equal(t, file.Section(".eh_frame").Addr, address)
}

func FuzzParse(f *testing.F) {
	f.Add(oneFunction(pcRelative|sdata4, 0xe7, 0xff, 0xff, 0xff, 8, 0, 0, 0))
	f.Add(slices.Repeat(oneFunction(pcRelative|sleb128, 0x7f, 50), 3))
	f.Fuzz(func(t *testing.T, data []byte) {
		var end uint64
		for _, r := range Parse(section(data, 1000)) {
			require.LessOrEqual(t, end, r.Start)
			require.Less(t, r.Start, r.End)
			end = r.End
		}
		if _, ok := Locate(section(data, 1000)); ok {
			require.Greater(t, len(data), 4)
		}
	})
}
