package engine_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

func TestBacklogAtStartRunsUrgentFirst(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for range 100 {
			r.send("bulk", "0s")
			r.send("urgent", "0s")
		}
		r.start(work)
		r.pass(time.Second)
		started := r.seen(gantry.JobStarted)
		require.Len(t, started, 200)
		for _, event := range started[:100] {
			require.Equal(t, "urgent", event.Lane)
		}
	})
}

func TestBrokerThatIsDownAtStartIsWaitedFor(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.send("bulk", "1s")
		r.broker.away.Store(true)
		e := r.start(work)
		r.pass(time.Minute)
		require.ErrorIs(t, e.Ready(), errAway)
		r.broker.away.Store(false)
		r.pass(2 * time.Second)
		require.NoError(t, e.Ready())
		require.Len(t, r.seen(gantry.JobDone), 1)
	})
}

func TestJobOutlivesABrokerOutage(t *testing.T) {
	for name, length := range map[string]string{"ends during it": "1m", "ends after it": "10m"} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				e := r.start(work)
				r.send("bulk", length)
				r.pass(20 * time.Second)
				r.broker.away.Store(true)
				r.pass(2 * time.Minute)
				require.ErrorIs(t, e.Ready(), errAway)
				r.broker.away.Store(false)
				r.pass(10 * time.Minute)
				require.NoError(t, e.Ready())
				require.NoError(t, e.Stop(t.Context()))

				require.Len(t, r.seen(gantry.LeaseLapsed), 1)
				require.NotEmpty(t, r.seen(gantry.JobJoined))
				require.Len(t, r.seen(gantry.JobStarted), 1)
				require.Empty(t, r.left("bulk", "gantry-bulk"))
			})
		})
	}
}

func TestDeadLettersReachTheBrokerOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		e := r.start(work)
		r.send("bulk", "no duration")
		r.send("bulk", "corrupt")
		r.send("bulk", "1s")
		r.pass(time.Minute)
		require.NoError(t, e.Stop(t.Context()))
		require.Equal(t, "the checksum is wrong", r.seen(gantry.JobDead)[0].Error)
		require.Equal(t, []string{"corrupt", "no duration"}, r.left(broker.DeadLetterTopic("gantry-bulk"), "reader"))
		require.Empty(t, r.left("bulk", "gantry-bulk"))
	})
}

func TestStop(t *testing.T) {
	for name, c := range map[string]struct {
		handler         gantry.HandlerFunc
		drain, deadline time.Duration
		takes           time.Duration
		left            []string
	}{
		"waits for a job that cannot yield": {work, 0, time.Hour, 95 * time.Second, []string{"3m"}},
		"has a job yield":                   {pages, 0, time.Hour, 5 * time.Second, []string{"2m", "3m"}},
		"cancels after the drain":           {work, 20 * time.Second, time.Hour, 20 * time.Second, []string{"2m", "3m"}},
		"ends before its deadline":          {work, 0, 15 * time.Second, 10 * time.Second, []string{"2m", "3m"}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.settings.Drain = c.drain
				e := r.start(c.handler)
				r.pass(time.Second)
				r.send("bulk", "2m")
				r.send("bulk", "3m")
				r.pass(25 * time.Second)

				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				began := time.Now()
				require.NoError(t, e.Stop(ctx))
				require.Equal(t, c.takes, time.Since(began))
				require.Len(t, r.seen(gantry.JobStarted), 1)
				require.Empty(t, r.seen(gantry.JobRetrying))
				require.ElementsMatch(t, c.left, r.left("bulk", "gantry-bulk"))
				require.ErrorIs(t, e.Ready(), engine.ErrNotRunning)
			})
		})
	}
}

func TestStopReportsAStuckHandler(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.settings.Drain = time.Second
		e := r.start(func(ctx context.Context, job *gantry.Job) error { return work(context.WithoutCancel(ctx), job) })
		r.send("urgent", "1m")
		r.pass(time.Second)
		require.ErrorContains(t, e.Stop(t.Context()), "did not return")
		require.Equal(t, []string{"1m"}, r.left("urgent", "gantry-urgent"))
	})
}

