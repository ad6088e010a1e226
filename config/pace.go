package config

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

const (
	defaultLookahead = 1000
	// maxLookahead jobs can all be renewed within their first lease.
	maxLookahead = 20_000
)

// Rate is a number of starts per second. In a file it is written as 100/m.
type Rate float64

// Per returns the rate of so many starts in a period.
func Per(starts int, period time.Duration) Rate { return Rate(float64(starts) / period.Seconds()) }

// Interval is the time between two starts, or 0 for no limit.
func (r Rate) Interval() time.Duration {
	if r <= 0 {
		return 0
	}
	return time.Duration(math.Ceil(float64(time.Second) / float64(r)))
}

// Share is a part of the whole, from 0 to 1. In a file it is written as 10%.
type Share float64

var (
	rateForm    = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?/ ?([0-9.]*) ?([a-z]+)$`)
	periodWords = map[string]string{"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}
)

func parseRate(text string) (Rate, *fault) {
	bad := &fault{"this is not a rate", "write one such as 5/s, 100/m, 1000/h or 3/10s"}
	parts := rateForm.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, bad
	}
	starts, _ := strconv.ParseFloat(parts[1], 64)
	count, unit := parts[2], parts[3]
	if count == "" {
		count = "1"
	}
	if short, spelt := periodWords[strings.TrimSuffix(unit, "s")]; spelt {
		unit = short
	}
	period, err := str2duration.ParseDuration(count + unit)
	switch {
	case err != nil || period <= 0:
		return 0, bad
	case starts == 0:
		return 0, &fault{notPositive.cause, "to stop a lane for a time, run gantry pause"}
	}
	return Rate(starts / period.Seconds()), nil
}

func parseShare(text string) (Share, *fault) {
	number, isPercent := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !isPercent {
		return 0, &fault{"this is not a percentage", "write one such as 10%"}
	}
	return Share(percent / 100), nil
}

func (p *problems) checkRate(path string, rate Rate) {
	if rate != 0 && !(rate >= Per(1, maxDuration) && rate <= Per(1, time.Nanosecond)) {
		p.add(path, "this is not a rate that can be kept", "write one such as 100/m")
	}
}

func (p *problems) checkPace(c Config) {
	p.checkRate("rate", c.Rate)
	var shares Share
	for i, lane := range c.Lanes {
		path := itemPath("lanes", i)
		p.checkRate(path+".rate", lane.Rate)
		p.checkTemplate(path+".fair_by", lane.FairBy, nil)
		if lane.FairBy != "" && !strings.Contains(lane.FairBy, "{{") {
			p.add(path+".fair_by", "every job would have the same key", `write an expression such as "{{ json.tenant }}"`)
		}
		if lane.Lookahead < 0 || lane.Lookahead > maxLookahead {
			p.add(path+".lookahead", "this must be from 1 to "+strconv.Itoa(maxLookahead), "lower it, or give a tenant with more jobs a lane of its own")
		}
		switch shares += lane.Share; {
		case lane.Share == 0:
		case i == 0:
			p.add(path+".share", "the most urgent lane gets all the time that it wants", "move share to a less urgent lane")
		case !(lane.Share > 0 && shares < 1):
			p.add(path+".share", "shares must be over 0%, and together under 100%", "leave some time for the most urgent lane")
		}
	}
}
