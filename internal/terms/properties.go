package terms

import (
	"fmt"
	"strings"

	"github.com/gantry/gantry"
)

const propertyPrefix = "gantry-"

// properties are the trimmed values by which a producer steers a job.
type properties struct{ at, delay, expires, key string }

func steers(all map[string]string) bool {
	if len(all) == 0 {
		return false // Starting to range over a map costs more than the rest of Read.
	}
	for name := range all {
		if len(name) > len(propertyPrefix) && strings.EqualFold(name[:len(propertyPrefix)], propertyPrefix) {
			return true
		}
	}
	return false
}

func readProperties(all map[string]string) (properties, error) {
	var found properties
	for name, value := range all {
		var into *string
		switch {
		case strings.EqualFold(name, gantry.PropertyAt):
			into = &found.at
		case strings.EqualFold(name, gantry.PropertyDelay):
			into = &found.delay
		case strings.EqualFold(name, gantry.PropertyExpires):
			into = &found.expires
		case strings.EqualFold(name, gantry.PropertyKey):
			into = &found.key
		default:
			continue
		}
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		if *into != "" && *into != value {
			return properties{}, fmt.Errorf("the property %s is set in two letter cases, to %s and %s; keep one",
				strings.ToLower(name), quote(min(*into, value)), quote(max(*into, value)))
		}
		*into = value
	}
	return found, nil
}
