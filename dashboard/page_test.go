//go:build browser

package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/dashboard"
	"github.com/gantry/gantry/engine"
)

// site is an engine whose page a host has mounted under a path of its own.
type site struct {
	t      *testing.T
	engine *engine.Engine
	url    string
}

func newSite(t *testing.T, settings config.Config, handler gantry.HandlerFunc) *site {
	t.Helper()
	quiet, mux := slog.New(slog.DiscardHandler), http.NewServeMux()
	settings.DataDir, settings.Drain = t.TempDir(), config.NoWait
	e, err := engine.New(settings, engine.Options{Handler: handler, Logger: quiet})
	require.NoError(t, err)
	dashboard.Mount(mux, "/ops/gantry", e, quiet)
	host := httptest.NewServer(mux)
	t.Cleanup(host.Close)
	require.NoError(t, e.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, e.Stop(context.Background())) })
	return &site{t: t, engine: e, url: host.URL + "/ops/gantry"}
}

func (s *site) submit(lane, body, key string) string {
	s.t.Helper()
	id, err := s.engine.Submit(s.t.Context(), lane, engine.Submission{Body: []byte(body), Key: key})
	require.NoError(s.t, err)
	return id
}

func TestThePageFollowsAJobThatIsPreemptedAndResumes(t *testing.T) {
	// Each send lets the worker do one page of three.
	page := make(chan struct{}, 100)
	s := newSite(t, config.Config{}, func(ctx context.Context, job *gantry.Job) error {
		var done int64
		for job.Resume(&done); done < 3; {
			job.Progress(done, 3)
			select {
			case <-page:
			case <-ctx.Done():
				return ctx.Err()
			}
			done++
			if err := job.Checkpoint(ctx, done); err != nil && done < 3 {
				return err
			}
		}
		return nil
	})
	b := openTab(t, s.url+"#zoom=10m")
	b.see("#health", "All is well")
	b.see(".empty", "gantry send urgent")
	b.look("empty")

	bulk, behind := s.submit("bulk", "a", ""), s.submit("bulk", "b", "report-7")
	b.see("#now .slot", bulk[24:])
	urgent := s.submit("urgent", "c", "")
	b.see(`[data-actor="parser"] .depth`, "urgent1")
	page <- struct{}{}
	b.see("#now .slot", urgent[24:])
	b.see("#timeline a.paused", "")
	for range 3 {
		page <- struct{}{}
	}
	b.see("#timeline a.resumed", "")
	b.see("#now .progress", "1/3")
	b.see("#charts figcaption", "Jobs done")
	b.look("busy")

	b.do(chromedp.KeyEvent("/"))
	b.evaluate("document.activeElement.select()") // chromedp types the slash although the page has refused it
	b.do(chromedp.KeyEvent("report-7\r"))
	b.await(`document.querySelectorAll("#jobs tbody tr").length === 1`)
	b.see("#jobs tbody", behind[24:])
	b.press("#jobs a.id")
	b.see("#job .why", "in line for a slot")
	b.see("#job .facts", "Place in line#1Starts inabout")
	b.see("#job .facts", "unless renewed")
	b.look("job")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(`!document.querySelector("#job") && document.activeElement.matches("#jobs a.id")`)

	page <- struct{}{}
	page <- struct{}{}
	b.evaluate(`location.hash = "job=` + bulk + `"`)
	b.await(`[...document.querySelectorAll("#job [data-event]")].map((e) => e.dataset.event).join() === "received,started,preempted,started,done"`)
}

