package derive

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

var validName = regexp.MustCompile(`^[\pL_][\pL\d_-]*$`)

// define adds the metric of one NAME=FORMULA.
func (s *Set) define(definition string) error {
	name, text, found := strings.Cut(definition, "=")
	name, text = strings.TrimSpace(name), textfmt.Text(strings.TrimSpace(text))
	switch {
	case !found || text == "" || !validName.MatchString(name):
		return fmt.Errorf("%q is no definition; write a name and a formula, as in 'offcpu=wall-cpu'", definition)
	case s.find(name) != nil:
		return fmt.Errorf("there is a metric %q already; give the new one another name", name)
	}
	r := &reader{set: s, metric: &Metric{Name: name, Formula: text}, text: []rune(text), named: map[int]*Metric{}}
	tree, err := parser.Parse(r.masked())
	if fault := (*file.Error)(nil); errors.As(err, &fault) {
		if strings.Contains(fault.Message, "EOF") {
			return r.fault(len(r.text), "the formula ends too soon")
		}
		return r.fault(fault.From, "this cannot stand here; "+grammar)
	} else if err != nil {
		return r.fault(0, grammar)
	}
	r.metric.root, err = r.read(tree.Node)
	if err != nil {
		return err
	}
	if len(r.metric.Terms) == 0 {
		return r.fault(0, "the formula uses no metric; choose from "+s.names())
	}
	r.metric.Unit = r.metric.root.unit()
	s.list = append(s.list, r.metric)
	return nil
}

const grammar = "a formula has metrics, numbers, + - * / ^, brackets, and statistics such as max(wall)"

// reader turns the text of one definition into a formula.
type reader struct {
	set    *Set
	metric *Metric
	text   []rune
	named  map[int]*Metric // by where their names start in the text
}

// masked blots out the names of metrics, which may hold dashes or be words of
// the parser's language. The longest name wins, and all positions stay.
func (r *reader) masked() string {
	text := slices.Clone(r.text)
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] == '_' || unicode.IsLetter(text[i]) || unicode.IsDigit(text[i]))
	}
	for i := 0; i < len(text); i++ {
		end := i
		for _, m := range r.set.list {
			name := []rune(m.Name)
			next := i + len(name)
			if next > end && next <= len(text) && !inWord(i-1) && !inWord(next) && slices.Equal(text[i:next], name) &&
				(statistics[m.Name] == nil || !strings.HasPrefix(strings.TrimSpace(string(text[next:])), "(")) {
				end, r.named[i] = next, m
			}
		}
		for ; i < end; i++ {
			text[i] = 'x'
		}
	}
	return string(text)
}

func (r *reader) read(node ast.Node) (*formula, error) {
	at := node.Location().From
	switch n := node.(type) {
	case *ast.IntegerNode:
		return constant(float64(n.Value)), nil
	case *ast.FloatNode:
		return constant(n.Value), nil
	case *ast.IdentifierNode:
		m := r.named[at]
		if m == nil {
			_, err := r.set.Named(n.Value)
			return nil, r.fault(at, err.Error())
		}
		for _, term := range m.Terms {
			if !slices.Contains(r.metric.Terms, term) {
				r.metric.Terms = append(r.metric.Terms, term)
			}
		}
		return m.root, nil
	case *ast.UnaryNode:
		if sign, ok := map[string]int{"-": -1, "+": 1}[n.Operator]; ok {
			return r.operate("*", &ast.IntegerNode{Value: sign}, n.Node)
		}
	case *ast.BinaryNode:
		if operator := strings.Replace(n.Operator, "**", "^", 1); operators[operator] != nil {
			return r.operate(operator, n.Left, n.Right)
		}
	case *ast.BuiltinNode:
		return r.call(at, n.Name, n.Arguments)
	case *ast.CallNode:
		return r.call(n.Callee.Location().From, n.Callee.String(), n.Arguments)
	}
	return nil, r.fault(at, "this is no arithmetic; "+grammar)
}

func (r *reader) operate(operator string, left, right ast.Node) (*formula, error) {
	a, err := r.read(left)
	if err != nil {
		return nil, err
	}
	b, err := r.read(right)
	if err != nil {
		return nil, err
	}
	return combine(operator, a, b), nil
}

func (r *reader) call(at int, name string, arguments []ast.Node) (*formula, error) {
	switch {
	case statistics[name] == nil:
		return nil, r.fault(at,
			"there is no such statistic; choose one of "+strings.Join(slices.Sorted(maps.Keys(statistics)), ", "))
	case len(arguments) != 1:
		return nil, r.fault(at,
			fmt.Sprintf("%s is taken over the workers and has one argument, as in %[1]s(wall)", name))
	}
	of, err := r.read(arguments[0])
	if err != nil {
		return nil, err
	}
	return statistic(name, of), nil
}

// fault quotes the definition, with a mark under one place in its formula.
func (r *reader) fault(at int, message string) error {
	lead := r.metric.Name + "="
	return fmt.Errorf("%s\n  %s%s\n  %*s", message, lead, string(r.text), len([]rune(lead))+max(at, 0)+1, "^")
}
