package rocketmq

import (
	"context"
	"fmt"
	"slices"
	"sync"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"

	"github.com/gantry/gantry/broker"
)

const (
	// ackSize bounds one request. Hundreds at once are faster than dozens, but
	// the proxy queues each entry, and its queue holds 10,000 for all clients.
	ackSize = 256
	// ackCalls bounds the requests that one Ack has open.
	ackCalls = 4
)

func (c *consumer) Ack(ctx context.Context, receipts []broker.Receipt) []error {
	if len(receipts) == 0 {
		return nil
	}
	if len(receipts) <= ackSize {
		return c.ackOnce(ctx, receipts)
	}
	var (
		failures = make([]error, len(receipts))
		running  sync.WaitGroup
		turns    = make(chan struct{}, ackCalls)
	)
	for from := 0; from < len(receipts); from += ackSize {
		turns <- struct{}{}
		running.Go(func() {
			copy(failures[from:], c.ackOnce(ctx, receipts[from:min(from+ackSize, len(receipts))]))
			<-turns
		})
	}
	running.Wait()
	if slices.ContainsFunc(failures, func(err error) bool { return err != nil }) {
		return failures
	}
	return nil
}

func (c *consumer) ackOnce(ctx context.Context, receipts []broker.Receipt) []error {
	// Two allocations, whatever the number of receipts.
	storage := make([]v2.AckMessageEntry, len(receipts))
	entries := make([]*v2.AckMessageEntry, len(receipts))
	for i, receipt := range receipts {
		storage[i].MessageId, storage[i].ReceiptHandle = receipt.MessageID, receipt.Handle
		entries[i] = &storage[i]
	}
	var answer *v2.AckMessageResponse
	err := c.call(ctx, func(ctx context.Context, through *proxy) (err error) {
		answer, err = through.AckMessage(ctx, &v2.AckMessageRequest{Group: c.group, Topic: c.topic, Entries: entries})
		if len(answer.GetEntries()) > 0 {
			return nil
		}
		return check(answer.GetStatus(), err)
	})
	if err != nil {
		return slices.Repeat([]error{err}, len(receipts))
	}
	if len(answer.GetEntries()) == 0 {
		return nil
	}
	return c.entryFailures(ctx, receipts, answer.GetEntries())
}

func (c *consumer) entryFailures(ctx context.Context, receipts []broker.Receipt, results []*v2.AckMessageResultEntry) []error {
	var (
		failures []error
		// Explaining may take calls of its own, and the entries tend to fail alike.
		explained map[string]error
	)
	for i, receipt := range receipts {
		result := resultFor(receipt, results, i)
		if result.GetStatus().GetCode() == v2.Code_OK {
			continue
		}
		if failures == nil {
			failures, explained = make([]error, len(receipts)), map[string]error{}
		}
		if result == nil {
			failures[i] = fmt.Errorf("%s: the proxy did not say whether message %s was acknowledged", c.about, receipt.MessageID)
			continue
		}
		failure := check(result.GetStatus(), nil)
		if explained[failure.Error()] == nil {
			explained[failure.Error()] = c.broker.explain(ctx, c.about, failure)
		}
		failures[i] = explained[failure.Error()]
	}
	return failures
}

// resultFor goes by the handle, since one message can have two leases. A proxy
// with enableBatchAck changes the order.
func resultFor(receipt broker.Receipt, results []*v2.AckMessageResultEntry, position int) *v2.AckMessageResultEntry {
	if position < len(results) && results[position].GetReceiptHandle() == receipt.Handle {
		return results[position]
	}
	for _, result := range results {
		handle := result.GetReceiptHandle()
		if handle == receipt.Handle || handle == "" && result.GetMessageId() == receipt.MessageID {
			return result
		}
	}
	return nil
}
