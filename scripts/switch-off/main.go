// Command switch-off looks for parts of the verdict that no test needs. It switches them off one at a time, runs the
// tests of package blame, and prints the first that fails. Run it in the repository's root:
//
//	go run ./scripts/switch-off [-only REGEXP] [-quick] [FILE...]
//
// Without files it sets each threshold to the value that its "off:" comment gives, and fails if one is not missed. With
// files of blame it drops each of their conditions: an operand of && or ||, or the whole test of an if without an else.
// The tests are built once, from copies in which the environment says what is off.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	thresholds = "blame/internal/threshold/threshold.go"
	// slow matches the tests that run only if no other fails.
	slow = "Accuracy|ShortStepsAreRight|Simulated|Recorded|Clocks|WindowsStand|LostRank|Predictions|FarShorter|NotDrift"
	// Tests of invariants hold whatever the thresholds are.
	invariants = "Jobs|Progress|InOrderAnd|BlameSums|NeverExceed|ValidJSON|Renumbering|StepsAddUp|LongestLegs"
	switches   = `
var off = os.Getenv("SWITCHED_OFF")

func Choose[T comparable](name string, without, on T) T {
	if name == off {
		return without
	}
	return on
}
`
)

var (
	packageClause = regexp.MustCompile(`(?m)^package \w+`)
	definition    = regexp.MustCompile(`(?m)^\t(\w+) += (.*?) +// off: (.*)$`)
	failure       = regexp.MustCompile(`--- FAIL: \S+|panic: .*`)
)

// A part can be switched off by its name.
type part struct{ name, text string }

func main() {
	log.SetFlags(0)
	only := flag.String("only", "", "switch off only the parts whose name matches")
	quick := flag.Bool("quick", false, "leave out the slow tests")
	flag.Parse()
	if err := run(*only, *quick, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(only string, quick bool, files []string) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "switch-off")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	tests := filepath.Join(folder, "tests")
	parts, err := build(tests, files)
	if err != nil {
		return err
	}
	if failed := try(tests, "", quick); failed != "" {
		return fmt.Errorf("with nothing off: %s", failed)
	}
	var missed error
	for _, p := range slices.DeleteFunc(parts, func(p part) bool { return !chosen.MatchString(p.name) }) {
		failed := try(tests, p.name, quick)
		fmt.Printf("%s\t%s\t%s\n", p.name, p.text, cmp.Or(failed, "NO TEST FAILS"))
		if failed == "" && len(files) == 0 {
			missed = errors.New("some thresholds have no test; write one, or delete the threshold")
		}
	}
	return missed
}

// try returns the first failure with one part off, or "".
func try(tests, name string, quick bool) string {
	for _, choice := range []string{"-test.skip=" + slow + "|" + invariants, "-test.run=" + slow} {
		cmd := exec.Command(tests, "-test.failfast", "-test.timeout=5m", choice)
		cmd.Dir, cmd.Env = "blame", append(os.Environ(), "SWITCHED_OFF="+name)
		if out, err := cmd.CombinedOutput(); err != nil {
			return cmp.Or(string(failure.Find(out)), err.Error())
		} else if quick {
			break
		}
	}
	return ""
}

// build compiles the tests with switches in some files, or else on the thresholds.
func build(tests string, files []string) (parts []part, _ error) {
	overlay := map[string]string{}
	for i, path := range append([]string{thresholds}, files...) {
		source, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var text string
		var own []part
		if i == 0 {
			text, own = switchThresholds(string(source))
		} else if text, own, err = switchConditions(path, string(source)); err != nil {
			return nil, err
		}
		if i > 0 || len(files) == 0 {
			parts = append(parts, own...)
		}
		overlay[path] = fmt.Sprint(tests, i, ".go")
		if err := os.WriteFile(overlay[path], []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	list, err := json.Marshal(map[string]any{"Replace": overlay})
	if err == nil {
		err = os.WriteFile(tests+".json", list, 0o600)
	}
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("go", "test", "-c", "-vet=off", "-overlay", tests+".json", "-o", tests, "./blame")
	cmd.Stderr = os.Stderr
	return parts, cmd.Run()
}

func switchThresholds(source string) (_ string, parts []part) {
	for _, m := range definition.FindAllStringSubmatch(source, -1) {
		parts = append(parts, part{m[1], m[2] + " to " + m[3]})
	}
	source = strings.ReplaceAll(definition.ReplaceAllString(source, `$1 = Choose("$1", $3, $2)`), "const (", "var (")
	return packageClause.ReplaceAllString(source, `$0; import "os"`) + switches, parts
}

func switchConditions(path, source string) (_ string, parts []part, _ error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
	if err != nil {
		return "", nil, err
	}
	before := make([]string, len(source)+1) // what is inserted at each byte
	add := func(e ast.Expr, without bool) {
		from, to := positions.Position(e.Pos()), positions.Position(e.End())
		text := strings.Join(strings.Fields(source[from.Offset:to.Offset]), " ")
		if b, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && (b.Op == token.LAND || b.Op == token.LOR) ||
			strings.Contains(text, "nil") { // its operands have switches, and a test for nil is no special case
			return
		}
		parts = append(parts, part{from.String(), text})
		before[from.Offset] += fmt.Sprintf("switches.Choose(%q, %t, ", from, without)
		before[to.Offset] = ")" + before[to.Offset]
	}
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.IfStmt:
			if n.Else == nil {
				add(n.Cond, false)
			}
		case *ast.BinaryExpr:
			if n.Op == token.LAND || n.Op == token.LOR {
				add(n.X, n.Op == token.LAND)
				add(n.Y, n.Op == token.LAND)
			}
		}
	}
	var text strings.Builder
	for i := range len(source) {
		text.WriteString(before[i] + source[i:i+1])
	}
	const imported = `$0; import switches "github.com/hpcimb/hpcimb/blame/internal/threshold"`
	return packageClause.ReplaceAllString(text.String(), imported) + "var _ = switches.Choose[bool]\n", parts, nil
}