func TestDeadLettersAreGroupedAndReplayedAndTheirTextStaysText(t *testing.T) {
	const markup = `<img src=x onerror="console.error(1)"><b>粗</b> &amp; 100%`
	var mended atomic.Bool
	s := newSite(t, config.Config{}, func(_ context.Context, job *gantry.Job) error {
		if !mended.Load() {
			return gantry.Fail(errors.New(string(job.Body)))
		}
		_, err := job.Result().Write(job.Body)
		return err
	})
	b := openTab(t, s.url+"/#view=dead")
	b.see("#dead", "No dead letters")
	var ids []string
	for i := range 3 {
		ids = append(ids, s.submit("bulk", fmt.Sprintf("pages %d-9: %s", i+1, markup), fmt.Sprint(markup, i)))
	}
	other := s.submit("urgent", "the file is encrypted: "+markup, "") // A search for the first group's error finds it too.
	b.see("#dead tbody tr:first-child", markup+"3")
	b.see("#dead tbody tr:last-child", "the file is encrypted: "+markup+"1")
	b.look("dead")

	mended.Store(true)
	b.press(`#dead [data-all="retry"]`)
	b.see("dialog", "Jobs: 3")
	b.press("#confirm")
	b.see(".notice", "Jobs retried: 3.")
	b.await(`document.querySelectorAll("#dead tbody tr").length === 1`)
	b.press("#dead a.cause")
	b.see("#jobs tbody", other[24:])
	b.press(`#jobs [data-verb="retry"]`)
	b.see("#jobs", "No job matches")

	b.evaluate(`location.hash = "view=jobs&job=` + ids[0] + `"`)
	b.see("#result", markup)
	b.see("#jobs tbody", markup)
	assert.Equal(t, "0", b.evaluate(`document.querySelectorAll("main img, main b, #job img, #job b").length`))
	b.look("result")
}

func TestAlarmsNameTheFixInBothLanguages(t *testing.T) {
	var lost atomic.Bool
	s := newSite(t, config.Config{Slots: 2}, func(context.Context, *gantry.Job) error {
		if lost.CompareAndSwap(false, true) {
			return gantry.Unknown(errors.New("the call was lost"))
		}
		return gantry.Busy(errors.New("the model is loading"))
	})
	b := openTab(t, s.url)
	b.press(`#lanes button[aria-label="Pause urgent"]`)
	b.see("#health.warn", "gantry resume urgent")
	s.submit("bulk", "a", "")
	b.see("#health.bad", "the model is loading")
	b.see("#health.bad", "gantry release 1")
	b.see("#timeline .lane-track .closed", "")
	b.look("alarms")

	b.press("#language")
	b.press("#theme")
	b.see("#health", "槽位 1 已关闭")
	b.look("chinese-dark")
	b.press("#now .closed button")
	b.press("#confirm")
	b.await(`!document.querySelector("#now .closed")`)

	assert.Empty(t, b.evaluate(`Promise.all(["en", "zh"].map((name) => import(new URL("assets/" + name + ".js", location)))).then(([en, zh]) =>
		Object.keys(en.default).filter((key) => !zh.default[key]))`), "texts that lack a translation")
	for _, kind := range engine.AlarmKinds() {
		assert.NotEqual(t, "undefined", b.evaluate(`import(new URL("assets/zh.js", location)).then((zh) => zh.default["alarm.`+string(kind)+`.fix"])`), kind)
	}

	require.NoError(t, s.engine.Stop(t.Context()))
	b.see("#health", "无法连接引擎")
	for _, complaint := range b.takeComplaints() {
		assert.Contains(t, complaint, "503")
	}
}

func TestAReadOnlyTokenSeesEverythingAndHasNoButtons(t *testing.T) {
	s := newSite(t, config.Config{Token: "full", ReadToken: "look"}, func(context.Context, *gantry.Job) error { return gantry.Fail(errors.New("torn")) })
	s.submit("bulk", "a", "")
	b := openTab(t, s.url)
	signIn := func(token string) {
		b.await(`((e) => e && (e.select(), e.focus(), true))(document.querySelector("input[name=token]"))`)
		b.do(chromedp.KeyEvent(token + "\r"))
	}
	signIn("wrong")
	b.see(".sign-in", "refused that token")
	b.look("sign-in")
	signIn("look")
	b.see("#read-only", "Read-only")
	b.see("#health", "Dead letters: 1")
	assert.Equal(t, "0", b.evaluate(`document.querySelectorAll("main button").length`))
	complaints := b.takeComplaints()
	assert.NotEmpty(t, complaints, "the console is heard")
	for _, complaint := range complaints {
		assert.Contains(t, complaint, "401")
	}
}
