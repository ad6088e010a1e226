package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/dashboard"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
)

const (
	answerTarget = 100 * time.Millisecond
	// asksPerRound is how often each address is asked for in a round.
	asksPerRound = 4
)

// question is a row of the table. With several paths, that is the slowest one's.
type question struct {
	subject string
	paths   []string
}

// measureRows times the page's files and the API's lists over very full ledgers.
func measureRows(ctx context.Context, l *lab) (rows []row, err error) {
	for _, m := range mixes {
		measured, err := l.askEverything(ctx, m)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

func (l *lab) askEverything(ctx context.Context, m mix) (rows []row, err error) {
	settings, err := config.Config{DataDir: filepath.Join(cmp.Or(l.ledgers, l.folder), fmt.Sprint(m.name, "-", l.parked))}.Resolve()
	if err == nil {
		err = m.fill(ctx, settings, l.parked)
	}
	if err != nil {
		return nil, err
	}
	// The one slot stays taken, so that the queue stands still.
	occupied, release := context.WithCancel(ctx)
	defer release()
	e, err := engine.New(settings, engine.Options{Logger: l.logger, Handler: gantry.HandlerFunc(func(context.Context, *gantry.Job) error {
		<-occupied.Done()
		return gantry.Busy(occupied.Err())
	})})
	if err == nil {
		err = e.Start(ctx)
	}
	if err != nil {
		return nil, err
	}
	defer func() {
		release()
		if err = errors.Join(err, e.Stop(ctx)); l.ledgers == "" {
			err = errors.Join(err, os.RemoveAll(settings.DataDir))
		}
	}()
	listener, err := server.Listen(ctx, "127.0.0.1:0", server.New(e, l.logger, dashboard.Additions()...), l.logger)
	if err != nil {
		return nil, err
	}
	defer listener.Close(ctx)

	awaitQuiet(ctx)
	questions, err := m.questions(ctx, listener.URL(), l.parked)
	if err != nil {
		return nil, err
	}
	log.Printf("rows: asking, %s", m.name)
	for _, q := range questions {
		r, err := l.ask(ctx, listener.URL(), q.paths)
		if err != nil {
			return nil, err
		}
		r.subject = m.name + ": " + q.subject
		rows = append(rows, r)
	}
	return rows, nil
}

// awaitQuiet lets a new engine finish reading the ledger's ids, which would count as the requests' CPU time.
func awaitQuiet(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for before := time.Duration(0); cpuTime()-before > 20*time.Millisecond && ctx.Err() == nil; time.Sleep(time.Second) {
		before = cpuTime()
	}
}

func (m mix) questions(ctx context.Context, base string, jobs int) ([]question, error) {
	files, err := fs.Glob(os.DirFS("../dashboard"), "assets/*")
	if err != nil || len(files) == 0 {
		return nil, errors.Join(errors.New("the page's files are not in ../dashboard; run this in bench/"), err)
	}
	var queued []int
	for number := range jobs {
		if m.state(number, jobs) == gantry.StateQueued {
			queued = append(queued, number)
		}
	}
	// The very oldest has the slot.
	oldest, middle, newest := queued[1], queued[len(queued)/2], queued[len(queued)-1]
	// A cursor is a job's number in the ledger, which is the time at which it came.
	cursorAt := func(number int) string {
		var job engine.JobStatus
		answer, failure := getBody(ctx, base+"/v1/jobs/"+filledID(number))
		err = cmp.Or(err, failure, json.Unmarshal(answer, &job))
		return fmt.Sprint("cursor=", job.Sent.UnixMicro())
	}
	half, deepest := cursorAt(jobs/2), cursorAt(min(100, jobs-1))
	questions := []question{
		{"the page and its files", append(files, "")},
		{"status", []string{"v1/status"}},
		{"history", []string{"v1/history?span=5m", "v1/history?span=1h", "v1/history?span=24h"}},
		{"errors", []string{"v1/errors"}},
		{"newest queued job", []string{"v1/jobs/" + filledID(newest)}},
		{"middle queued job", []string{"v1/jobs/" + filledID(middle)}},
		{"oldest queued job", []string{"v1/jobs/" + filledID(oldest)}},
		{"jobs by id", []string{"v1/jobs?id=" + filledID(middle), "v1/jobs?id=none"}},
		{"jobs by key", []string{"v1/jobs?key=" + filledKey(middle), "v1/jobs?key=none"}},
	}
	var states []string
	for _, state := range gantry.States() {
		states = append(states, "state="+string(state))
	}
	for _, list := range []question{
		{"jobs", []string{"limit=100"}},
		{"jobs, 1000 a page", []string{"limit=1000"}},
		{"jobs by state", states},
		{"jobs by lane", []string{"lane=urgent", "lane=bulk", "lane=urgent&state=queued"}},
		{"jobs by since", []string{"since=1s", "since=1000h"}},
		{"jobs by error", []string{"error=nothing+has+this", "error=nothing+has+this&state=dead"}},
	} {
		pages := question{subject: list.subject}
		for _, query := range list.paths {
			for _, cursor := range []string{"cursor=", half, deepest} {
				pages.paths = append(pages.paths, "v1/jobs?"+query+"&"+cursor)
			}
		}
		questions = append(questions, pages)
	}
	deepQueued := "v1/jobs?state=queued&" + cursorAt(queued[min(100, len(queued)-1)])
	return append(questions, question{"deepest page of queued jobs", []string{deepQueued}}), err
}

// ask has no warm-up, since a person's first request counts too. The row's CPU time is per request.
func (l *lab) ask(ctx context.Context, base string, paths []string) (row, error) {
	var slowest, longest, cpu time.Duration
	for _, path := range paths {
		var times []time.Duration
		before := cpuTime()
		for range l.rounds * asksPerRound {
			began := time.Now()
			if _, err := getBody(ctx, base+"/"+path); err != nil {
				return row{}, err
			}
			times = append(times, time.Since(began))
		}
		cpu = max(cpu, (cpuTime()-before)/time.Duration(len(times)))
		slowest, longest = max(slowest, median(times)), max(longest, slices.Max(times))
	}
	return row{
		median: short(slowest), spread: "max " + short(longest), cpuPerJob: short(cpu),
		target: verdict("every request within "+answerTarget.String(), longest <= answerTarget),
	}, nil
}

func getBody(ctx context.Context, url string) ([]byte, error) {
	body, err := openBody(ctx, url)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

func openBody(ctx context.Context, url string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("%s: %s", url, response.Status), response.Body.Close())
	}
	return response.Body, nil
}
