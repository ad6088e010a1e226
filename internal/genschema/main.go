// Genschema writes gantry.schema.json from the structs of package config and
// their comments. "go generate ./config" runs it in that package's folder.
package main

import (
	"encoding/json"
	"log"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/gantry/gantry/config"
)

const schemaFile = "gantry.schema.json"

func main() {
	text, err := generate()
	if err == nil {
		err = os.WriteFile(schemaFile, text, 0o644) //nolint:gosec // It is a source file.
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() ([]byte, error) {
	root, blocks := reflect.TypeFor[config.Config](), map[string]reflect.Type{}
	reflector := jsonschema.Reflector{
		FieldNameTag: "yaml", RequiredFromJSONSchemaTags: true, Anonymous: true, ExpandedStruct: true,
		Mapper: func(shape reflect.Type) *jsonschema.Schema {
			if shape.Kind() == reflect.Struct {
				blocks[shape.Name()] = shape
			}
			return valueOf(shape)
		},
	}
	if err := reflector.AddGoComments(root.PkgPath(), ".", jsonschema.WithFullComment()); err != nil {
		return nil, err
	}
	schema := reflector.ReflectFromType(root)
	// Editors know this draft best.
	schema.Version, schema.Title = "http://json-schema.org/draft-07/schema#", "Gantry settings"

	keys := map[string]string{}
	for _, shape := range blocks {
		for field := range shape.Fields() {
			if !field.Anonymous {
				keys[field.Name] = field.Tag.Get("yaml")
			}
		}
	}
	for name, block := range schema.Definitions {
		refine(block, blocks[name], keys)
	}
	refine(schema, root, keys)
	for name, form := range forms {
		schema.Definitions[name] = form
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	return append(text, '\n'), err
}

// refine adds what the loader takes beyond a block's Go types.
func refine(block *jsonschema.Schema, shape reflect.Type, keys map[string]string) {
	allowEmpty(block)
	if shape == reflect.TypeFor[config.Slices]() {
		block.Extras["type"] = []string{"object", "null", "string", "boolean"}
		block.Pattern, block.Not = anyCase("off", "false", "none"), &jsonschema.Schema{Const: true}
		block.Examples = []any{"off"}
	}
	block.Description = reword(block.Description, keys)
	for _, field := range reflect.VisibleFields(shape) {
		property, known := block.Properties.Get(field.Tag.Get("yaml"))
		if !known {
			continue
		}
		property.Description = reword(property.Description, keys)
		switch tag := field.Tag.Get("setting"); {
		case tag == "blank":
			property.Ref = reference("optionalText")
		case tag == "cooldown":
			property.Ref = reference("cooldown")
		case field.Name == "Preset":
			property.Ref = reference("preset")
		case field.Type.Kind() == reflect.Slice:
			property.MinItems = new(uint64(1))
		case field.Type.Kind() == reflect.Map:
			allowEmpty(property)
		}
	}
}

// allowEmpty lets a block be a bare "key:".
func allowEmpty(block *jsonschema.Schema) {
	block.Type, block.Extras = "", map[string]any{"type": []string{"object", "null"}}
}

// goName matches the words of a comment that are sure to be Go's names: the
// first, those with a dot, and those with two humps.
var goName = regexp.MustCompile(`^\w+|\b[A-Z]\w+(\.[A-Z]\w+)+|\b([A-Z][a-z]+){2,}\b`)

// reword puts a comment on one line, with keys in place of the names of fields.
func reword(comment string, keys map[string]string) string {
	return goName.ReplaceAllStringFunc(strings.Join(strings.Fields(comment), " "), func(name string) string {
		path := strings.Split(name, ".")
		for i, field := range path {
			if path[i] = keys[field]; path[i] == "" {
				return name
			}
		}
		return strings.Join(path, ".")
	})
}
