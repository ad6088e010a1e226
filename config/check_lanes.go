package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// A lane's name goes into URLs, headers and command lines.
	laneName   = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`)
	brokerName = regexp.MustCompile(`^[A-Za-z0-9_%|-]+$`)
)

// nameRule is what RocketMQ allows as the name of a topic or a group.
type nameRule struct {
	key            string
	maxLength      int
	reservedPrefix string
	reserved       []string
}

var (
	topicRule = nameRule{key: "topic", maxLength: 127, reservedPrefix: "rmq_sys_", reserved: []string{
		"TBW102", "SCHEDULE_TOPIC_XXXX", "BenchmarkTest", "SELF_TEST_TOPIC", "OFFSET_MOVED_EVENT", "TRANS_CHECK_MAX_TIME_TOPIC",
		"RMQ_SYS_TRANS_HALF_TOPIC", "RMQ_SYS_TRANS_OP_HALF_TOPIC", "RMQ_SYS_TRACE_TOPIC",
	}}
	groupRule = nameRule{key: "group", maxLength: 120, reservedPrefix: "CID_RMQ_SYS_"}
)

func (p *problems) checkLanes(c Config) {
	for i, lane := range c.Lanes {
		path := itemPath("lanes", i)
		p.checkFilter(path+".filter", lane.Filter)
		p.checkRetry(path+".retry", lane.Retry, c.Retry)
		p.checkStart(path+".start", lane.Start, c.Broker)
		p.checkOrder(path, lane)
		p.checkTerms(path, lane, c)
		switch {
		case lane.Name == "":
			p.add(path+".name", "the lane has no name", "give it one, such as bulk")
		case !laneName.MatchString(lane.Name) || utf8.RuneCountInString(lane.Name) > 64:
			p.add(path+".name", fmt.Sprintf("%q cannot name a lane", lane.Name), `use up to 64 letters, digits and "_", with "-" or "." after the first`)
		default:
			p.checkBrokerName(path, topicRule, lane.Topic, lane.Topic == lane.Name)
			p.checkBrokerName(path, groupRule, lane.Group, lane.Group == defaultGroup(lane.Name))
			p.checkClashes(path, lane, c.Lanes[:i])
		}
	}
}

// refusal returns no cause if RocketMQ takes the name.
func (rule nameRule) refusal(name string) (cause, fix string) {
	switch {
	case !brokerName.MatchString(name):
		return "has characters that RocketMQ refuses", "use only A-Z, a-z, 0-9, _, -, % and |"
	case len(name) > rule.maxLength:
		return "is too long for RocketMQ", fmt.Sprintf("use at most %d characters", rule.maxLength)
	case strings.HasPrefix(name, rule.reservedPrefix), slices.Contains(rule.reserved, name):
		return "is reserved by RocketMQ", "choose another name"
	default:
		return "", ""
	}
}

func (p *problems) checkBrokerName(lanePath string, rule nameRule, name string, fromLaneName bool) {
	cause, fix := rule.refusal(name)
	if cause == "" {
		return
	}
	if fromLaneName {
		fix = fmt.Sprintf("it comes from the lane's name, so set %s and %s", rule.key, fix)
	}
	p.add(childPath(lanePath, rule.key), fmt.Sprintf("the %s %q %s", rule.key, name, cause), fix)
}

func (p *problems) checkClashes(path string, lane Lane, earlier []Lane) {
	for _, other := range earlier {
		switch {
		case other.Name == lane.Name:
			p.add(path+".name", fmt.Sprintf("there is already a lane %q", lane.Name), "give each lane its own name")
		case other.Topic == lane.Topic && other.Group == lane.Group:
			p.add(path+".group",
				fmt.Sprintf("lane %q already reads topic %q in group %q, and with two filters in one group each loses the other's messages", other.Name, lane.Topic, lane.Group),
				"give each lane its own group")
		case retryTopic(other) == retryTopic(lane):
			p.add(path+".group",
				fmt.Sprintf("RocketMQ would mix this lane's retries with those of lane %q, in the topic %s", other.Name, retryTopic(lane)),
				"rename one of the groups")
		default:
			continue
		}
		return
	}
}

// retryTopic is RocketMQ's name for where a lane's redeliveries wait.
func retryTopic(lane Lane) string { return "%RETRY%" + lane.Group + "_" + lane.Topic }

func (p *problems) checkFilter(path string, filter Filter) {
	if filter.Tag == "" {
		return
	}
	if filter.SQL != "" {
		p.add(path, "tag and sql are both set", "keep one; sql can test the tag, as in TAGS = 'pdf'")
	}
	tags := strings.Split(filter.Tag, "||")
	for _, tag := range tags {
		tag = strings.TrimSpace(tag)
		if tag == "" || strings.Contains(tag, "|") || strings.ContainsFunc(tag, unicode.IsControl) || tag == "*" && len(tags) > 1 {
			p.add(path+".tag", fmt.Sprintf("%q is not a tag filter", filter.Tag), `write one tag, several as "pdf||docx", or "*" for all`)
			return
		}
	}
}
