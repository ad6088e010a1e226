package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
	"github.com/gantry/gantry/worker"
	"github.com/gantry/gantry/worker/pdfpages"
)

const reachTimeout = 5 * time.Second

func (c *checkup) testWorker(ctx context.Context) {
	const subject = "worker"
	settings, described := c.settings, c.settings.Worker
	if described.Take != nil {
		c.add(levelOK, subject, "workers take jobs at /v1/leases")
		return
	}
	settings.DataDir = c.scratch
	var logged []string
	handler, err := worker.New(settings, worker.Options{
		CountPages: pdfpages.Count,
		Send:       func(context.Context, broker.Message) (string, error) { return "", errors.ErrUnsupported },
		Logger:     warningsTo(func(text string) { logged = append(logged, text) }),
	})
	if err != nil {
		c.fail(subject, err)
		return
	}
	for _, warning := range logged {
		c.add(levelWarning, subject, "%s", warning)
	}
	if described.Publish != nil {
		c.noteTopic(subject, described.Publish.Topic)
		return
	}
	for _, target := range described.TargetNames() {
		remote, isRemote := handler.(gantry.Remote)
		if !isRemote {
			c.add(levelOK, subject, "the program %s exists", template.WithTarget(described.Command[0], target))
			continue
		}
		key := "worker.http.url"
		if target != "" {
			key = "worker.targets"
		}
		origin, reached := c.testServer(ctx, subject, key, template.WithTarget(described.HTTP.URL, target))
		if !reached || described.HTTP.Idle == nil {
			continue
		}
		// A probe that cannot be used says why only in the log.
		logged = nil
		switch idle := remote.Idle(ctx, target); {
		case len(logged) > 0:
			c.fail(subject, fmt.Errorf("%s: %s", origin, logged[0]))
		case idle:
			c.add(levelOK, subject, "the idle probe says that %s is free", origin)
		default:
			c.add(levelWarning, subject, "the idle probe says that %s is busy; if it has no work, check worker.http.idle", origin)
		}
	}
}

// testServer connects, and sends no request, since any might start work.
func (c *checkup) testServer(ctx context.Context, subject, key, source string) (origin string, reached bool) {
	parsed, err := template.ParseURL(source)
	if err != nil {
		c.fail(subject, fmt.Errorf("%s: %w", key, err))
		return "", false
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	address, dial := parsed.Origin(), new(net.Dialer).DialContext
	if address.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	connection, err := dial(ctx, "tcp", net.JoinHostPort(address.Hostname(), config.PortOf(address)))
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		err = fmt.Errorf("cannot trust %s: %w; give it a valid certificate, or add its authority to the system's", address, err)
	} else if err != nil {
		err = fmt.Errorf("cannot connect to %s: %w; start it, or correct %s", address, err, key)
	} else {
		_ = connection.Close()
	}
	return address.String(), c.passes(subject, err, "%s takes connections", address)
}

func (c *checkup) testInput(ctx context.Context) {
	const subject = "input"
	input := c.settings.Worker.Input
	if input == nil {
		return
	}
	if input.Root != "" {
		c.passes(subject, readable(input.Root), "%s can be read", input.Root)
	}
	if source, err := template.Parse(input.URL); err == nil && source.Sole() {
		c.add(levelNote, subject, "each message chooses its host, so none is tested; 'gantry try --call' downloads a file")
	} else if input.URL != "" {
		c.testServer(ctx, subject, "worker.input.url", input.URL)
	}
	if input.Refresh != nil {
		c.testServer(ctx, subject, "worker.input.refresh.url", input.Refresh.URL)
	}
}

func readable(root string) error {
	folder, err := os.Open(root) //nolint:gosec // The settings name the folder.
	if err == nil {
		_, err = folder.ReadDir(1)
		_ = folder.Close()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w; set worker.input.root to a folder that can be read", err)
	}
	return nil
}

func (c *checkup) testDelivery(ctx context.Context) {
	const subject = "delivery"
	switch deliver := c.settings.Worker.Deliver; {
	case deliver == nil:
	case deliver.URL != "":
		c.testServer(ctx, subject, "worker.deliver.url", deliver.URL)
	case deliver.Folder != "":
		c.testFolder(subject, "worker.deliver.folder", deliver.Folder)
	default:
		c.noteTopic(subject, deliver.Topic)
	}
}
