package telemetry_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/telemetry"
)

var (
	selector = regexp.MustCompile(`\b(gantry_\w+)(?:\{([^}]*)\})?`)
	matcher  = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"([^"]*)"`)
	grouping = regexp.MustCompile(`\b(by|on|ignoring|without) \(([^)]*)\)|label_values\(.*, (\w+)\)`)
	mention  = regexp.MustCompile(`\$labels\.(\w+)|\{\{(\w+)\}\}`)
)

func realSeries(t *testing.T) []series {
	registry := prometheus.NewRegistry()
	start(t, "", engine.Options{Handler: obey, Meter: telemetry.Meter{Registerer: registry}})
	return gather(t, registry)
}

// checkQuery checks a query's names, labels and constant values, and the labels that a text about it mentions.
func checkQuery(t *testing.T, exported []series, query, text string) {
	t.Helper()
	var labels []string
	selectors := selector.FindAllStringSubmatch(query, -1)
	require.NotEmpty(t, selectors, query)
	for _, selected := range selectors {
		named := slices.DeleteFunc(slices.Clone(exported), func(one series) bool { return one.name != selected[1] })
		require.NotEmpty(t, named, "no engine exports %s", selected[1])
		for label := range named[0].labels {
			labels = append(labels, label)
		}
		for _, match := range matcher.FindAllStringSubmatch(selected[2], -1) {
			assert.Contains(t, named[0].labels, match[1], query)
			if !strings.HasPrefix(match[3], "$") {
				assert.True(t, slices.ContainsFunc(named, func(one series) bool { return one.labels[match[1]] == match[3] }), "no series has %s in %s", match[0], query)
			}
		}
	}
	kept := labels
	for _, group := range grouping.FindAllStringSubmatch(query, -1) {
		names := strings.Split(group[2]+group[3], ", ")
		if assert.Subset(t, labels, names, query); group[1] == "by" {
			kept = names
		}
	}
	for _, mentioned := range mention.FindAllStringSubmatch(text, -1) {
		assert.Contains(t, kept, mentioned[1]+mentioned[2], "%s of %s", text, query)
	}
}

// read takes JSON too.
func read(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(data, into))
}

func TestAlertsUseRealMetrics(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations struct{ Summary, Description string }
			}
		}
	}
	read(t, "../deploy/alerts.yaml", &file)
	exported := realSeries(t)
	require.Len(t, file.Groups, 1)
	require.NotEmpty(t, file.Groups[0].Rules)
	for _, rule := range file.Groups[0].Rules {
		checkQuery(t, exported, rule.Expr, rule.Annotations.Summary+rule.Annotations.Description)
	}
}

func TestTheDashboardUsesRealMetrics(t *testing.T) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type    string
			Targets []struct {
				Expr   string
				Legend string `yaml:"legendFormat"`
			}
		}
	}
	read(t, "../deploy/grafana.json", &dashboard)
	exported := realSeries(t)
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		assert.Equal(t, panel.Type == "row", len(panel.Targets) == 0)
		for _, target := range panel.Targets {
			checkQuery(t, exported, target.Expr, target.Legend)
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			checkQuery(t, exported, variable.Query, "")
		}
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	manual, err := os.ReadFile("../docs/telemetry.md")
	require.NoError(t, err)
	for _, one := range realSeries(t) {
		if !strings.HasSuffix(one.name, "_sum") && !strings.HasSuffix(one.name, "_count") {
			name := strings.TrimSuffix(one.name, "_bucket")
			require.True(t, strings.Contains(string(manual), "`"+name+"`"), name) //nolint:testifylint // Contains would print the manual.
		}
	}
}
