// Package schematest lets tests judge settings as an editor would.
package schematest

import (
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/gantry/gantry/config"
)

var compiled = sync.OnceValues(func() (*jsonschema.Schema, error) {
	const name = "gantry.schema.json"
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(config.Schema()))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
})

// Validate reports where a YAML text breaks [config.Schema].
func Validate(text []byte) error {
	schema, err := compiled()
	if err != nil {
		return err
	}
	var settings any
	if err := yaml.Unmarshal(text, &settings); err != nil {
		return err
	}
	return schema.Validate(settings)
}
