package template

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

var errNoValue = errors.New("a field that it needs is missing or null")

// expression is one compiled expression.
type expression struct {
	source  string
	program *vm.Program
	// names lists the names that it reads, and paths the parts of json.
	names []string
	paths map[ast.Node]jsonPath
}

// compile checks source against the fields of the struct names.
func compile(source string, names any, options ...expr.Option) (*expression, error) {
	compiled := &expression{source: strings.TrimSpace(source), paths: map[ast.Node]jsonPath{}}
	if compiled.source == "" {
		return nil, errors.New("an expression is empty")
	}
	// The built-in string() would turn a missing field into the text "<nil>".
	toString := expr.Function("string", func(arguments ...any) (any, error) { return format(arguments[0]) }, new(func(any) string))

	program, err := expr.Compile(compiled.source, append(options, expr.Env(names), toString, expr.Patch(compiled))...)
	if err != nil {
		message := messageOf(err)
		if strings.HasPrefix(message, "unknown name") {
			message += " (the names are " + strings.Join(namesOf(names), ", ") + ")"
		}
		return nil, compiled.blame(errors.New(message))
	}
	compiled.program = program
	return compiled, nil
}

// Visit notes what the expression reads while it is compiled, innermost first.
func (e *expression) Visit(node *ast.Node) {
	switch node := (*node).(type) {
	case *ast.IdentifierNode:
		e.names = append(e.names, node.Value)
		if node.Value == "json" {
			e.paths[node] = nil
		}
	case *ast.MemberNode:
		path, inJSON := e.paths[node.Node]
		if step, fixed := stepOf(node.Property); inJSON && fixed {
			delete(e.paths, node.Node)
			e.paths[node] = append(path, step)
		}
	case *ast.BinaryNode:
		if list, isList := node.Right.(*ast.ArrayNode); isList && node.Operator == "in" {
			node.Right = keptAsList(list)
		}
	}
}

// keptAsList stops the optimiser from making a set of a list of texts. Looking
// for a number in that is an error, and servers give a field such as code either type.
func keptAsList(list *ast.ArrayNode) ast.Node {
	texts := make([]any, len(list.Nodes))
	for i, item := range list.Nodes {
		text, isText := item.(*ast.StringNode)
		if !isText {
			return list
		}
		texts[i] = text.Value
	}
	return &ast.ConstantNode{Value: texts}
}

func (e *expression) jsonPaths() []jsonPath { return slices.Collect(maps.Values(e.paths)) }

// plainPath returns the part of json that the expression names, if it does no more than that.
func (e *expression) plainPath() (path jsonPath, plain bool) {
	node := e.program.Node()
	if chain, optional := node.(*ast.ChainNode); optional {
		node = chain.Node
	}
	path, plain = e.paths[node]
	return path, plain
}

func (e *expression) uses(name string) bool {
	return slices.Contains(e.names, name) || slices.Contains(e.names, "$env")
}

func namesOf(names any) []string {
	var list []string
	for field := range reflect.TypeOf(names).Fields() {
		list = append(list, field.Tag.Get("expr"))
	}
	return list
}

func (e *expression) constant() (string, bool) {
	if text, ok := e.program.Node().(*ast.StringNode); ok {
		return text.Value, true
	}
	return "", false
}

func (e *expression) blame(err error) error { return fmt.Errorf("{{ %s }}: %w", e.source, err) }

// typeClash matches the run-time messages that name only types. Others may
// quote a value from the body.
var typeClash = regexp.MustCompile(`^invalid operation: [\w.\[\] {}]+ [-+*/%<>=]+ [\w.\[\] {}]+$`)

func (e *expression) run(names any) (any, error) {
	value, err := expr.Run(e.program, names)
	if err == nil && value != nil {
		return value, nil
	}
	switch message := messageOf(err); {
	case err == nil, errors.Is(err, errNoValue), strings.Contains(message, "nil"), strings.Contains(message, "index out of range"):
		return nil, e.blame(errNoValue)
	case !strings.Contains(message, "(") && typeClash.MatchString(message):
		return nil, e.blame(errors.New(message))
	default:
		return nil, e.blame(errors.New("a value has the wrong type or form"))
	}
}

func (e *expression) text(scope Source) (string, error) {
	value, err := scope.evaluate(e)
	if err != nil {
		return "", err
	}
	written, err := format(value)
	if err != nil {
		return "", e.blame(err)
	}
	return written, nil
}

func messageOf(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return fmt.Sprint(err)
}

// format writes a value as a person would: no exponents, times in RFC 3339,
// lists and objects as JSON.
func format(value any) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", errNoValue
	case string:
		return value, nil
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return "", errors.New("the result is not a finite number")
		}
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	case content:
		var text shortText
		err := value.large().write(&text)
		return text.String(), err
	case time.Time:
		return value.Format(time.RFC3339Nano), nil
	case fmt.Stringer:
		return value.String(), nil
	}
	var text shortText
	err := writeJSON(&text, value)
	return text.String(), err
}
