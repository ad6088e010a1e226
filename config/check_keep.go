package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/gantry/gantry/internal/template"
)

// checkKeep makes sure that a job is remembered for as long as anything needs it.
func (p *problems) checkKeep(c Config) {
	p.checkDuration("keep.results", c.Keep.Results)
	p.checkDuration("keep.done", c.Keep.Done)
	if c.Keep.Done < 0 {
		return
	}
	if c.Keep.Results > c.Keep.Done {
		p.add("keep.results", fmt.Sprintf("a result cannot outlive its job, which keep.done forgets after %s", brief(c.Keep.Done)),
			"lower this, or raise keep.done")
	}
	if c.Broker != nil && c.Keep.Done < c.Broker.Retention {
		p.add("keep.done",
			fmt.Sprintf("the broker keeps a message for %s (broker.retention), so a job that is forgotten after %s could run again",
				brief(c.Broker.Retention), brief(c.Keep.Done)),
			"raise this, or set broker.retention if your broker's is shorter")
	}
}

// checkTerms checks what a lane says about its jobs' times and keys.
func (p *problems) checkTerms(path string, lane Lane, c Config) {
	p.checkJobTemplate(path+".due", lane.Due, "every job would be due at the same time", "{{ json.runAt }}")
	p.checkJobTemplate(path+".unique_by", lane.UniqueBy, "every job would have the same key", "{{ json.fileId }}")
	p.checkDuration(path+".expire_after", lane.ExpireAfter)
	p.checkDuration(path+".unique_for", lane.UniqueFor)
	p.checkDuration(path+".rescue_after", lane.RescueAfter)
	if c.Keep.Done > 0 && lane.UniqueFor > c.Keep.Done {
		p.add(path+".unique_for", fmt.Sprintf("keep.done forgets a job and its key after %s", brief(c.Keep.Done)), "lower this, or raise keep.done")
	}
	if c.Broker != nil && c.Broker.Retention > 0 && lane.RescueAfter >= c.Broker.Retention {
		p.add(path+".rescue_after", fmt.Sprintf("the broker deletes a message after %s (broker.retention), before it would be rescued", brief(c.Broker.Retention)),
			"lower this, or set broker.retention if your broker's is longer")
	}
}

func (p *problems) checkJobTemplate(path, source, ifConstant, example string) {
	if source == "" {
		return
	}
	parsed, err := template.Parse(source)
	if err != nil {
		p.add(path, err.Error(), fixExpression)
	} else if _, constant := parsed.Constant(); constant {
		p.add(path, "this has no {{ expression }}, so "+ifConstant, fmt.Sprintf("write one such as %q", example))
	}
}

func (p *problems) checkTimezone(name string) {
	const fix = "write an IANA name such as Asia/Shanghai or UTC"
	if name == "Local" {
		p.add("timezone", "a job's time would depend on the machine that reads it", fix)
	} else if _, err := time.LoadLocation(name); err != nil {
		p.add("timezone", "this is not a known zone", fix+"; a Go program on a system without zone files must import time/tzdata")
	}
}

// brief writes 48h for 48h0m0s.
func brief(duration time.Duration) string {
	text := duration.String()
	if duration%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if duration%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
