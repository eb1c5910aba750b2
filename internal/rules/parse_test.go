package rules

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

func TestBadRulesAreNamedByLine(t *testing.T) {
	for line, want := range map[string]string{
		"wating name=spin":            `"wating" is no activity`,
		"waiting:absent name=spin":    "is no activity",
		"waiting":                     "has no condition",
		"waiting spin":                `"spin" is no condition`,
		"waiting name = spin":         `"name" is no condition`,
		"waiting file=a.c":            "is no condition",
		"waiting name=*spin":          "no regular expression",
		"waiting name=a)(b":           "no regular expression",
		`waiting name=\Qspin`:         "no regular expression",
		`waiting name="spin"`:         "in quotes",
		"waiting name=“spin”":         "in quotes",
		"waiting name={spins}":        "{spins} is not defined",
		"waiting in=opnemp":           `"opnemp" is no library`,
		"waiting leaf-in=mpi|OpenMP":  `"OpenMP" is no library`,
		"waiting start-in!=(tb|tbbb)": "is no library",
		"waiting in=user":             `"user" is no library`,
		"waiting at=pause|yield":      `"yield" is no instruction`,
		"encloses mpi mine":           `"mine" is no library`,
		"encloses":                    "names no library",
		"library mine":                "needs a name and a condition",
		"library module=a name=b":     "needs a name and a condition",
		"library mine under=spin":     "is no condition",
		"define spins":                "needs a name and one pattern",
		"define spins (":              "no regular expression",
	} {
		_, err := New(File{Name: "site.rules", Text: "# ours\r\n\r\n" + line + "\r\n"})
		require.ErrorContains(t, err, "site.rules, line 3: ", line)
		require.ErrorContains(t, err, want, line)
	}
	_, err := New(File{Name: "site.rules", Text: "\xff\xfew\x00a\x00"})
	require.ErrorContains(t, err, "site.rules: it is not UTF-8")
}

func TestASitesRules(t *testing.T) {
	rules, err := New(
		File{Name: "a",
			Text: "\ufeffdefine spins spin_(up|down) # ours\rwaiting:lock\tname={spins}\u00a0under!=write\r" +
				"waiting:message in=halo\nencloses halo\nwaiting name=run::{lambda}\nwork under=pthread_spin_lock"},
		File{Name: "b",
			Text: "library halo module=libhalo{so}\nlibrary user name=MPI_Type_setup\noverhead name=spin_up"})
	require.NoError(t, err)
	for stack, want := range map[string]cct.State{
		"main > spin_up":                                        cct.WaitLock,
		"main > spin_down > inline:peek > loop:":                cct.WaitLock,
		"main > spin_down > libc.so.6!write":                    cct.Working,
		"main > spin_up > compute":                              cct.Working,
		"main > spin_upwards":                                   cct.Working,
		"main > run::{lambda}":                                  cct.WaitThread,
		"main > libhalo.so.2!swap > libnet.so!poll_card":        cct.WaitMessage,
		"main > libhalo.so.2!swap > pack_cells":                 cct.Working,
		"main > libc.so.6!pthread_spin_lock":                    cct.Working,
		"main > MPI_Type_setup":                                 cct.Working,
		"main > libc.so.6!pthread_barrier_wait > syscall:futex": cct.WaitTeam,
	} {
		assert.Equal(t, want.String(), rules.Classify(writtenStack(stack)).String(), stack)
	}
}

func TestTheRuleThatAppliedIsFoundAgain(t *testing.T) {
	rules, err := New(File{Name: "site", Text: "\nwaiting:lock   name=spin # ours"})
	require.NoError(t, err)
	reason := func(text string, state cct.State) Reason {
		stack, _ := writtenStack(text)
		return rules.reason(stack, state)
	}
	assert.Equal(t, Reason{Activity: "waiting:lock", Source: "site, line 2", Rule: "waiting:lock name=spin"},
		reason("main > spin", cct.WaitLock))
	assert.Equal(t, "waiting:thread at=pause|spin", reason("main", cct.WaitThread).Rule)
	assert.Equal(t, "no rule fits", reason("main", cct.Working).Source)
	assert.Contains(t, reason("main", cct.WaitMessage).Source, "other rules")
}
