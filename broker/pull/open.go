package pull

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/internal/filter"
	"github.com/gantry/gantry/config"
)

// ErrPlaintext means that the settings ask for TLS, and [Options.Plaintext] is not set.
var ErrPlaintext = errors.New("broker.tls covers only the proxies, so the messages would come from the brokers in plaintext")

// Options say what to read.
type Options struct {
	// Topic may be a [broker.DeadLetterTopic].
	Topic string
	// Group keeps the reader's place between runs, and is needed only to commit. It
	// must not be a lane's, and should have one reader of the topic at a time.
	Group string
	// Start is where to begin, unless the group has committed. Default: config.Earliest.
	Start  config.Start
	Filter config.Filter
	// Follow makes [Reader.All] wait for new messages.
	Follow bool
	// Plaintext allows reading although broker.tls is set. That covers only the
	// proxies, and a reader gets its messages from the brokers.
	Plaintext bool
}

// Open returns a reader on the broker that the settings name. It refuses the group of any
// of their lanes. An error that is [broker.ErrRefused] needs a person. Close the reader.
func Open(ctx context.Context, settings config.Config, options Options) (*Reader, error) {
	settings, err := settings.Resolve()
	if err != nil {
		return nil, err
	}
	options.Start = cmp.Or(options.Start, config.Earliest)
	if err := cmp.Or(checkStart(options.Start), checkGroup(options.Group, settings.Lanes)); err != nil {
		return nil, err
	}
	if settings.Broker != nil && settings.Broker.TLS != nil && !options.Plaintext {
		return nil, refused("%w; on a trusted network, allow that with --plaintext, or Options.Plaintext in Go", ErrPlaintext)
	}
	r := &Reader{options: options, cursors: map[broker.Queue]*cursor{}}
	if r.selects, err = filter.Parse(options.Filter.Tag, options.Filter.SQL); err != nil {
		return nil, refused("%w", err)
	}
	if r.log, err = openLog(settings, options.Topic); err != nil {
		return nil, err
	}
	if err := r.begin(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func checkGroup(group string, lanes []config.Lane) error {
	if group == "" {
		return nil
	}
	if err := broker.ValidateGroup(group); err != nil {
		return refused("%w", err)
	}
	for _, lane := range lanes {
		if lane.Group == group {
			return refused("group %q is that of lane %s, which a reader's commits would make skip or repeat jobs; give the reader a group of its own, or none",
				group, lane.Name)
		}
	}
	return nil
}

func (r *Reader) begin(ctx context.Context) (err error) {
	var committed broker.Offsets
	if r.options.Group != "" {
		if committed, err = r.log.Committed(ctx, r.options.Group); err != nil {
			return err
		}
	}
	if len(committed) == 0 {
		return r.Seek(ctx, Place{Start: r.options.Start})
	}
	ends, err := r.log.Locate(ctx, config.Latest)
	if err != nil {
		return err
	}
	// A queue that is new to the group, or was made anew and is shorter, is read from its start.
	maps.DeleteFunc(committed, func(queue broker.Queue, offset int64) bool { return offset > ends[queue] })
	return r.Seek(ctx, Place{Start: config.Earliest, Offsets: committed})
}
