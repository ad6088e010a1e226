package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

var errNoValue = errors.New("a field that it needs is missing or null")

// expression is one compiled expression, with the costly names that it reads.
type expression struct {
	source  string
	program *vm.Program

	usesBody, usesJSON, usesProperties bool
}

// compile checks source against the fields of the struct names.
func compile(source string, names any, options ...expr.Option) (*expression, error) {
	compiled := &expression{source: strings.TrimSpace(source)}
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

// Visit notes the names in use while the expression is compiled.
func (e *expression) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok {
		all := name.Value == "$env"
		e.usesBody = e.usesBody || all || name.Value == "body"
		e.usesJSON = e.usesJSON || all || name.Value == "json"
		e.usesProperties = e.usesProperties || all || name.Value == "properties"
	}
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

func (e *expression) text(scope *Scope) (string, error) {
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
	case time.Time:
		return value.Format(time.RFC3339Nano), nil
	case fmt.Stringer:
		return value.String(), nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", fmt.Errorf("a %T cannot be written as text", value)
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}
