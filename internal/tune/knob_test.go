package tune

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

func TestKnobValues(t *testing.T) {
	for text, want := range map[string]string{
		"A=a,b,a":                              "a|b",
		`A=x\,y,z=1`:                           "x,y|z=1",
		"A=,--fast":                            "|--fast",
		"A=../in,b":                            "../in|b",
		"A=-1..2,8":                            "-1|0|1|2|8",
		"A=0..10:4":                            "0|4|8",
		"A=3..30:x2":                           "3|6|12|24",
		"OMP_SCHEDULE=static,dynamic,4,guided": "static|dynamic,4|guided",
	} {
		k, err := parseKnob(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, strings.Join(k.Values, "|"))
	}
	for _, text := range []string{"A", "A=", "=1", "1A=2", "A B=1", "A=9..1", "A=1..", "A=a..b", "A=0.1..0.9",
		"A=1..9:0", "A=0..9:x2", "A=1..9:x1", "A=1..1000000:1", "A=1..99999999999999999999", "OMP_SCHEDULE=4",
		"OMP_SCHEDULE=dynamic,4,8"} {
		_, err := parseKnob(text)
		assert.Error(t, err, text)
	}
}

func TestLongRangesAreThinned(t *testing.T) {
	assert.Len(t, ladder(1, 64), 64)
	wide := ladder(1, 1000000)
	assert.Less(t, len(wide), 150)
	assert.Subset(t, wide, []int64{1, 2, 3, 64, 4096, 1000000})
	assert.Subset(t, ladder(1000, 1200), []int64{1000, 1002, 1200})
}

func FuzzKnob(f *testing.F) {
	for _, seed := range []string{"A=1..64", `A=a\,b,`, "A=1..999999999999999:x999999999999999",
		"A=-999999999999999..0", "OMP_SCHEDULE=,1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if k, err := parseKnob(text); err == nil {
			assert.NotEmpty(t, k.Values)
		}
	})
}

func TestPlaceholders(t *testing.T) {
	p, err := NewPlan([]string{"app", "-n{N}", "{FLAG}", "${HOME}", "{{print}}", "{}", ""},
		[]string{"N=1,2", "FLAG=,-f", "V=a"}, []string{"V=b"}, false)
	require.NoError(t, err)
	assert.Equal(t, []string{"app", "-n1", "${HOME}", "{print}", "{}", ""}, p.command(nil))
	assert.Equal(t, []string{"app", "-n{FLAG}; x", "-f", "${HOME}", "{print}", "{}", ""},
		p.command(Setting{"N": "{FLAG}; x", "FLAG": "-f"}))
	env, names := p.environment(Setting{"N": "2"}, []string{"V=old", "W=1"})
	assert.Equal(t, []string{"W=1", "V=b"}, env)
	assert.Equal(t, []string{"V"}, names)

	_, err = NewPlan([]string{"app", "{M}"}, []string{"N=1,2"}, nil, true)
	assert.ErrorContains(t, err, "{M}")
}

func TestAShellReadsBackWhatIsQuoted(t *testing.T) {
	testenv.Need(t, "bash")
	words := []string{"-n", "--", "--a=b c", "", "it's", "$HOME `x`", "*", "dynamic,4", "two\nlines'\\\"", "~"}
	assert.Equal(t, strings.Join(words, "|")+"|", testenv.Run(t, "", "bash", "-c", `printf '%s|' `+CommandLine(words)))
}

func TestBudgetFlag(t *testing.T) {
	for text, want := range map[string]Budget{"30s": {Seconds: 30}, "50": {Runs: 50}, "50runs": {Runs: 50},
		"2m,7": {7, 120}} {
		var b Budget
		require.NoError(t, b.Set(text))
		assert.Equal(t, want, b)
	}
	for _, text := range []string{"", "0", "0s", "-3", "1.5", "5,6", "soon"} {
		assert.Error(t, new(Budget).Set(text), text)
	}
}
