package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Values of a field's `setting` tag.
const (
	tagBlank    = "blank"    // empty text means "not set"
	tagNoWait   = "nowait"   // a duration that may be zero
	tagCooldown = "cooldown" // a duration that may be zero or "manual"
	tagTemplate = "template" // text with {{ expressions }}
)

// place says which setting a node is read into.
type place struct {
	path string
	tag  string
}

// decoder fills the settings' structs from YAML nodes. The library's own
// decoding knows neither key paths nor ${NAME}, and quotes secrets in errors.
type decoder struct {
	problems []Problem
	lines    map[string]int
	failed   map[string]bool
}

func newDecoder() *decoder {
	return &decoder{lines: map[string]int{}, failed: map[string]bool{}}
}

func (d *decoder) fail(line int, path, cause, fix string) {
	d.problems = append(d.problems, Problem{Line: line, Path: path, Cause: cause, Fix: fix})
	d.failed[path] = true
}

// failedAt reports whether the key, or a block around it, could not be read.
func (d *decoder) failedAt(path string) bool {
	for ; path != ""; path = parentPath(path) {
		if d.failed[path] {
			return true
		}
	}
	return false
}

// lineOf returns the line of the key, or else of the nearest block around it.
func (d *decoder) lineOf(path string) int {
	for path != "" && d.lines[path] == 0 {
		path = parentPath(path)
	}
	return d.lines[path]
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, at place) {
	node = followAlias(node)
	if !strings.HasPrefix(node.ShortTag(), "!!") {
		d.fail(node.Line, at.path, `YAML reads a leading "!" as a tag`, "put the value in quotes")
		return
	}
	switch target := into.Addr().Interface().(type) {
	case *JSON:
		*target = d.decodeJSON(node, at.path)
		return
	case *Slices:
		if target.Off = node.Kind == yaml.ScalarNode && slices.Contains([]string{"off", "false", "none"}, strings.ToLower(node.Value)); target.Off {
			return
		}
	}
	switch into.Kind() {
	case reflect.Pointer:
		// A block that is present but empty still counts: a bare "tls:" must
		// not mean plaintext, nor a bare "broker:" the embedded one.
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem(), at)
	case reflect.Struct:
		d.decodeStruct(node, into, at)
	case reflect.Map:
		d.decodeMap(node, into, at)
	case reflect.Slice:
		d.decodeList(node, into, at)
	default:
		d.decodeScalar(node, into, at)
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, at place) {
	for _, entry := range d.entries(node, into.Type(), at.path) {
		field, known := fieldByKey(into.Type(), entry.key.Value)
		if !known {
			key, fix := adviseOnKey(into.Type(), entry.key.Value)
			d.fail(entry.key.Line, childPath(at.path, key), "unknown key", fix)
			continue
		}
		path := childPath(at.path, entry.key.Value)
		d.lines[path] = entry.key.Line
		d.decode(entry.value, into.FieldByIndex(field.Index), place{path, field.Tag.Get("setting")})
	}
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value, at place) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, entry := range d.entries(node, into.Type(), at.path) {
		if key, _, joined := strings.Cut(entry.key.Value, ":"); joined {
			d.fail(entry.key.Line, childPath(at.path, key), "the key and its value run together", fixColon)
			continue
		}
		path := childPath(at.path, entry.key.Value)
		d.lines[path] = entry.key.Line
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(entry.value, value, place{path, at.tag})
		into.SetMapIndex(reflect.ValueOf(entry.key.Value), value)
	}
}

func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, at place) {
	switch {
	case isNull(node), node.Kind == yaml.SequenceNode && len(node.Content) == 0:
		d.fail(node.Line, at.path, "the list is empty", "add an item, or remove the key")
		return
	case node.Kind != yaml.SequenceNode:
		d.fail(node.Line, at.path, "this must be a list", `write [first, second], or a line that starts with "- " for each item`)
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		path := itemPath(at.path, i)
		d.lines[path] = item.Line
		d.decode(item, into.Index(i), place{path, at.tag})
	}
}

type entry struct{ key, value *yaml.Node }

// entries lists a block's keys once each, with those that "<<" merges in.
func (d *decoder) entries(node *yaml.Node, shape reflect.Type, path string) []entry {
	if isNull(node) {
		return nil
	}
	var found []entry
	taken := map[string]bool{}
	visited := map[*yaml.Node]bool{}
	var visit func(block *yaml.Node)
	visit = func(block *yaml.Node) {
		if visited[block] {
			return
		}
		visited[block] = true
		if block.Kind != yaml.MappingNode {
			d.fail(block.Line, path, "this must be a block of keys", adviseOnBlock(shape))
			return
		}
		own, merged := d.ownEntries(block, path)
		for _, entry := range own {
			if !taken[entry.key.Value] {
				taken[entry.key.Value] = true
				found = append(found, entry)
			}
		}
		for _, source := range merged {
			visit(followAlias(source))
		}
	}
	visit(node)
	return found
}

func (d *decoder) ownEntries(block *yaml.Node, path string) (own []entry, merged []*yaml.Node) {
	firstLine := map[string]int{}
	for i := 0; i < len(block.Content); i += 2 {
		key, value := followAlias(block.Content[i]), block.Content[i+1]
		switch {
		case key.Kind != yaml.ScalarNode:
			d.fail(key.Line, path, "a key must be plain text", "put values that start with {{ in quotes")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case firstLine[key.Value] > 0:
			d.fail(key.Line, childPath(path, key.Value), fmt.Sprintf("the key is already set on line %d", firstLine[key.Value]), "keep one of the two")
		default:
			firstLine[key.Value] = key.Line
			own = append(own, entry{key, value})
		}
	}
	return own, merged
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
