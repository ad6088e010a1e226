package worker_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/parsertest"
)

func TestATaskIsSubmittedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		timeout string
		upset   func(*rig, *parsertest.Parser)
	}{
		"through restarts":  {"15m", restartSoon},
		"through time-outs": {"40s", func(*rig, *parsertest.Parser) {}},
		"through a proxy's error pages": {"15m", func(_ *rig, parser *parsertest.Parser) {
			pass(time.Second)
			parser.SetFront(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = io.WriteString(w, "<html>") })
			pass(time.Minute)
			parser.SetFront(nil)
		}},
		"through error pages that a catch-all rule would match": {"15m", func(_ *rig, parser *parsertest.Parser) {
			pass(time.Second)
			parser.SetFront(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				w.WriteHeader(http.StatusServiceUnavailable)
				_, _ = io.WriteString(w, `{"status": 503}`)
			})
			pass(time.Minute)
			parser.SetFront(nil)
		}},
		"through a failing fetch": {"15m", func(_ *rig, parser *parsertest.Parser) {
			parser.SetFront(func(w http.ResponseWriter, r *http.Request, parser http.Handler) {
				if strings.HasSuffix(r.URL.Path, "/result") {
					w.WriteHeader(http.StatusInternalServerError)
				} else {
					parser.ServeHTTP(w, r)
				}
			})
			pass(2 * time.Minute)
			parser.SetFront(nil)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, "worker:\n  timeout: "+c.timeout+"\n  http:\n    cooldown: manual"+taskCall, func(t *testing.T, r *rig) {
				parser := r.parser("parser.test", timed)
				began, id := time.Now(), r.submit("bulk", "100s report")
				c.upset(r, parser)
				assert.Equal(t, "100s report", r.result(id))
				assert.Len(t, parser.Calls(), 1)
				assert.Less(t, time.Since(began), 135*time.Second)
				assert.Equal(t, "next", r.result(r.submit("bulk", "next")), "the slot is open")
			})
		})
	}
}

func TestALostTaskIsSubmittedAgain(t *testing.T) {
	onFakeClock(t, "worker:\n  http:"+taskCall, func(t *testing.T, r *rig) {
		parser := r.parser("parser.test", timed)
		id := r.submit("bulk", "10s report")
		pass(5 * time.Second)
		listener, _ := hosts.LoadAndDelete("parser.test")
		pass(time.Minute)
		parser.ForgetTasks()
		hosts.Store("parser.test", listener)
		assert.Equal(t, "10s report", r.result(id))
		calls := parser.Calls()
		assert.Equal(t, []parsertest.Call{calls[0], calls[0]}, calls)
	})
}

func TestAFailedTaskGivesItsReason(t *testing.T) {
	onFakeClock(t, "worker:\n  http:"+taskCall, func(t *testing.T, r *rig) {
		parser := r.parser("parser.test", func(parsertest.Call) error { return errors.New("the file is encrypted") })
		id := r.submit("bulk", "report")
		assert.Contains(t, r.await(id, gantry.StateDead).Error, "the file is encrypted")
		_, err := r.Retry(t.Context(), id)
		assert.NoError(t, err)
		r.await(id, gantry.StateDead)
		calls := parser.Calls()
		assert.NotEqual(t, calls[0].Key, calls[1].Key, "a replay is new work")
	})
}

func TestAJobThatCouldNotBePolledIsNotSubmitted(t *testing.T) {
	settings := "worker:\n  http:" + strings.Replace(taskCall, "}}/result", "}}/result?tenant={{ json.tenant }}", 1)
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		parser := r.parser("parser.test", timed)
		assert.Contains(t, r.await(r.submit("bulk", "{}"), gantry.StateDead).Error, "worker.http.fetch.url: {{ json.tenant }}")
		r.await(r.submit("bulk", `{"tenant": 1}`), gantry.StateDone)
		assert.Len(t, parser.Calls(), 1)
	})
}

func TestTheAnswerToACall(t *testing.T) {
	for answer, want := range map[string]string{
		`{"id": 7}`:           "fetched with the key k", // as docling-serve answers a submission
		`{"text": "at once"}`: `{"text": "at once"}`,
	} {
		onFakeClock(t, "worker:\n  http:\n    headers: {Key: k}"+taskCall, func(t *testing.T, r *rig) {
			r.host("parser.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, map[string]string{
					"/tasks": answer, "/tasks/7": `{"status": "done"}`, "/tasks/7/result": "fetched with the key " + r.Header.Get("Key"),
				}[r.URL.Path])
			}))
			assert.Equal(t, want, r.result(r.submit("bulk", "report")))
		})
	}
}

func TestRulesAndResultReadALargeAnswer(t *testing.T) {
	const settings = `
worker:
  http:
    url: http://parser.test/
    rules: [{when: "status == 200 && json.status != 'success'", then: Fail, reason: "{{ json.errors[0] }}"}]
    result: "{{ json.files[1].text }}\n"`
	page := strings.Repeat(`报告 \"\ud83d\ude00\"\n`, 100_000)
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		r.host("parser.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status, _ := io.ReadAll(r.Body)
			_, _ = io.WriteString(w, `{"files": [{}, {"text": "`+page+`"}], "errors": ["torn"], "status": "`+string(status)+`"}`)
		}))
		assert.Equal(t, strings.Repeat("报告 \"😀\"\n", 100_000)+"\n", r.result(r.submit("bulk", "success")))
		assert.Contains(t, r.await(r.submit("bulk", "partial"), gantry.StateDead).Error, "answered 200 OK: torn")
	})
}
