package folded

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

const clean = "main;operator new(unsigned long) 3\nmain;größe 2 40\n"

func parse(text string) (*cct.Profile, error) {
	return read(strings.NewReader(text), readkit.Worker{Rank: 2, Thread: 1}, 1e6)
}

func TestReadsStacksAndCounts(t *testing.T) {
	p, err := parse(clean + "main 0.25\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"main", "operator new(unsigned long)", "größe 2"},
		[]string{p.Frames[0].Name, p.Frames[1].Name, p.Frames[2].Name})
	assert.Equal(t, []cct.ContextID{1, 2, 3}, p.Threads[0].Nodes)
	assert.Equal(t, []int64{25e4, 25e4, 0, 3e6, 3e6, 3, 40e6, 40e6, 40}, p.Threads[0].Costs)
	assert.Equal(t, []int{2, 1}, []int{p.Rank, p.Threads[0].Number})
}

func TestUntidyFilesReadAsCleanOnes(t *testing.T) {
	want, err := parse(clean)
	require.NoError(t, err)
	variants := []string{
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), "\ufeff" + clean,
		"\n# a comment\n" + strings.ReplaceAll(clean, "\n", " \n\n  "), strings.TrimSpace(clean),
		strings.NewReplacer(" 3", "\t3.0", " 40", "   4e1", ";", "; ").Replace(clean), clean + "never 0\n",
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			wide, err := unicode.UTF16(order, mark).NewEncoder().String(clean)
			require.NoError(t, err)
			variants = append(variants, wide)
		}
	}
	for _, text := range variants {
		assert.True(t, Format.IsFile([]byte(text)), "%q", text)
		got, err := parse(text)
		require.NoError(t, err, "%q", text)
		assert.Equal(t, want, got, "%q", text)
	}
}

func TestABadLineIsNamed(t *testing.T) {
	for _, line := range []string{"main;sol", "main -1", "main NaN", "main Inf", "main 1,5", "ma\x00in 3"} {
		_, err := parse(clean + line)
		assert.ErrorContains(t, err, "line 3", line)
	}
}

func TestTwoColumnsOfCountsAreRefused(t *testing.T) {
	for _, text := range []string{
		"main;solve 310 560\nmain;assemble 60 20\nmain 274 300\n",
		"# before after\nmain;solve\t310\t560\r\nmain;new 0 7\r\nmain;gone 7.5 0\r\n",
		"main;level 2;solve 3 4\nmain;level 2 5 6\n 1 2\n",
		"main;solve 1 2 3\n",
	} {
		_, err := parse(text)
		require.ErrorContains(t, err, "two numbers", text)
		assert.True(t, readkit.IsFatal(err))
	}
}

func TestNamesMayEndInNumbers(t *testing.T) {
	for text, last := range map[string]string{
		"main;stage 1 30\nmain 4\nmain;level 2 50\n":        "level 2",
		"main;level 1 30\nmain;level 1;level 2 50\n":        "level 2",
		"main;level 1 30\nmain;level 2 50\n":                "level 2",
		"main;stage 1; 30\nmain;level 2; 50\n":              "level 2",
		"main;17 30\nmain;18 50\n":                          "18",
		"main;solve (a.py:1) 30\nmain;solve (a.py:20) 50\n": "solve (a.py:20)",
	} {
		p, err := parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, last, p.Frames[len(p.Frames)-1].Name)
	}
}

func TestALineForEachSampleAddsUp(t *testing.T) {
	p, err := parse(strings.Repeat("main;solve 0.25\n", 100))
	require.NoError(t, err)
	assert.Equal(t, []int64{25e6, 25e6, 25}, p.Threads[0].Costs)
}

func TestProseIsNotRecognised(t *testing.T) {
	for _, text := range []string{"Profiles; from run 7\nSee the wiki.\nAsk Kim.\n", "{\"a\": 1}\n", "node1 4\n"} {
		assert.False(t, Format.IsFile([]byte(text)), text)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, "\xff\xfea\x00 \x001\x00",
		"_ZN1a1bEv;;[partial stack];loop at a.c:1 1e3\r7\r"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sniff(data[:min(len(data), readkit.HeadSize)])
		if p, err := read(bytes.NewReader(data), readkit.Worker{}, 1e7); err == nil {
			require.NoError(t, p.Validate())
		}
	})
}

func TestAnOffsetInAFunctionLeavesItItsName(t *testing.T) {
	p, err := parse("compute+0x1a;app`kernel+0x8;libm.so.6+0x40 5\n")
	require.NoError(t, err)
	unnamed := map[string]bool{}
	for _, f := range p.Frames {
		unnamed[f.Name] = f.Unnamed
	}
	assert.Equal(t, map[string]bool{"compute+0x1a": false, "app`kernel+0x8": false, "libm.so.6+0x40": true}, unnamed)
}