func TestSubmitKeepsToTheLane(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.settings.Lanes = []config.Lane{{Name: "docs", Filter: config.Filter{Tag: "pdf || docx"}}}
		e := r.start(work)
		_, err := e.Submit(t.Context(), "doc", engine.Submission{Body: []byte("0s")})
		require.ErrorIs(t, err, engine.ErrUnknownLane)
		_, err = e.Submit(t.Context(), "docs", engine.Submission{Body: []byte("0s"), Tag: "png"})
		require.ErrorIs(t, err, broker.ErrInvalidMessage)
		_, err = e.Submit(t.Context(), "docs", engine.Submission{Body: []byte("0s")})
		require.NoError(t, err)
		require.Len(t, r.seen(gantry.JobDone), 1)
	})
}

func TestStalledSubscriberSlowsNoJob(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		e := r.start(work)
		e.Subscribe(func(gantry.Event) { <-t.Context().Done() })
		r.send("urgent", "0s")
		r.send("urgent", "0s")
		require.Len(t, r.seen(gantry.JobDone), 2)
	})
}

func TestDataFolderHasOneEngine(t *testing.T) {
	settings := config.Config{DataDir: t.TempDir()}
	start := func() (*engine.Engine, error) {
		e, err := engine.New(settings, engine.Options{Handler: gantry.HandlerFunc(work), Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		return e, e.Start(t.Context())
	}
	first, err := start()
	require.NoError(t, err)
	_, err = start()
	require.ErrorContains(t, err, "in use by another engine")
	require.NoError(t, first.Stop(t.Context()))
	second, err := start()
	require.NoError(t, err)
	require.NoError(t, second.Stop(t.Context()))
}

func TestStopsAreNoCrashes(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.settings.Drain = time.Second
		r.send("urgent", "x")
		for range 4 {
			e := r.start(func(context.Context, *gantry.Job) error { <-t.Context().Done(); return nil })
			r.pass(time.Second)
			require.ErrorContains(t, e.Stop(t.Context()), "did not return")
		}
		require.Len(t, r.seen(gantry.JobStarted), 4)
		require.Empty(t, r.seen(gantry.JobRecovered))
	})
}

func TestLateRefusalIsReportedAndMayBeMended(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.broker.away.Store(true)
		e := r.start(work)
		r.broker.refusing.Store(true)
		r.broker.away.Store(false)
		require.ErrorIs(t, <-e.Failed(), broker.ErrRefused)
		r.broker.refusing.Store(false)
		r.pass(10 * time.Second)
		require.NoError(t, e.Ready())
	})
}

func TestPanickingSubscriberHarmsNoJob(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(work).Subscribe(func(gantry.Event) { panic("boom") })
		r.send("urgent", "0s")
		require.Len(t, r.seen(gantry.JobDone), 1)
	})
}

func TestCancelWaitsForAnHTTPWorkerThatHasNoIdleProbe(t *testing.T) {
	arrived, answer := make(chan struct{}), make(chan struct{})
	worker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(arrived)
		<-answer
		w.WriteHeader(http.StatusInternalServerError)
	}))
	defer worker.Close()
	settings := config.Config{DataDir: t.TempDir(), Worker: config.Worker{HTTP: &config.HTTP{Request: config.Request{URL: worker.URL}}}}
	e, err := engine.New(settings, engine.Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	require.NoError(t, e.Start(t.Context()))
	defer func() { require.NoError(t, e.Stop(t.Context())) }()

	id, err := e.Submit(t.Context(), "urgent", engine.Submission{Body: instant})
	require.NoError(t, err)
	<-arrived
	status, err := e.Cancel(t.Context(), id)
	close(answer)
	require.NoError(t, err)
	require.Equal(t, gantry.StateRunning, status.State)
	status, err = e.Await(t.Context(), id)
	require.NoError(t, err)
	require.Equal(t, gantry.StateCancelled, status.State)
	require.EqualValues(t, "free", e.Snapshot().Slots[0].State)
}
