package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const fixColon = "put a space after the colon"

// settingsOf lists a block's fields that have a key, with those of the blocks that it embeds.
func settingsOf(block reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(block), func(field reflect.StructField) bool {
		return field.Anonymous || field.Tag.Get("yaml") == "-"
	})
}

func fieldByKey(block reflect.Type, key string) (reflect.StructField, bool) {
	for _, field := range settingsOf(block) {
		if field.Tag.Get("yaml") == key {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

func keysOf(block reflect.Type) []string {
	var keys []string
	for _, field := range settingsOf(block) {
		keys = append(keys, field.Tag.Get("yaml"))
	}
	return keys
}

// adviseOnKey returns the part of an unknown key that is safe to show, and what
// the writer may have meant.
func adviseOnKey(block reflect.Type, key string) (shown, fix string) {
	// YAML reads {token:abc} as one key, which then holds a secret.
	if name, _, joined := strings.Cut(key, ":"); joined {
		return name, fixColon
	}
	keys := keysOf(block)
	distance := func(known string) int { return levenshtein.ComputeDistance(strings.ToLower(key), known) }
	// Of two that are as near, swapped letters are the likelier slip.
	sorted := func(word string) string { return string(slices.Sorted(slices.Values([]rune(strings.ToLower(word))))) }
	otherLetters := func(known string) int { return levenshtein.ComputeDistance(sorted(key), sorted(known)) }
	nearest := slices.MinFunc(keys, func(a, b string) int { return cmp.Or(distance(a)-distance(b), otherLetters(a)-otherLetters(b)) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return key, fmt.Sprintf("did you mean %q?", nearest)
	}
	if homes := pathsOfKey(reflect.TypeFor[Config](), "", key); len(homes) > 0 {
		homes = homes[:min(len(homes), 3)]
		return key, fmt.Sprintf("did you mean %s? Check the indentation", strings.Join(homes, " or "))
	}
	return key, fmt.Sprintf("the nearest is %q, and the keys here are %s", nearest, strings.Join(keys, ", "))
}

// pathsOfKey lists the places under a block where key is known.
func pathsOfKey(shape reflect.Type, path, key string) []string {
	switch shape.Kind() {
	case reflect.Pointer:
		return pathsOfKey(shape.Elem(), path, key)
	case reflect.Slice:
		return pathsOfKey(shape.Elem(), path+"[]", key)
	case reflect.Struct:
		var paths []string
		for _, field := range settingsOf(shape) {
			name := field.Tag.Get("yaml")
			if name == key {
				paths = append(paths, childPath(path, name))
			}
			paths = append(paths, pathsOfKey(field.Type, childPath(path, name), key)...)
		}
		return paths
	default:
		return nil
	}
}

func adviseOnBlock(shape reflect.Type) string {
	switch {
	case shape == reflect.TypeFor[TLS]():
		return `write "tls: {}" to trust the system's authorities, or remove the key for plaintext`
	case shape == reflect.TypeFor[Slices]():
		return "write {size: 10}, {target: 10s} or off"
	case shape.Kind() == reflect.Struct:
		return "write {key: value} with the keys " + strings.Join(keysOf(shape), ", ")
	default:
		return "write {name: value}"
	}
}
