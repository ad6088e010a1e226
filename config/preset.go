package config

import (
	"embed"
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

//go:embed presets/*.yaml
var presetFiles embed.FS

// Presets lists the names that [Worker.Preset] takes.
func Presets() []string {
	files, _ := fs.ReadDir(presetFiles, "presets") // The folder is built in.
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	return names
}

// PresetText returns a preset as it is written: a settings file with only a worker.
func PresetText(name string) (text []byte, known bool) {
	text, err := presetFiles.ReadFile("presets/" + strings.ToLower(name) + ".yaml")
	return text, err == nil
}

// withPreset leaves an unknown name in place, for the check to report.
func (w Worker) withPreset() Worker {
	text, known := PresetText(w.Preset)
	if !known {
		return w
	}
	var preset Config
	root, _ := parseDocument(text) // A test reads every preset.
	newDecoder().decode(root, reflect.ValueOf(&preset).Elem(), place{})
	w.Preset = ""
	amend(reflect.ValueOf(&preset.Worker).Elem(), reflect.ValueOf(w))
	return preset.Worker
}

// amend lays the settings that are set over a preset's.
func amend(preset, own reflect.Value) {
	if own.IsZero() {
		return
	}
	if amendSpecially(preset.Addr().Interface(), own.Interface()) {
		return
	}
	switch {
	case preset.IsZero():
		preset.Set(own)
	case own.Kind() == reflect.Pointer:
		amend(preset.Elem(), own.Elem())
	case own.Kind() == reflect.Struct:
		for i := range own.NumField() {
			amend(preset.Field(i), own.Field(i))
		}
	case own.Kind() == reflect.Map:
		for key, value := range own.Seq2() {
			preset.SetMapIndex(key, value)
		}
	default:
		preset.Set(own)
	}
}

// amendSpecially drops what the user's keys rule out, and reports whether nothing is left to do.
func amendSpecially(preset, own any) (done bool) {
	switch own := own.(type) {
	case []Rule:
		rules, _ := preset.(*[]Rule)
		*rules = slices.Concat(own, *rules)
		return true
	case []Part:
		parts, _ := preset.(*[]Part)
		*parts = append(slices.DeleteFunc(*parts, func(part Part) bool {
			return slices.ContainsFunc(own, func(other Part) bool { return other.Name == part.Name })
		}), own...)
		return true
	case JSON:
		text, _ := preset.(*JSON)
		*text = text.amended(own)
		return true
	case Request:
		request, _ := preset.(*Request)
		if own.HasBody() && !slices.Equal(own.bodies(), request.bodies()) {
			request.Raw, request.JSON, request.Multipart = "", "", nil
		}
		for name := range own.Headers {
			maps.DeleteFunc(request.Headers, func(other string, _ Secret) bool {
				return http.CanonicalHeaderKey(other) == http.CanonicalHeaderKey(name)
			})
		}
	case Slices:
		if cut, _ := preset.(*Slices); own.Size != 0 || own.Target != 0 {
			cut.Size, cut.Target = 0, 0
		}
	}
	return false
}

// amended replaces the top-level fields of an object.
func (j JSON) amended(own JSON) JSON {
	var fields, ownFields map[string]json.RawMessage
	if json.Unmarshal([]byte(j), &fields) != nil || json.Unmarshal([]byte(own), &ownFields) != nil || fields == nil {
		return own
	}
	maps.Copy(fields, ownFields)
	text, _ := json.Marshal(fields) // Every field is valid JSON.
	return JSON(text)
}
