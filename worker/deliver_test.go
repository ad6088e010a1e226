package worker_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/internal/parsertest"
)

const calledBack = `
worker:
  slices: {pages: "{{ json.pages }}", size: 2}
  http:` + syncCall + slicedCall + `
  deliver:
    url: http://app.test/parsed
    json: {file: "{{ json.id }}", state: "{{ state }}", error: "{{ error }}", parts: "{{ result }}"}`

func TestACallbackThatIsDownCausesNoSecondParse(t *testing.T) {
	onFakeClock(t, calledBack, func(t *testing.T, r *rig) {
		parser, app := r.parser("parser.test", timed), &inbox{}
		submit := func(id int) string {
			job, err := r.Submit(t.Context(), "bulk", engine.Submission{Key: "k", Body: fmt.Appendf(nil, `{"id": %d, "name": "a\"", "pages": 3}`, id)})
			require.NoError(t, err)
			return job
		}
		first := submit(1)
		pass(5 * time.Minute)
		status := r.job(first)
		assert.Equal(t, []gantry.State{gantry.StateDelivering, gantry.StateDone}, []gantry.State{status.State, status.Ending})
		assert.Contains(t, status.DeliveryError, "cannot deliver to http://app.test")

		r.abort()
		r.start()
		shutDown := r.host("app.test", http.NotFoundHandler())
		second := submit(2)
		pass(5 * time.Minute)
		assert.Equal(t, 2, r.Snapshot().Lanes[1].Delivering)
		shutDown()
		r.host("app.test", app)

		r.await(first, gantry.StateDone)
		assert.Equal(t, first, r.await(second, gantry.StateDone).Joined)
		assert.Len(t, parser.Calls(), 2, "one call for each slice")
		const rest = `,"state":"done","error":"","parts":["a\"[1-2]","a\"[3-3]"]}`
		assert.ElementsMatch(t, []string{`{"file":1` + rest, `{"file":2` + rest}, app.bodies())
	})
}

func TestEveryEndIsDelivered(t *testing.T) {
	onFakeClock(t, calledBack, func(t *testing.T, r *rig) {
		app := &inbox{}
		r.host("app.test", app)
		parser := r.parser("parser.test", func(parsertest.Call) error { return errors.New("422") })
		r.await(r.submit("bulk", `{"id": 1234567890123456789, "name": "a", "pages": 1}`), gantry.StateDead)
		r.await(r.submit("bulk", `{"name": "no id", "pages": 1}`), gantry.StateDead)
		assert.Len(t, parser.Calls(), 1, "a job that cannot be delivered is not parsed")

		late, err := r.Submit(t.Context(), "bulk", engine.Submission{Body: []byte(`{"id": 3}`), Delay: time.Hour, Expires: time.Now().Add(time.Minute)})
		require.NoError(t, err)
		r.await(late, gantry.StateExpired)
		unwanted, err := r.Submit(t.Context(), "bulk", engine.Submission{Body: []byte(`{"id": 4}`), Delay: time.Hour})
		require.NoError(t, err)
		pass(time.Minute)
		_, err = r.Cancel(t.Context(), unwanted)
		require.NoError(t, err)
		r.await(unwanted, gantry.StateCancelled)

		assert.Equal(t, []string{
			`{"file":1234567890123456789,"state":"dead","error":"pages 1-1: worker.http at http://parser.test answered 422 Unprocessable Entity","parts":null}`,
			`{"file":null,"state":"dead","error":"worker.deliver.json: {{ json.id }}: a field that it needs is missing or null","parts":null}`,
			`{"file":3,"state":"expired","error":"","parts":null}`,
			`{"file":4,"state":"cancelled","error":"","parts":null}`,
		}, app.bodies())
	})
}

func TestAResultKeepsItsTypeInACallback(t *testing.T) {
	const settings = `
worker:
  http:` + syncCall + `
  deliver: {url: "http://app.test/", on: [Done], json: {result: "{{ result }}"}}`
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		app := &inbox{}
		r.host("app.test", app)
		r.parser("parser.test", timed)
		for _, result := range []string{"\uFEFF{\"id\": 1234567890123456789}\n", `[1], "admin": [true]`, "12"} {
			r.await(r.submit("bulk", result), gantry.StateDone)
		}
		assert.Contains(t, r.await(r.submit("bulk", "\xff\xfe"), gantry.StateDead).Error, "result.base64")
		assert.Equal(t, []string{"{\"result\":{\"id\": 1234567890123456789}\n}", `{"result":"[1], \"admin\": [true]"}`, `{"result":"12"}`}, app.bodies())
	})
}

