package worker_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/actors"
	"github.com/gantry/gantry/internal/parsertest"
)

// These end the block worker.http.
const (
	syncCall = `
    url: http://parser.test/parse`
	taskCall = `
    url: http://parser.test/tasks` + taskSteps
	taskSteps = `
    poll:
      url: "http://parser.test/tasks/{{ response.call.id }}"
      rules:
        - {when: "json.status == 'running'", then: pending}
        - {when: "json.status != 'done'", then: fail, reason: "{{ json.error }}"}
    fetch: {url: "http://parser.test/tasks/{{ response.call.id }}/result"}`
	idleProbe = `
    idle: {url: "http://parser.test/idle", when: "json.running == 0"}`
)

var bothCalls = map[string]string{"one call": syncCall, "a task": taskCall}

func TestTenMinutesOfOutageCauseNoDeadLetter(t *testing.T) {
	const down, hangingUp, slow500 = 0, 1, 2
	for name, call := range bothCalls {
		for _, status := range []int{down, hangingUp, slow500, 404, 500, 502, 503} {
			t.Run(fmt.Sprint(name, " ", status), func(t *testing.T) {
				onFakeClock(t, "worker:\n  http:\n    cooldown: 30s"+call, func(t *testing.T, r *rig) {
					parser := r.parser("parser.test", timed)
					var ids []string
					for i := range 8 {
						ids = append(ids, r.submit("bulk", fmt.Sprint("20s bulk ", i)))
					}
					pass(30 * time.Second)
					listener, _ := hosts.Load("parser.test")
					switch status {
					case down:
						hosts.Delete("parser.test")
					case hangingUp: // as a TCP proxy does
						parser.SetFront(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
					case slow500:
						parser.SetFront(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
							time.Sleep(10 * time.Second)
							w.WriteHeader(http.StatusInternalServerError)
						})
					default:
						parser.SetFront(parsertest.Answering(status))
					}
					pass(5 * time.Minute)
					ids = append(ids, r.submit("urgent", "1s urgent"))
					pass(5 * time.Minute)
					before := len(parser.Calls())
					hosts.Store("parser.test", listener)
					parser.SetFront(nil)

					for _, id := range ids {
						assert.LessOrEqual(t, r.await(id, gantry.StateDone).Attempt, 2)
					}
					first := parser.Begun()[before : before+1]
					if status == hangingUp || status == slow500 {
						first = parser.Begun()[before : before+2] // the odd probe with another job takes as long as the rest
					}
					assert.Contains(t, first, "1s urgent")
				})
			})
		}
	}
}

func TestAFileThatAlwaysGetsA503BlocksNoOther(t *testing.T) {
	onFakeClock(t, "worker:\n  http:"+syncCall, func(t *testing.T, r *rig) {
		r.parser("parser.test", func(call parsertest.Call) error {
			if call.Body == "cursed" {
				return errors.New("503")
			}
			return timed(call)
		})
		cursed := r.submit("urgent", "cursed")
		pass(30 * time.Second)
		began := time.Now()
		r.await(r.submit("urgent", "quick"), gantry.StateDone)
		assert.Less(t, time.Since(began), 100*time.Millisecond, "a new job does not wait for the next probe")
		var ids []string
		for i := range 10 {
			ids = append(ids, r.submit("bulk", fmt.Sprint("10s bulk ", i)))
		}
		for _, id := range ids {
			r.await(id, gantry.StateDone)
		}
		assert.Less(t, time.Since(began), 2*time.Minute)
		assert.Contains(t, r.await(cursed, gantry.StateDead).Error, "503")
	})
}

