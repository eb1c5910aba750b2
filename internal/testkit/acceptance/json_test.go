//go:build linux && amd64

package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// jsonTypes has the names that mean one thing in every command.
var jsonTypes = map[string]any{"rank": 0.0, "thread": 0.0, "host": "", "ranks": 0.0, "workers": 0.0, "threads": 0.0,
	"path": []any{}, "file": "", "line": 0.0, "context": 0.0, "warnings": []any{}, "by_worker": []any{},
	"by_rank": []any{}, "by_thread": []any{}}

// nullable has the fields that may be null, none of which is a list.
var nullable = strings.Fields(
	"heaviest best iteration_space before after leaked cpu_use migrations min mean max deviation last sum")

func checkJSON(t *testing.T, where, name string, value any) {
	t.Helper()
	if want, ok := jsonTypes[name]; ok {
		assert.IsType(t, want, value, where)
	} else if strings.HasSuffix(name, "seconds") || strings.HasSuffix(name, "bytes") {
		assert.IsType(t, 0.0, value, where)
	}
	switch v := value.(type) {
	case nil:
		assert.Contains(t, nullable, name, where)
	case []any:
		for _, element := range v {
			checkJSON(t, where+"[]", "", element)
			if name == "warnings" {
				assert.Contains(t, element, "code", where)
			}
		}
	case map[string]any:
		if v["rank"] != nil && v["thread"] != nil {
			assert.Contains(t, v, "host", where)
		}
		for key, field := range v {
			assert.Regexp(t, "^[a-z][a-z_]*$", key, where)
			checkJSON(t, where+"."+key, key, field)
		}
	}
}

func TestAllJSONKeepsTheConventions(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.run(hpcimb, "run", "-o", "all", "--trace", "loops,tasks", "--counters=20ms", "--memory", "--",
		w.compile("gcc -fopenmp", "everything.c", includeHeader()))
	w.run(hpcimb, "merge", "all", "-o", "all.hpcimb")
	commands := []string{"report", "report --explain main", "loops --chunks", "tasks", "diff all.hpcimb",
		"whatif", "whatif --speed main=2"}
	for view := range strings.FieldsSeq("top-down bottom-up flat workers blame regions values steps counters memory") {
		commands = append(commands, "report --view "+view)
	}
	for _, command := range commands {
		var answer map[string]any
		w.decode(&answer, strings.Fields(command), "all.hpcimb")
		assert.Equal(t, 1.0, answer["schema"], command)
		assert.Contains(t, answer, "warnings", command)
		if !strings.HasPrefix(command, "diff") {
			assert.NotEmpty(t, answer["program"], command)
		}
		if _, view, ok := strings.Cut(command, "--view "); ok {
			assert.Equal(t, view, answer["view"])
		}
		checkJSON(t, command+": ", "", answer)
	}
}
