package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gantry/gantry/internal/template"
)

func (p *problems) checkWorker(worker Worker, lanes []Lane) {
	if worker.Preset != "" {
		p.add("worker.preset", fmt.Sprintf("no preset is called %q", worker.Preset), "use one of "+strings.Join(Presets(), ", "))
		return
	}
	p.checkDuration("worker.timeout", worker.Timeout)
	p.checkOneOf("worker", worker.kinds())
	p.checkTargets(worker)

	known := names{"input"}.with("target", len(worker.Targets) > 0).with("slice", worker.Slices != nil)
	if worker.HTTP == nil && len(worker.Command) == 0 {
		for _, key := range setKeys(choice{"input", worker.Input != nil}, choice{"slices", worker.Sliced()}) {
			p.add("worker."+key, "this serves only an HTTP worker or a command", "set worker.http or worker.command, or remove it")
		}
	}
	if worker.Input != nil {
		p.checkInput(*worker.Input)
	}
	if worker.Sliced() {
		p.checkSlices(worker)
	}
	if worker.Publish != nil {
		p.checkPublish(*worker.Publish, lanes, nil)
	}
	if worker.HTTP != nil {
		p.checkHTTP(*worker.HTTP, requestPlace{"worker.http", known.with("batch", worker.Batch != nil), worker.TargetNames()})
	}
	p.checkCommand(worker, known)
	if worker.Deliver != nil {
		p.checkDeliver(*worker.Deliver, lanes)
	}
}

func (p *problems) checkOneOf(path string, set []string) {
	if len(set) > 1 {
		p.add(path, set[0]+" and "+set[1]+" are both set", "keep one")
	}
}

func (p *problems) checkTargets(worker Worker) {
	for i, target := range worker.Targets {
		switch path := itemPath("worker.targets", i); {
		case strings.TrimSpace(target) == "" || strings.ContainsAny(target, "@?\x00"):
			p.add(path, `a target shows in logs, so it can be neither empty nor hold "@" or "?"`, "put keys in worker.http.headers")
		case slices.Contains(worker.Targets[:i], target):
			p.add(path, "this target is listed twice", "keep one, and raise slots if it takes several jobs at once")
		}
	}
	if http := worker.HTTP; http != nil && len(worker.Targets) > 0 && template.WithTarget(http.URL, "") == http.URL {
		p.add("worker.http.url", "the URL does not use worker.targets", `start it with {{ target }}, as in "{{ target }}/parse"; with a preset, set targets in place of url`)
	}
}

func (p *problems) checkCommand(worker Worker, known names) {
	for i, source := range worker.Command {
		path := itemPath("worker.command", i)
		if p.checkTemplate(path, source, known) == nil {
			continue
		}
		argument, err := template.ParseArgument(template.WithTarget(source, worker.TargetNames()[0]), false)
		if err != nil {
			p.add(path, err.Error(), fixExpression)
		} else if program, constant := argument.Constant(); i == 0 && (!constant || program == "") {
			p.add(path, "the program must be named in plain text", "give its name or path, and use expressions only in its arguments")
		}
	}
	if len(worker.Rules) > 0 && len(worker.Command) == 0 {
		p.add("worker.rules", "these judge a command, and there is none", "for an HTTP worker, move them to worker.http.rules")
	}
	p.checkRules("worker.rules", worker.Rules, []Verdict{Done, Again, Fail, Busy})
}

func (p *problems) checkSlices(worker Worker) {
	cut := *worker.Slices
	p.checkOneOf("worker.slices", setKeys(choice{"size", cut.Size != 0}, choice{"target", cut.Target != 0}))
	p.checkDuration("worker.slices.target", cut.Target)
	if cut.Size < 0 {
		p.add("worker.slices.size", notPositive.cause, notPositive.fix)
	}
	p.checkTemplate("worker.slices.pages", cut.Pages, names{"input"})
	// Every slice would then be the whole file, and the result would repeat it.
	if worker.HTTP != nil && !worker.HTTP.uses("slice") || len(worker.Command) > 0 && !anyUses(worker.Command, "slice") {
		p.add("worker.slices", "the worker is not told which pages to do", "put {{ slice.first }} and {{ slice.last }} into its request or arguments, or remove slices")
	}
}