func TestARefusedDeliveryIsRetriedWithoutTheWork(t *testing.T) {
	const settings = `
worker:
  http:` + syncCall + `
  deliver: {url: "http://app.test/", on: [done], rules: [{when: "status == 404", then: fail}]}`
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		parser, app := r.parser("parser.test", timed), &inbox{}
		shutDown := r.host("app.test", http.NotFoundHandler())
		id := r.submit("bulk", "report")
		assert.Contains(t, r.await(id, gantry.StateDead).Error, "worker.deliver at http://app.test answered 404")
		shutDown()
		r.host("app.test", app)
		_, err := r.Retry(t.Context(), id)
		require.NoError(t, err)
		r.await(id, gantry.StateDone)
		assert.Equal(t, []string{"report"}, app.bodies())
		assert.Equal(t, "done", app.all()[0].Header.Get("Gantry-State"))
		assert.Len(t, parser.Calls(), 1)
	})
}

func TestDeliveryToAFolder(t *testing.T) {
	dir := t.TempDir()
	settings := fmt.Sprintf(`
worker:
  http: {url: "http://parser.test/parse", raw: "{{ json.text }}"}
  deliver: {folder: %q, name: "{{ lane }}/{{ json.text }}.md"}`, dir+"/out")
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		r.parser("parser.test", func(call parsertest.Call) error {
			if call.Body == "bad" {
				return errors.New("400")
			}
			return nil
		})
		for _, text := range []string{"../../up", "/abs", "-rf", "a\nb", "年度 报告"} {
			r.await(r.submit("bulk", messageWith(t, text)), gantry.StateDone)
		}
		bad, long := r.submit("bulk", messageWith(t, "bad")), r.submit("bulk", messageWith(t, strings.Repeat("长", 100)))
		r.await(bad, gantry.StateDead)
		assert.Contains(t, r.await(long, gantry.StateDead).Error, "the file's name is over")

		files := map[string]string{}
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if content, err := os.ReadFile(path); err == nil {
				files[strings.TrimPrefix(filepath.ToSlash(path), dir+"/out/")] = string(content)
			}
			return err
		}))
		assert.Contains(t, files[long+".error.json"], "the file's name is over")
		delete(files, long+".error.json")
		assert.Equal(t, map[string]string{
			"bulk/%2E.%2F..%2Fup.md": "../../up", "bulk/%2Fabs.md": "/abs", "bulk/%2Drf.md": "-rf", "bulk/a%0Ab.md": "a\nb", "bulk/年度 报告.md": "年度 报告",
			"bulk/bad.md.error.json": `{"id":"` + bad + `","lane":"bulk","state":"dead","error":"worker.http at http://parser.test answered 400 Bad Request"}`,
		}, files)
	})
}

func TestDeliveryToATopic(t *testing.T) {
	const settings = `
worker:
  http: {url: "http://parser.test/parse", raw: "{{ body }}{{ body }}"}
  deliver: {topic: results}`
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		r.parser("parser.test", func(parsertest.Call) error { return nil })
		consumers, err := r.broker.Subscribe(t.Context(), []broker.Subscription{{Topic: "results", Group: "app"}})
		require.NoError(t, err)
		done, err := r.Submit(t.Context(), "bulk", engine.Submission{Body: []byte("a"), Keys: []string{"k"}, Properties: map[string]string{"to": "me"}, Key: "x"})
		require.NoError(t, err)
		r.await(done, gantry.StateDone)
		r.await(r.submit("bulk", strings.Repeat("a", 3<<20)), gantry.StateDead)

		batch, err := consumers[0].Receive(t.Context(), consumers[0].Sources()[0], broker.MaxBatch)
		require.NoError(t, err)
		require.Len(t, batch.Deliveries, 2)
		first := batch.Deliveries[0]
		assert.Equal(t, []string{"aa", "k"}, append([]string{string(first.Body)}, first.Keys...))
		assert.Equal(t, map[string]string{"to": "me", "gantry-job-id": done, "gantry-state": "done"}, first.Properties)
		assert.Contains(t, string(batch.Deliveries[1].Body), "deliver to a folder or a URL")
	})
}
