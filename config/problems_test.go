package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/config"
)

func TestProblems(t *testing.T) {
	t.Setenv("BRACES", "{{ tag }}")
	t.Setenv("EMPTY", "")
	t.Setenv("KEY", "hunter2")
	const broker, http = "broker:\n  endpoints: [mq:8081]\n  ", "worker:\n  http:\n    url: http://parser\n    "
	for _, c := range []struct{ yaml, want string }{
		{"name: a\nsolts: 2", `:2: solts: unknown key; did you mean "slots"?`},
		{"dataDir: x", `did you mean "data_dir"?`},
		{"timeout: 1m", "did you mean worker.timeout or"},
		{broker + "zookeepers: [a:1]", ":3: broker.zookeepers: unknown key; the nearest is"},
		{broker + "nameservers: [a:1;b:2]", ":3: broker.nameservers[0]: this is not a host and a port"},
		{"lanes: [{name: a, start: 2026-03-01}]", "a time with its zone"},
		{"lanes: [{name: a, start: Latest}]", "the embedded broker starts every new group"},
		{broker + "\nlanes: [{name: a, start: 2026-03-01T08:00:00Z}]", "list them in broker.nameservers"},
		{"{token:hunter2}", "token: unknown key; put a space after the colon"},
		{"slots: 1\nslots: 2", ":2: slots: the key is already set on line 1"},
		{"slots: 1\n---\nslots: 2", ":2: a second YAML document"},
		{"retry:\n\tfirst: 1s", ":2: not valid YAML"},
		{"```yaml\nslots: 1", ":1: not valid YAML"},
		{"token: *hunter2", "not valid YAML"},
		{"token: !hunter2", "put the value in quotes"},
		{"slots: 1\nname: \xbd\xe2", ":2: this is not UTF-8"},
		{"- a", ":1: this must be a block"},

		{"slots: 0", "slots: this must be more than zero"},
		{"slots: 1.5", "not a whole number"},
		{"slots: ${KEY}", "not a whole number"},
		{"slots:", "there is no value"},
		{"token: ${EMPTY}", "token: the value is empty"},
		{"token: ${GANTRY_NOT_SET}", "GANTRY_NOT_SET is not set"},
		{"token: ${KEY:-x}", "does not start a ${NAME}"},
		{`token: "hunter2\n"`, "a token cannot hold"},
		{"drain: 30", "the duration has no unit"},
		{"drain: -1s", "more than zero"},
		{"drain: 999999999d", "not a duration"},
		{"worker: {timeout: 0s}", "worker.timeout: this must be more than zero"},
		{"retry: {factor: 0.5}", "retry.factor: this must be a number of 1 or more"},
		{"retry: {factor: NaN}", "retry.factor"},
		{"retry: {first: 1h, max: 1m}", "retry.max: the cap of 1m0s is under"},
		{"preempt: kill", "use never, yield, cancel or freeze"},
		{"preempt: freeze", "only a command can be frozen"},
		{"preempt: cancel\nworker: {take: {}}", "can only be asked to step aside"},
		{"worker: {take: {}, targets: [a, b]}", "remove targets"},
		{"worker: {take: {}, command: [cat]}", "command and take are both set"},
		{"lanes: [{name: a, order: lifo}]", "use fifo or priority"},
		{`lanes: [{name: a, order: FIFO, fair_by: "{{ tag }}"}]`, "remove fair_by"},
		{"lanes: [{name: a, order: priority, lookahead: 9}]", "remove lookahead"},
		{"read_token: hunter2", "set token too"},
		{"token: hunter2\nread_token: hunter2", "a value of its own"},
		{"token: hunter2\nhosts: ['https://ops']", "no scheme or port"},
		{"listen: 7420", "not a host and a port"},
		{"listen: :7420", "there is no token"},

		{"name: a\nbroker:", ":2: broker.endpoints: no proxy is named"},
		{"broker: {endpoints: mq:8081}", "this must be a list"},
		{`broker: {endpoints: ["http://u:hunter2@mq:8081"]}`, "broker.endpoints[0]: this is not a host and a port"},
		{broker + "tls: false", `write "tls: {}"`},
		{broker + "tls: {cert: c.pem}", ":3: broker.tls.key: this is missing"},
		{broker + "secret_key: hunter2", "broker.access_key: this is missing"},
		{broker + "max_body: 1,5MB", "not a size"},

		{"lanes: []", "the list is empty"},
		{"lanes: [a]", "lanes[0]: this must be a block"},
		{"lanes: [{topic: a}]", "the lane has no name"},
		{"lanes: [{name: a/b}]", "cannot name a lane"},
		{"lanes:\n- name: a\n- name: a", `:3: lanes[1].name: there is already a lane "a"`},
		{"lanes: [{name: 加急, group: g}]", "it comes from the lane's name, so set topic"},
		{"lanes: [{name: a, topic: rmq_sys_a}]", "is reserved"},
		{"lanes: [{name: a, group: " + strings.Repeat("g", 121) + "}]", "at most 120"},
		{"lanes: [{name: a, topic: t, group: g}, {name: b, topic: t, group: g}]", "two filters in one group"},
		{"lanes: [{name: a, topic: c, group: a_b}, {name: b, topic: b_c, group: a}]", "%RETRY%a_b_c"},
		{"lanes: [{name: a, filter: {tag: a, sql: b}}]", "tag and sql are both set"},
		{"lanes: [{name: a, filter: {tag: a|b}}]", "not a tag filter"},

		{"timezone: Beijing", ":1: timezone: this is not a known zone"},
		{"timezone: Local", "depend on the machine"},
		{"keep:\n  done: 1h\n  results: 2h", ":3: keep.results: a result cannot outlive its job, which keep.done forgets after 1h;"},
		{broker + "retention: 3d\nkeep: {done: 2d}", ":4: keep.done: the broker keeps a message for 72h"},
		{"keep: {done: 90m}\nlanes: [{name: a, unique_for: 2h}]", ":2: lanes[0].unique_for: keep.done forgets a job and its key after 1h30m;"},
		{broker + "\nlanes: [{name: a, rescue_after: 2d}]", ":4: lanes[0].rescue_after: the broker deletes"},
		{"lanes: [{name: a, expire_after: 0}]", "expire_after: this must be more than zero"},
		{"lanes:\n- name: a\n  due: '{{ jsn.at }}'", ":3: lanes[0].due: {{ jsn.at }}: unknown name"},
		{"lanes: [{name: a, unique_by: json.id}]", "every job would have the same key"},
		{"lanes: [{name: a, due: '${BRACES}'}]", "this has no {{ expression }}"},

		{"worker:\n  publish:", ":2: worker.publish.topic: the destination is missing"},
		{"worker: {publish: {topic: bulk}}", "go round for ever"},
		{"worker: {publish: {topic: '${BRACES}'}}", "characters that RocketMQ refuses"},
		{"worker: {publish: {topic: '{{ to }}'}}", "unknown name to"},
		{"worker: {publish: {topic: a, allow_topics: [b]}}", "not in worker.publish.allow_topics"},
		{"worker: {publish: {topic: '{{ tag }}', allow_topics: ['a*b']}}", "allow_topics[0]"},
		{"worker: {command: [a], publish: {topic: a}}", "command and publish are both set"},

		{"worker: {command: ocr.sh a}", "this must be a list"},
		{"worker: {command: [a, {{ id }}]}", "put it in quotes"},
		{`worker: {command: ["{{ id }}"]}`, "the program must be named in plain text"},
		{"worker:\n  command:\n  - a\n  - '{{ jsn.id }}'", ":4: worker.command[1]: {{ jsn.id }}: unknown name jsn"},
		{`worker: {command: [a, "{{ ${KEY} }}"]}`, "move it outside the braces"},
		{"worker: {command: [a], http: {url: 'http://a'}}", "http and command are both set"},
		{"worker:\n  http:", ":2: worker.http.url: the URL is missing"},
		{"worker: {http: {url: 'http://u:hunter2@{{ json.host }}/'}}", "choose the host"},
		{"preempt: cancel\n" + http, ":1: preempt: cancel only hangs up"},
		{http + "method: HEAD", "cannot carry a job"},
		{http + "headers: {A: b, a: c}", "another letter case"},
		{http + "headers: {Key:hunter2}", "put a space after the colon"},
		{http + "headers: {Key: 'hunter2 {{'}", `has no "}}"`},
		{http + "headers: {Host: '{{ tag }}'}", "may not choose it"},
		{http + "idle: {url: 'http://a/{{ id }}'}", "has no job"},
		{http + "idle: {url: 'http://a', when: status}", "expected bool"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := config.Parse("gantry.yaml", []byte(c.yaml))
			var faults *config.Error
			require.ErrorAs(t, err, &faults)
			assert.Contains(t, err.Error(), c.want)
			assert.NotContains(t, err.Error(), "hunter2")
			require.Len(t, faults.Problems, 1)
			assert.NotEmpty(t, faults.Problems[0].Fix)
		})
	}
}

func TestAllProblemsComeTogetherInOrder(t *testing.T) {
	_, err := config.Parse("gantry.yaml", []byte("preempt: soon\nslot: 2\ndrain: 5\n"))
	assert.EqualError(t, err, `gantry.yaml:1: preempt: "soon" is not a way to preempt; use never, yield, cancel or freeze
gantry.yaml:2: slot: unknown key; did you mean "slots"?
gantry.yaml:3: drain: the duration has no unit; add ms, s, m, h or d, as in 90s`)
}

func FuzzParse(f *testing.F) {
	f.Add("lanes: [&a {<<: [*a], name: x, retry: {first: 2d}}]\nworker: {http: {url: 'http://a/{{ id }}', headers: {a: b}}}")
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := config.Parse("gantry.yaml", []byte(text))
		if err != nil {
			require.ErrorAs(t, err, new(*config.Error))
			return
		}
		again, err := settings.Resolve()
		require.NoError(t, err)
		require.Equal(t, settings, again)
	})
}