func (p *problems) checkHTTP(worker HTTP, at requestPlace) {
	verdicts := []Verdict{Done, Again, Fail, Busy, Unknown}
	if worker.Poll != nil {
		verdicts = append(verdicts, Pending)
	}
	p.checkRequest(worker.Request, at, verdicts)
	p.checkDuration("worker.http.cooldown", worker.Cooldown)
	p.checkOfAnswer("worker.http.result", worker.Result)

	at.known = at.known.with("response", true)
	if worker.Poll != nil {
		p.checkRequest(worker.Poll.Request, at.child("poll"), verdicts)
		p.checkDuration("worker.http.poll.every", worker.Poll.Every)
	}
	if worker.Fetch != nil {
		p.checkRequest(*worker.Fetch, at.child("fetch"), verdicts)
	}
	if worker.Idle == nil {
		return
	}
	at.known = slices.DeleteFunc(at.known, func(name string) bool { return name != "target" })
	if probe := p.checkURL(worker.Idle.URL, at.child("idle")); probe != nil && !probe.Constant() {
		p.add("worker.http.idle.url", "the probe asks about the worker, and has no job", "remove the {{ expression }}")
	}
	if len(at.targets) > 1 && template.WithTarget(worker.Idle.URL, "") == worker.Idle.URL {
		p.add("worker.http.idle.url", "one probe cannot speak for several targets", "start it with {{ target }}")
	}
	if worker.Idle.When != "" {
		p.checkCondition("worker.http.idle.when", worker.Idle.When)
	}
}

func (p *problems) checkDeliver(deliver Deliver, lanes []Lane) {
	at := requestPlace{"worker.deliver", names{"state", "error", "result"}, []string{""}}
	ways := setKeys(choice{"url", deliver.URL != ""}, choice{"folder", deliver.Folder != ""}, choice{"topic", deliver.Topic != ""})
	p.checkOneOf(at.path, ways)
	p.checkDuration("worker.deliver.timeout", deliver.Timeout)
	for i, state := range deliver.On {
		if !state.Ended() {
			p.add(itemPath("worker.deliver.on", i), fmt.Sprintf("%q is not a final state", state), "use done, dead, cancelled or expired")
		}
	}
	switch {
	case len(ways) == 0:
		p.add(at.path, "there is nowhere to deliver to", "set url, folder or topic")
	case deliver.URL != "":
		p.checkRequest(deliver.Request, at, []Verdict{Done, Again, Fail})
	default:
		p.checkBody(deliver.Request, at)
		p.checkUnused(at.path, "url", choice{"query", len(deliver.Query) > 0}, choice{"headers", len(deliver.Headers) > 0},
			choice{"multipart", len(deliver.Multipart) > 0}, choice{"rules", len(deliver.Rules) > 0})
	}
	if deliver.Topic != "" {
		p.checkDestination("worker.deliver.topic", Publish{}, deliver.Topic, lanes)
	}
	if deliver.Folder == "" {
		p.checkUnused(at.path, "folder", choice{"name", deliver.Name != ""})
	} else if name := p.checkTemplate("worker.deliver.name", deliver.Name, names{"state"}); name != nil && deliver.Name != "" {
		if _, err := template.ParsePath(deliver.Name); err != nil {
			p.add("worker.deliver.name", err.Error(), `write one such as "{{ json.fileId }}.md"`)
		} else if _, constant := name.Constant(); constant {
			p.add("worker.deliver.name", "every job would overwrite the same file", `put {{ id }} or a field of the message into it`)
		}
	}
}

// checkUnused reports keys that do nothing without another.
func (p *problems) checkUnused(path, needed string, keys ...choice) {
	for _, key := range setKeys(keys...) {
		p.add(childPath(path, key), "this is of no use without "+needed, "remove it, or set "+childPath(path, needed))
	}
}
