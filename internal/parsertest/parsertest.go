// Package parsertest is a fake document parser for tests. Like the real ones, it
// computes on after its caller has hung up.
//
//	POST /parse               answers with the result
//	POST /tasks               answers 202 {"id": N}
//	GET  /tasks/{id}          {"status": "running", "done" or "failed"}
//	GET  /tasks/{id}/result   the result
//	GET  /idle                {"running": N}
//
// A result is the body and the query's pages, as in "report[1-5]".
package parsertest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
)

// Call is one piece of work that the parser has begun.
type Call struct{ Body, Pages, Key string }

func (c Call) String() string {
	if c.Pages == "" {
		return c.Body
	}
	return c.Body + "[" + c.Pages + "]"
}

// Parser is an [http.Handler].
type Parser struct {
	work func(Call) error
	mux  *http.ServeMux

	mu            sync.Mutex
	begun         []*task
	tasks         map[string]*task
	running, peak int
	front         Front
}

type task struct {
	Call
	done chan struct{}
	err  error
}

// Front stands before the parser, as a proxy does. It may answer in its place.
type Front func(w http.ResponseWriter, r *http.Request, parser http.Handler)

// Answering is a [Front] that gives every request one status.
func Answering(status int) Front {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) }
}

// New returns a parser that calls work for each job. An error fails the job: with
// the status that its text is, or else 500.
func New(work func(Call) error) *Parser {
	p := &Parser{work: work, mux: http.NewServeMux(), tasks: map[string]*task{}}
	p.mux.HandleFunc("POST /parse", func(w http.ResponseWriter, r *http.Request) {
		_, t := p.begin(r)
		select {
		case <-t.done:
			t.answer(w)
		case <-r.Context().Done():
		}
	})
	p.mux.HandleFunc("POST /tasks", func(w http.ResponseWriter, r *http.Request) {
		id, _ := p.begin(r)
		w.WriteHeader(http.StatusAccepted)
		_, _ = fmt.Fprintf(w, `{"id": %s}`, id)
	})
	p.mux.HandleFunc("GET /tasks/{id}", p.ofTask(func(w http.ResponseWriter, t *task) {
		_, _ = fmt.Fprintf(w, `{"status": %q, "error": %q}`, t.status(), t.reason())
	}))
	p.mux.HandleFunc("GET /tasks/{id}/result", p.ofTask(func(w http.ResponseWriter, t *task) { t.answer(w) }))
	p.mux.HandleFunc("GET /idle", func(w http.ResponseWriter, _ *http.Request) {
		p.mu.Lock()
		running := p.running
		p.mu.Unlock()
		_, _ = fmt.Fprintf(w, `{"running": %d}`, running)
	})
	return p
}

func (p *Parser) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	front := p.front
	p.mu.Unlock()
	if front == nil {
		p.mux.ServeHTTP(w, r)
	} else {
		front(w, r, p.mux)
	}
}

// SetFront puts a front before the parser, or with nil removes it.
func (p *Parser) SetFront(front Front) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.front = front
}

// ForgetTasks is what a restart does.
func (p *Parser) ForgetTasks() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.tasks)
}

// Calls returns the work that was begun, in order.
func (p *Parser) Calls() (calls []Call) {
	for _, t := range p.all() {
		calls = append(calls, t.Call)
	}
	return calls
}

func (p *Parser) all() []*task {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.begun)
}

// Begun is Calls as text.
func (p *Parser) Begun() (calls []string) {
	for _, call := range p.Calls() {
		calls = append(calls, call.String())
	}
	return calls
}

// Peak returns the most work that was ever under way at once.
func (p *Parser) Peak() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.peak
}

// Wait returns once the work that has begun is over.
func (p *Parser) Wait() {
	for _, t := range p.all() {
		<-t.done
	}
}

func (p *Parser) begin(r *http.Request) (id string, t *task) {
	body, _ := io.ReadAll(r.Body)
	t = &task{Call: Call{Body: string(body), Pages: r.URL.Query().Get("pages"), Key: r.Header.Get("Idempotency-Key")}, done: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Ids of 19 digits, which a float would round.
	id = strconv.Itoa(1234567890123456789 + len(p.begun))
	p.begun, p.tasks[id] = append(p.begun, t), t
	p.running++
	p.peak = max(p.peak, p.running)
	go func() {
		t.err = p.work(t.Call)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.running--
		close(t.done)
	}()
	return id, t
}

func (p *Parser) ofTask(answer func(http.ResponseWriter, *task)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		t := p.tasks[r.PathValue("id")]
		p.mu.Unlock()
		if t == nil {
			http.NotFound(w, r)
		} else {
			answer(w, t)
		}
	}
}

func (t *task) status() string {
	select {
	case <-t.done:
	default:
		return "running"
	}
	if t.err != nil {
		return "failed"
	}
	return "done"
}

func (t *task) reason() string {
	if t.status() != "failed" {
		return ""
	}
	return t.err.Error()
}

func (t *task) answer(w http.ResponseWriter) {
	switch status, err := strconv.Atoi(t.reason()); {
	case t.status() == "running":
		w.WriteHeader(http.StatusAccepted)
	case t.status() == "done":
		_, _ = io.WriteString(w, t.String())
	case err == nil:
		w.WriteHeader(status)
	default:
		w.WriteHeader(http.StatusInternalServerError)
	}
}
