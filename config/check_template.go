package config

import (
	"fmt"
	"slices"

	"github.com/gantry/gantry/internal/template"
)

const fixExpression = `mend it, or write {{ "{{" }} for literal braces`

// names lists those of localNames that exist in one place of the settings.
type names []string

// localNames says where each exists. Elsewhere it would dead-letter every job.
var localNames = []struct{ name, where string }{
	{"target", "a call or a command, with worker.targets set"},
	{"slice", "a call or a command, with worker.slices set"},
	{"input", "a call, a command and worker.slices"},
	{"batch", "the request of worker.http, with worker.batch set"},
	{"response", "worker.http.poll and worker.http.fetch"},
	{"state", "worker.deliver"},
	{"error", "a delivery's request"},
	{"result", "a delivery's request"},
}

// jobsOwnNames differ between the jobs of a batch.
var jobsOwnNames = []string{"id", "attempt", "born", "tag", "keys", "properties", "body", "json", "input", "$env"}

func (n names) with(name string, exists bool) names {
	if !exists {
		return n
	}
	return append(slices.Clip(n), name)
}

// checkTemplate returns the parsed template, or nil if it is faulty.
func (p *problems) checkTemplate(path, source string, known names) *template.Template {
	parsed, err := template.Parse(source)
	if err != nil {
		p.add(path, err.Error(), fixExpression)
	}
	if err != nil || !p.checkNames(path, parsed.Uses, known) {
		return nil
	}
	return parsed
}

func (p *problems) checkJSON(path string, source JSON, known names) {
	if source == "" {
		return
	}
	if parsed, err := template.ParseJSON(string(source)); err != nil {
		p.add(path, err.Error(), fixExpression)
	} else {
		p.checkNames(path, parsed.Uses, known)
	}
}

func (p *problems) checkNames(path string, uses func(name string) bool, known names) (ok bool) {
	if own := slices.IndexFunc(jobsOwnNames, uses); own >= 0 && slices.Contains(known, "batch") {
		p.add(path, fmt.Sprintf("%q belongs to one job, and this request is for a batch", jobsOwnNames[own]),
			"move it to worker.batch.item; here only batch, lane and target have values")
		return false
	}
	for _, local := range localNames {
		if uses(local.name) && !slices.Contains(known, local.name) {
			p.add(path, fmt.Sprintf("%q has no value here", local.name), "use it only in "+local.where)
			return false
		}
	}
	return true
}

func (p *problems) checkOfAnswer(path, source string) {
	if _, err := template.ParseOfAnswer(source); err != nil {
		p.add(path, err.Error(), fixExpression)
	}
}

func (p *problems) checkCondition(path, source string) {
	if _, err := template.ParseCondition(source); err != nil {
		p.add(path, err.Error(), `write a condition such as "json.status == 'failed'"`)
	}
}

// anyUses gives a faulty template, which is reported as such, the benefit of the doubt.
func anyUses(sources []string, name string) bool {
	return slices.ContainsFunc(sources, func(source string) bool {
		parsed, err := template.Parse(source)
		return err != nil || parsed.Uses(name)
	})
}
