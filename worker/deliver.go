package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/steer"
	"github.com/gantry/gantry/internal/template"
	"github.com/gantry/gantry/internal/tracecontext"
)

// summary is the body of a report that has no result, unless the settings give one.
var summary = newBody("worker.deliver", config.Request{JSON: `{"id": "{{ id }}", "lane": "{{ lane }}", "state": "{{ state }}", "error": "{{ error }}"}`})

// Delivery reports the ends of jobs, as worker.deliver says.
type Delivery struct {
	destination destination
	timeout     time.Duration
	sliced      bool
	// needed is false if jobs that are done are not reported.
	needed bool
}

// destination is a callback, a folder or a topic.
type destination interface {
	// prepare fails only through a fault of the job, or if the result cannot be read.
	prepare(r *report) (send func(context.Context) error, err error)
}

// report is one job's end.
type report struct {
	*steer.End
	scope *template.Scope
	// result is nil unless the job is done.
	result *template.File
}

// NewDelivery returns the delivery that resolved settings describe. Every error is a [*config.Error].
func NewDelivery(settings config.Config, options Options) (*Delivery, error) {
	described := *settings.Worker.Deliver
	d := &Delivery{timeout: described.Timeout, sliced: settings.Worker.Sliced(), needed: settings.Worker.Delivers(gantry.StateDone)}
	switch {
	case described.URL != "":
		d.destination = callback{newRequest("worker.deliver", described.Request, ""), newCaller(settings, options)}
	case described.Folder != "":
		d.destination = newFolder(described, options.Observe)
	case options.Send == nil:
		return nil, settingError("worker.deliver.topic", "there is no broker to send with", "set worker.Options.Send")
	default:
		d.destination = topic{described.Topic, newBody("worker.deliver", described.Request), options.Send, options.Observe}
	}
	return d, nil
}

// Deliver makes one try. An error that is a [gantry.Fail] means that no other can succeed.
func (d *Delivery) Deliver(ctx context.Context, end *steer.End) error {
	ctx, cancel := context.WithTimeoutCause(ctx, d.timeout, errors.New("it took longer than worker.deliver.timeout"))
	defer cancel()
	source := &stickyReader{from: end.Result}
	send, err := d.destination.prepare(d.newReport(end, source))
	switch {
	case source.err != nil:
		return fmt.Errorf("cannot read the result: %w", source.err)
	case err != nil:
		return gantry.Fail(err)
	default:
		return send(tracecontext.Continue(ctx, end.Job.Properties))
	}
}

// check finds, before the work is done, a job that lacks what its delivery needs.
func (d *Delivery) check(job *gantry.Job) error {
	if d == nil || !d.needed {
		return nil
	}
	nothing := sectionOf(nil)
	_, err := d.destination.prepare(d.newReport(&steer.End{Job: *job, State: gantry.StateDone, Result: nothing}, nothing))
	return err
}

func (d *Delivery) newReport(end *steer.End, source io.ReaderAt) *report {
	r := &report{End: end, scope: template.NewScope(&end.Job)}
	if end.Result != nil {
		r.result = new(describe(template.File{Content: io.NewSectionReader(source, 0, end.Result.Size())}, "result"))
		if d.sliced {
			r.result.Parts = partsOf(end)
		}
	}
	r.scope.SetEnd(end.State, end.Error, r.result)
	return r
}

// partsOf covers the whole result, also one that was made before the settings had slices.
func partsOf(end *steer.End) []int64 {
	parts := append([]int64{0}, end.Parts...)
	if size := end.Result.Size(); parts[len(parts)-1] < size {
		parts = append(parts, size)
	}
	return parts[1:]
}

// bodyFor returns the settings' body, unless that would be empty.
func (r *report) bodyFor(own *body) *body {
	if own.isSet() || r.result != nil {
		return own
	}
	return summary
}

// payload is lenient about a failure, which may be that a field is missing.
func (r *report) payload(own *body) (*payload, error) {
	return r.bodyFor(own).render(r.scope, r.result, r.result == nil)
}

func (r *report) key() string { return idempotencyKey(&r.Job) + ":" + string(r.State) }

// stickyReader remembers an error, to tell the ledger's faults from the job's.
type stickyReader struct {
	from *io.SectionReader
	err  error
}

func (r *stickyReader) ReadAt(into []byte, offset int64) (int, error) {
	n, err := r.from.ReadAt(into, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
