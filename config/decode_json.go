package config

import (
	"encoding/json"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A JSON body is limited, since YAML's aliases can repeat a block without end.
const (
	maxJSONDepth = 64
	maxJSONSize  = 1 << 20
)

// decodeJSON writes YAML as JSON, keeping the order of keys and every digit of numbers.
func (d *decoder) decodeJSON(node *yaml.Node, path string) JSON {
	var text strings.Builder
	if isNull(node) {
		d.fail(node.Line, path, "there is no value", `write {name: "{{ json.name }}"}, or remove the key`)
	}
	d.writeJSON(&text, node, path, 0)
	return JSON(text.String())
}

func (d *decoder) writeJSON(text *strings.Builder, node *yaml.Node, path string, depth int) {
	node = followAlias(node)
	switch {
	case d.failed[path]:
	case depth > maxJSONDepth || text.Len() > maxJSONSize:
		d.fail(node.Line, path, "this is nested over 64 deep, or is over 1 MiB", "make it smaller, and check that no alias refers to its own block")
	case node.Kind == yaml.MappingNode:
		text.WriteByte('{')
		for i, entry := range d.entries(node, reflect.TypeFor[JSON](), path) {
			text.WriteString(strings.Repeat(",", min(i, 1)) + quoteJSON(entry.key.Value) + ":")
			d.writeJSON(text, entry.value, path, depth+1)
		}
		text.WriteByte('}')
	case node.Kind == yaml.SequenceNode:
		text.WriteByte('[')
		for i, item := range node.Content {
			text.WriteString(strings.Repeat(",", min(i, 1)))
			d.writeJSON(text, item, path, depth+1)
		}
		text.WriteByte(']')
	case isNull(node):
		text.WriteString("null")
	case node.ShortTag() == "!!bool":
		text.WriteString(strings.ToLower(node.Value))
	case (node.ShortTag() == "!!int" || node.ShortTag() == "!!float") && json.Valid([]byte(node.Value)):
		text.WriteString(node.Value)
	default:
		expanded, bad := expandVariables(node.Value, true)
		if bad != nil {
			d.fail(node.Line, path, bad.cause, bad.fix)
		}
		text.WriteString(quoteJSON(expanded))
	}
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) // Any string encodes.
	return string(quoted)
}
