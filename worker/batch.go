package worker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

// The defaults. A body is text even if it looks like JSON, since a text may.
const (
	bodyAsText   = `"{{ body }}"`
	listOfItems  = `"{{ batch }}"`
	wholeElement = "{{ json }}"
)

var errElement = errors.New("the worker did not do this job of its batch")

// batchWorker has an HTTP server do several jobs in one call.
type batchWorker struct {
	remotePipeline
	item   *template.JSON
	list   *template.List
	rules  rules
	result *template.Template
}

func newBatchWorker(settings config.Config, remote remotePipeline) (gantry.Handler, error) {
	batch := settings.Worker.Batch
	b := &batchWorker{
		remotePipeline: remote, item: checked(template.ParseJSON(string(cmp.Or(batch.Item, bodyAsText)))),
		rules: newRules("worker.batch", batch.Rules), result: checked(template.ParseOfAnswer(cmp.Or(batch.Result, wholeElement))),
	}
	first := remote.probes[settings.Worker.TargetNames()[0]].worker
	b.list = template.NewList(first.result, first.call.rules.readers(), append(b.rules.readers(), b.result), batch.ByPosition)
	for _, probe := range remote.probes {
		server := probe.worker
		if !server.call.body.isSet() {
			server.call.body = newBody(server.call.path, config.Request{JSON: listOfItems})
		}
		// A request that cannot be made for any batch would dead-letter every job.
		for _, lane := range settings.Lanes {
			if _, err := server.renderBatch([]*gantry.Job{{Lane: lane.Name}}, [][]byte{[]byte(`""`)}); err != nil {
				return nil, settingError("worker.http", "no request can be made: "+err.Error(), "place or count the items of batch, and compute with them in worker.batch.item")
			}
		}
	}
	return b, nil
}

func (b *batchWorker) Handle(ctx context.Context, job *gantry.Job) error {
	return gantry.BatchFunc(b.HandleBatch).Handle(ctx, job)
}

// HandleBatch takes jobs of one lane and one target.
func (b *batchWorker) HandleBatch(ctx context.Context, jobs []*gantry.Job) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var (
		outcomes = make(gantry.Outcomes, len(jobs))
		sent     []*gantry.Job
		items    [][]byte
	)
	for i, job := range jobs {
		if item, err := b.itemOf(job); err != nil {
			outcomes[i] = gantry.Fail(err)
		} else {
			sent, items = append(sent, job), append(items, item)
		}
	}
	if len(sent) == 0 {
		return outcomes
	}
	probe, known := b.probes[sent[0].Target]
	if !known {
		return unknownTarget(sent[0].Target)
	}
	out, err := probe.worker.renderBatch(sent, items)
	if err != nil {
		return gantry.Fail(err)
	}
	reply, err := probe.worker.send(ctx, out)
	if err != nil {
		return err
	}
	defer reply.close()
	elements, err := b.elementsOf(probe.worker, reply, len(sent))
	if err != nil {
		return err
	}
	allDone := len(sent) == len(jobs)
	for i, job := range jobs {
		if outcomes[i] == nil {
			outcomes[i], elements = b.settle(job, elements[0]), elements[1:]
			allDone = allDone && outcomes[i] == nil
		}
	}
	if allDone {
		return nil
	}
	return outcomes
}

// itemOf fails only through a fault of the job.
func (b *batchWorker) itemOf(job *gantry.Job) ([]byte, error) {
	if err := b.delivery.check(job); err != nil {
		return nil, err
	}
	scope := template.NewScope(job)
	if b.item.Uses("input") {
		scope.SetInput(describe(template.File{Content: sectionOf(job.Body)}, "input"))
	}
	var item bytes.Buffer
	if err := b.item.Write(&item, scope, false); err != nil {
		return nil, fmt.Errorf("worker.batch.item: %w", err)
	}
	return item.Bytes(), nil
}

func (w *httpWorker) renderBatch(jobs []*gantry.Job, items [][]byte) (outgoing, error) {
	lane := jobs[0].Lane
	scope := template.NewScope(&gantry.Job{Lane: lane, Target: w.target})
	scope.SetBatch(items)
	// The order counts, since a stored answer fits only that order.
	digest := sha256.New()
	for _, job := range jobs {
		digest.Write([]byte(idempotencyKey(job) + "\n"))
	}
	return w.call.render(scope, http.Header{
		"Gantry-Lane": {lane}, "Gantry-Batch-Size": {strconv.Itoa(len(jobs))}, "User-Agent": {userAgent},
		"Idempotency-Key": {fmt.Sprintf("%s:batch:%x", url.QueryEscape(lane), digest.Sum(nil)[:16])},
	}, nil, false)
}

// elementsOf returns each job's part of an answer, or the outcome of the whole batch.
func (b *batchWorker) elementsOf(server *httpWorker, reply *reply, count int) ([]*template.Answer, error) {
	b.list.Expect(&reply.Answer)
	switch judged := server.call.judge(reply); judged.verdict {
	case config.Done:
	case config.Pending:
		return nil, gantry.Unknown(fmt.Errorf("%w, so it has not finished, but a batch cannot be polled; call an endpoint that waits for the results", judged.reason))
	default:
		return nil, judged.outcome()
	}
	if err := reply.incomplete(); err != nil {
		return nil, err
	}
	elements, err := b.list.Split(&reply.Answer, count)
	if err == nil {
		return elements, nil
	}
	fix := `worker.http.result must give a list with one element per job, as in "{{ json.data }}"`
	if errors.Is(err, template.ErrIndex) {
		fix = "if the elements are in the jobs' order all the same, set worker.batch.by_position"
	}
	err = fmt.Errorf("the worker's answer does not fit the batch: %w; %s", err, fix)
	if count > 1 {
		// Single jobs may well succeed, and then nothing else would tell why batches are slow.
		server.warnedOfAnswer.Do(func() { server.logger.Warn("a batch is split, since its answer cannot be shared out", "error", err) })
	}
	return nil, err
}

// settle gives a job the outcome and the result that its element holds.
func (b *batchWorker) settle(job *gantry.Job, element *template.Answer) error {
	if judged := b.rules.judge(element, errElement); judged.verdict != "" && judged.verdict != config.Done {
		return judged.outcome()
	}
	return writeResult(job, element, b.result, "worker.batch.result")
}
