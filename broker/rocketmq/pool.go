package rocketmq

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// headStart is how long each proxy has before the next one is tried as well.
const headStart = 200 * time.Millisecond

// pool chooses among the proxies. It stays with one for as long as that works.
type pool struct {
	proxies   []*proxy
	preferred atomic.Int64
}

func newPool(settings config.Broker) (*pool, error) {
	if len(settings.Endpoints) == 0 {
		return nil, refused("broker.endpoints is empty; name a proxy, such as 127.0.0.1:8081")
	}
	secure, err := loadTLS(settings.TLS)
	if err != nil {
		return nil, err
	}
	p := &pool{}
	for _, address := range settings.Endpoints {
		next, err := newProxy(address, secure)
		if err != nil {
			return nil, errors.Join(err, p.close())
		}
		p.proxies = append(p.proxies, next)
	}
	return p, nil
}

// pick returns a proxy that is connected.
func (p *pool) pick(ctx context.Context) (*proxy, error) {
	first := int(p.preferred.Load())
	if p.proxies[first].ready() {
		return p.proxies[first], nil
	}
	race, finish := context.WithCancel(ctx)
	defer finish()
	var (
		runners  sync.WaitGroup
		winner   atomic.Pointer[proxy]
		failures = make([]error, len(p.proxies))
	)
	for place := range p.proxies {
		runners.Go(func() {
			index := (first + place) % len(p.proxies)
			if !pause(race, time.Duration(place)*headStart) {
				return
			}
			failures[index] = p.proxies[index].connect(race)
			if failures[index] == nil && winner.CompareAndSwap(nil, p.proxies[index]) {
				p.preferred.Store(int64(index))
				finish()
			}
		})
	}
	runners.Wait()
	if chosen := winner.Load(); chosen != nil {
		return chosen, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, combine(failures)
}

// combine makes a refusal only if every proxy refused. One that is just down may come back.
func combine(failures []error) error {
	if len(failures) == 1 {
		return failures[0]
	}
	texts := make([]string, len(failures))
	for i, failure := range failures {
		texts[i] = strings.TrimPrefix(failure.Error(), broker.ErrRefused.Error()+": ")
	}
	text := strings.Join(texts, "; ")
	if slices.ContainsFunc(failures, func(err error) bool { return !isRefusal(err) }) {
		return errors.New(text)
	}
	return refused("%s", text)
}

// demote makes the next proxy the preferred one, if this one was.
func (p *pool) demote(failed *proxy) {
	index := slices.Index(p.proxies, failed)
	p.preferred.CompareAndSwap(int64(index), int64((index+1)%len(p.proxies)))
}

func (p *pool) close() (err error) {
	for _, each := range p.proxies {
		err = errors.Join(err, each.conn.Close())
	}
	return err
}
