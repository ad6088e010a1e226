package config

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gantry/gantry"
)

var finalStates = []gantry.State{gantry.StateDone, gantry.StateDead, gantry.StateCancelled, gantry.StateExpired}

// withDefaults returns a copy that shares no memory with w.
func (w Worker) withDefaults() Worker {
	w = w.withPreset()
	w.Timeout = cmp.Or(w.Timeout, 15*time.Minute)
	w.Targets, w.Command, w.Rules = slices.Clone(w.Targets), slices.Clone(w.Command), resolveRules(w.Rules)
	if w.Input = clone(w.Input); w.Input != nil {
		w.Input.setDefaults()
	}
	if w.Slices = clone(w.Slices); w.Sliced() && w.Slices.Size == 0 {
		w.Slices.Target = cmp.Or(w.Slices.Target, 10*time.Second)
	}
	if w.HTTP = clone(w.HTTP); w.HTTP != nil {
		w.HTTP.setDefaults()
	}
	if w.Publish = clone(w.Publish); w.Publish != nil {
		w.Publish.AllowTopics = slices.Clone(w.Publish.AllowTopics)
	}
	if w.Take = clone(w.Take); w.Take != nil {
		w.Take.Duration = cmp.Or(w.Take.Duration, time.Minute)
	}
	if w.Batch = clone(w.Batch); w.Batch != nil {
		w.Batch.Size, w.Batch.Wait = cmp.Or(w.Batch.Size, 32), cmp.Or(w.Batch.Wait, 10*time.Millisecond)
		w.Batch.Rules = resolveRules(w.Batch.Rules)
	}
	if w.Deliver = clone(w.Deliver); w.Deliver != nil {
		w.Deliver.setDefaults()
	}
	return w
}

func (i *Input) setDefaults() {
	i.Headers, i.AllowHosts = maps.Clone(i.Headers), slices.Clone(i.AllowHosts)
	i.MaxSize, i.Timeout = cmp.Or(i.MaxSize, 1<<30), cmp.Or(i.Timeout, 10*time.Minute)
	if i.Refresh = clone(i.Refresh); i.Refresh != nil {
		i.Refresh.setDefaults(http.MethodGet)
	}
}

func (h *HTTP) setDefaults() {
	h.Request.setDefaults(http.MethodPost)
	h.Idle = clone(h.Idle)
	if h.Poll = clone(h.Poll); h.Poll != nil {
		h.Poll.setDefaults(http.MethodGet)
		h.Poll.Every = cmp.Or(h.Poll.Every, time.Second)
	}
	if h.Fetch = clone(h.Fetch); h.Fetch != nil {
		h.Fetch.setDefaults(http.MethodGet)
	}
}

func (d *Deliver) setDefaults() {
	d.Request.setDefaults(http.MethodPost)
	d.Timeout = cmp.Or(d.Timeout, 2*time.Minute)
	if len(d.On) == 0 {
		d.On = finalStates
	}
	d.On = slices.Clone(d.On)
	for i, state := range d.On {
		d.On[i] = lower(state)
	}
}

func (r *Request) setDefaults(method string) {
	if r.HasBody() {
		method = http.MethodPost
	}
	r.Method = cmp.Or(strings.ToUpper(r.Method), method)
	r.Query, r.Headers, r.Multipart, r.Rules = maps.Clone(r.Query), maps.Clone(r.Headers), slices.Clone(r.Multipart), resolveRules(r.Rules)
	for i := range r.Multipart {
		r.Multipart[i].File = lower(r.Multipart[i].File)
	}
}

func resolveRules(rules []Rule) []Rule {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Then = lower(rules[i].Then)
	}
	return rules
}

func lower[T ~string](word T) T { return T(strings.ToLower(string(word))) }