func TestAWorkerThatComputesOnNeverHasTwoJobs(t *testing.T) {
	gateway := func(w http.ResponseWriter, r *http.Request, parser http.Handler) {
		answer := httptest.NewRecorder()
		http.TimeoutHandler(parser, 30*time.Second, "").ServeHTTP(answer, r)
		if answer.Code == http.StatusServiceUnavailable {
			answer.Code = http.StatusGatewayTimeout
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}
	for name, c := range map[string]struct {
		settings string
		upset    func(r *rig, parser *parsertest.Parser)
	}{
		"time-out":      {"worker:\n  timeout: 1m\n  http:" + syncCall + idleProbe, func(*rig, *parsertest.Parser) {}},
		"cool-down":     {"worker:\n  timeout: 1m\n  http:\n    cooldown: 3m" + syncCall, func(*rig, *parsertest.Parser) {}},
		"task time-out": {"worker:\n  timeout: 20s\n  http:" + taskCall + idleProbe, func(*rig, *parsertest.Parser) {}},
		"504":           {"worker:\n  http:" + syncCall + idleProbe, func(_ *rig, p *parsertest.Parser) { p.SetFront(gateway) }},
		"a proxy's 404": {"worker:\n  http:" + taskCall + idleProbe, func(_ *rig, p *parsertest.Parser) {
			pass(5 * time.Second)
			p.SetFront(parsertest.Answering(http.StatusNotFound))
			pass(5 * time.Second)
			p.SetFront(nil)
		}},
		"a refused poll": {"worker:\n  http:" + taskCall + idleProbe, func(_ *rig, p *parsertest.Parser) {
			pass(5 * time.Second)
			p.SetFront(parsertest.Answering(http.StatusUnprocessableEntity))
			pass(5 * time.Second)
			p.SetFront(nil)
		}},
		"stop":           {"worker:\n  http:" + syncCall + idleProbe, restartSoon},
		"stop, a task":   {"worker:\n  http:" + taskCall, restartSoon},
		"cancel":         {"preempt: cancel\nworker:\n  http:" + syncCall + idleProbe, func(*rig, *parsertest.Parser) {}},
		"cancel, a task": {"preempt: cancel\nworker:\n  http:" + taskCall + idleProbe, func(*rig, *parsertest.Parser) {}},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, c.settings, func(t *testing.T, r *rig) {
				parser := r.parser("parser.test", timed)
				long := r.submit("bulk", "3m long")
				c.upset(r, parser)
				pass(10 * time.Second)
				urgent, bulk := r.submit("urgent", "5s urgent"), r.submit("bulk", "5s bulk")
				r.await(urgent, gantry.StateDone)
				r.await(bulk, gantry.StateDone)
				_, err := r.Await(t.Context(), long)
				require.NoError(t, err)
				assert.Equal(t, []string{"3m long", "5s urgent"}, parser.Begun()[:2])
			})
		})
	}
}

func restartSoon(r *rig, _ *parsertest.Parser) {
	for range 2 {
		pass(10 * time.Second)
		r.abort()
		r.start()
	}
}

func TestABrokenIdleProbeLeavesItToTheCooldown(t *testing.T) {
	onFakeClock(t, "worker:\n  timeout: 20s\n  http:"+syncCall+"\n    idle: {url: 'http://probe.test/500'}", func(t *testing.T, r *rig) {
		r.parser("parser.test", timed)
		r.host("probe.test", http.HandlerFunc(fileServer))
		began := time.Now()
		r.submit("bulk", "30s slow")
		pass(time.Second)
		r.await(r.submit("urgent", "quick"), gantry.StateDone)
		assert.Equal(t, 40*time.Second, time.Since(began).Truncate(time.Second))
	})
}

func TestAManualCooldownWaitsForRelease(t *testing.T) {
	onFakeClock(t, "worker:\n  timeout: 1s\n  http:\n    cooldown: Manual"+syncCall, func(t *testing.T, r *rig) {
		r.parser("parser.test", timed)
		r.submit("bulk", "2s slow")
		pass(10 * time.Minute)
		urgent := r.submit("urgent", "urgent")
		pass(time.Minute)
		assert.Equal(t, actors.SlotStatus{Slot: 1, State: actors.SlotUnknown}, r.Snapshot().Slots[0])
		require.Equal(t, gantry.StateQueued, r.job(urgent).State)
		require.NoError(t, r.Release(1))
		r.await(urgent, gantry.StateDone)
	})
}

func TestTargetsHaveTheirOwnSlotsAndBreakers(t *testing.T) {
	const settings = `
worker:
  targets: [http://a.test/, http://b.test]
  http: {url: "{{ target }}/parse"}`
	for _, status := range []int{500, 503} {
		onFakeClock(t, settings, func(t *testing.T, r *rig) {
			a, b := r.parser("a.test", timed), r.parser("b.test", timed)
			runAll := func() time.Duration {
				began := time.Now()
				var ids []string
				for range 10 {
					ids = append(ids, r.submit("bulk", "1m job"))
				}
				for _, id := range ids {
					r.await(id, gantry.StateDone)
				}
				return time.Since(began).Truncate(time.Minute)
			}
			assert.Equal(t, 5*time.Minute, runAll())

			a.SetFront(parsertest.Answering(status))
			r.await(r.submit("urgent", "alone"), gantry.StateDone)
			assert.Equal(t, 10*time.Minute, runAll())
			assert.Len(t, b.Calls(), 16)
			for _, opened := range r.seen(gantry.BreakerOpened) {
				assert.True(t, strings.HasPrefix(opened.Target, "http://a.test"), opened.Target)
			}

			a.SetFront(nil)
			assert.LessOrEqual(t, runAll(), 6*time.Minute)
			assert.False(t, r.Snapshot().BreakerOpen)
		})
	}
}
