package config

import _ "embed" // for the schema

//go:generate go run ../internal/genschema

//go:embed gantry.schema.json
var schema string

// Schema returns the JSON Schema of a settings file, for editors. It knows the
// keys and the forms of their values; only [Load] knows which go together.
func Schema() string { return schema }
