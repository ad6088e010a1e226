package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
	"github.com/gantry/gantry/internal/tracecontext"
)

type callback struct {
	request *request
	caller  *caller
}

func (c callback) prepare(r *report) (func(context.Context) error, error) {
	request, about := *c.request, aboutJob(&r.Job, r.key())
	request.body = r.bodyFor(request.body)
	about.Set("Gantry-State", string(r.State))
	out, err := request.render(r.scope, about, r.result, r.result == nil)
	return func(ctx context.Context) error {
		reply, err := c.caller.exchange(ctx, out)
		if err != nil {
			return fmt.Errorf("cannot deliver to %s: %w", request.url.Origin(), err)
		}
		defer reply.close()
		// Even a 404 is repeated: a wrong deployment must not lose results.
		judged := request.rules.judgeReply(reply, request.answered(reply))
		if judged.verdict == "" && reply.Status/100 == 2 {
			return nil
		}
		return judged.outcome()
	}, err
}

const failureSuffix = ".error.json"

type folder struct {
	path string
	name *template.Path
	body *body
	observer
}

func newFolder(settings config.Deliver, observe observer) folder {
	return folder{settings.Folder, checked(template.ParsePath(cmp.Or(settings.Name, "{{ id }}"))), newBody("worker.deliver", settings.Request), observe}
}

var nameByID = checked(template.ParsePath("{{ id }}"))

func (f folder) prepare(r *report) (func(context.Context) error, error) {
	name, err := f.name.Render(r.scope, len(failureSuffix))
	if err != nil && r.result == nil {
		name, err = nameByID.Render(r.scope, len(failureSuffix)) // the failure may be that the name is missing
	}
	if err != nil {
		return nil, fmt.Errorf("worker.deliver.name: %w", err)
	}
	content, err := r.payload(f.body)
	path := filepath.Join(f.path, filepath.FromSlash(name))
	if r.result == nil {
		path += failureSuffix
	}
	return func(context.Context) error {
		err := f.tell(Action{Setting: "worker.deliver", Destination: path}, content)
		if err == nil {
			err = writeWhole(path, r.key(), content)
		}
		if err == nil && r.result != nil {
			_ = os.Remove(path + failureSuffix) // An earlier run may have left one.
		}
		// The path holds text from the message.
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = failed.Err
		} else if failed, ok := errors.AsType[*os.LinkError](err); ok {
			err = failed.Err
		}
		if err != nil {
			return fmt.Errorf("cannot write to worker.deliver.folder: %w", err)
		}
		return nil
	}, err
}

// writeWhole makes a file appear complete or not at all. The temporary name
// comes from the key, so that the next try replaces what a crash has left.
//
//nolint:gosec // The path is inside the settings' folder, and other programs are to read it.
func writeWhole(path, key string, content *payload) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(dir, ".gantry-"+shortHash(key))
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	if err = cmp.Or(content.writeBuffered(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return err
	}
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	if file, err = os.Open(dir); err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}

// Properties of a message that reports a job's end.
const (
	propertyJobID = "gantry-job-id"
	propertyState = "gantry-state"
)

type topic struct {
	name string
	body *body
	send sendFunc
	observer
}

func (t topic) prepare(r *report) (func(context.Context) error, error) {
	content, err := r.payload(t.body)
	if err == nil && content.size == 0 {
		content, err = summary.render(r.scope, nil, true) // RocketMQ takes no empty body
	}
	if err != nil {
		return nil, err
	}
	if content.size > broker.MaxSendSize {
		return nil, errors.New("the result is over the 4 MiB that a message holds; deliver to a folder or a URL")
	}
	message := broker.Message{ID: messageID(r.key()), Topic: t.name, Tag: r.Job.Tag, Keys: r.Job.Keys, Properties: map[string]string{}}
	for name, value := range r.Job.Properties {
		if !strings.HasPrefix(strings.ToLower(name), "gantry-") {
			message.Properties[name] = value
		}
	}
	message.Properties[propertyJobID], message.Properties[propertyState] = r.Job.ID, string(r.State)
	return func(ctx context.Context) (err error) {
		if err := t.tell(Action{Setting: "worker.deliver", Destination: t.name}, content); err != nil {
			return err
		}
		if message.Body, err = content.bytes(); err == nil {
			tracecontext.From(ctx).Stamp(&message)
			_, err = t.send(ctx, message)
		}
		if err == nil {
			return nil
		}
		if err = fmt.Errorf("cannot deliver to the topic %s: %w", t.name, err); errors.Is(err, broker.ErrInvalidMessage) {
			return gantry.Fail(err)
		}
		return err
	}, nil
}
