package worker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

// rules are a step's [config.Rule]s, compiled.
type rules []rule

type rule struct {
	config.Rule
	path     string
	when     *template.Condition
	reason   *template.Template
	catchAll bool
}

func newRules(path string, settings []config.Rule) rules {
	compiled := make(rules, len(settings))
	for i, r := range settings {
		when := checked(template.ParseCondition(r.When))
		compiled[i] = rule{r, fmt.Sprintf("%s.rules[%d]", path, i), when, checked(template.ParseOfAnswer(r.Reason)), when.IsCatchAll()}
	}
	return compiled
}

// readers lists all that the rules ask of an answer.
func (r rules) readers() (readers []template.Reader) {
	for _, rule := range r {
		readers = append(readers, rule.when, rule.reason)
	}
	return readers
}

// judgement is what the rules make of an answer.
type judgement struct {
	// verdict is empty if no rule matched.
	verdict config.Verdict
	reason  error
	// unreadable is true if a rule needed JSON, and the answer has none.
	unreadable bool
	// byStatus is true for a verdict that no rule gave.
	byStatus bool
	// wait is the answer's Retry-After.
	wait time.Duration
}

// judgeReply keeps catch-all rules from taking an outage's error page for a verdict on the job.
func (r rules) judgeReply(reply *reply, answered error) judgement {
	if verdict, _ := verdictOfStatus(reply.Status, ""); verdict == config.Busy || verdict == config.Again || verdict == config.Unknown {
		r = slices.DeleteFunc(slices.Clone(r), func(each rule) bool { return each.catchAll })
	}
	return r.judge(&reply.Answer, answered)
}

// judge takes a rule that lacks a field for one that does not match, since error
// pages seldom have the shape of answers.
func (r rules) judge(answer *template.Answer, answered error) judgement {
	judged := judgement{reason: answered}
	for _, rule := range r {
		holds, err := rule.when.Holds(answer)
		switch {
		case errors.Is(err, template.ErrTooLarge):
			return judgement{verdict: config.Fail, reason: fmt.Errorf("%s: %w", rule.path, err)}
		case holds:
			reason, _ := rule.reason.Text(answer) // The condition is the next best reason.
			if reason = strings.TrimSpace(reason); reason == "" {
				reason = "it meets " + rule.When
			}
			return judgement{verdict: rule.Then, reason: fmt.Errorf("%w: %.1000s", answered, reason)}
		}
		judged.unreadable = judged.unreadable || errors.Is(err, template.ErrNotJSON)
	}
	return judged
}

// outcome is a handler's error for any verdict but pending.
func (j judgement) outcome() error {
	switch j.verdict {
	case config.Done:
		return nil
	case config.Fail:
		return gantry.Fail(j.reason)
	case config.Busy:
		return gantry.BusyFor(j.reason, j.wait)
	case config.Unknown:
		return gantry.Unknown(j.reason)
	default:
		return j.reason
	}
}
