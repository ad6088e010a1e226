package rocketmq_test

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gantry/gantry/broker"
)

func mockConsumer(t *testing.T, m *mockProxy) broker.Consumer {
	t.Helper()
	return subscribe(t, connect(t, startMock(t, m).settings()), jobs)
}

func TestRenewRepairsTheHandle(t *testing.T) {
	t.Parallel()
	// The mock answers with the handle that it was given.
	consumer := mockConsumer(t, &mockProxy{renew: func(request *v2.ChangeInvisibleDurationRequest) *v2.ChangeInvisibleDurationResponse {
		assert.True(t, request.GetSuspend())
		return &v2.ChangeInvisibleDurationResponse{Status: ok, ReceiptHandle: request.GetReceiptHandle()}
	}})
	for given, want := range map[string]string{
		"7 1700000000000 30000 3 0 broker-a 1 12 0 4096": "12 1700000000000 30000 3 0 broker-a 1 12 0 4096",
		"12 1700000000000 30000 3 1 broker-a 0 12":       "12 1700000000000 30000 3 1 broker-a 0 12",
		"7 1700000000000 30000 3 0 broker-a 1":           "7 1700000000000 30000 3 0 broker-a 1",
		"v2 1700000000000 30000 3 0 broker-a 1 12":       "v2 1700000000000 30000 3 0 broker-a 1 12",
		"7 1700000000000 30000 3 0 broker a 1 12":        "7 1700000000000 30000 3 0 broker a 1 12",
		"b3BhcXVl": "b3BhcXVl",
	} {
		renewed, err := consumer.Renew(t.Context(), broker.Receipt{MessageID: "m", Handle: given, First: "first"}, time.Minute)
		require.NoError(t, err)
		assert.Equal(t, broker.Receipt{MessageID: "m", Handle: want, First: "first"}, renewed)
	}
}

func TestFailedRenewalKeepsTheReceipt(t *testing.T) {
	t.Parallel()
	for _, code := range []v2.Code{v2.Code_TOO_MANY_REQUESTS, v2.Code_INVALID_RECEIPT_HANDLE, v2.Code_OK} {
		var calls atomic.Int64
		consumer := mockConsumer(t, &mockProxy{renew: func(*v2.ChangeInvisibleDurationRequest) *v2.ChangeInvisibleDurationResponse {
			calls.Add(1)
			return &v2.ChangeInvisibleDurationResponse{Status: &v2.Status{Code: code}}
		}})
		receipt := broker.Receipt{MessageID: "m", Handle: "newest", First: "first"}
		after, err := consumer.Renew(t.Context(), receipt, time.Minute)
		requirePassing(t, err)
		if code == v2.Code_INVALID_RECEIPT_HANDLE {
			require.ErrorIs(t, err, broker.ErrLapsed)
		}
		assert.Equal(t, receipt, after)
		assert.EqualValues(t, 1, calls.Load(), "a second call could fork the message")
	}
}

func TestDeadLetterUsesTheFirstHandle(t *testing.T) {
	t.Parallel()
	consumer := mockConsumer(t, &mockProxy{forward: func(request *v2.ForwardMessageToDeadLetterQueueRequest) *v2.Status {
		return internal("got " + request.GetReceiptHandle())
	}})
	require.ErrorContains(t, consumer.DeadLetter(t.Context(), broker.Receipt{Handle: "newest", First: "first"}), "got first")
}

func TestAckChecksEveryEntry(t *testing.T) {
	t.Parallel()
	const lapsed, broken, omitted = 3, 500, 999
	consumer := mockConsumer(t, &mockProxy{ack: func(request *v2.AckMessageRequest) *v2.AckMessageResponse {
		response := &v2.AckMessageResponse{Status: ok}
		for _, entry := range slices.Backward(request.GetEntries()) {
			result := &v2.AckMessageResultEntry{MessageId: entry.GetMessageId(), ReceiptHandle: entry.GetReceiptHandle(), Status: ok}
			switch number, _ := strconv.Atoi(entry.GetReceiptHandle()); number {
			case lapsed:
				result.Status = &v2.Status{Code: v2.Code_INVALID_RECEIPT_HANDLE}
			case broken:
				result.Status = internal("ack failed")
			case omitted:
				continue
			}
			response.Entries = append(response.Entries, result)
		}
		return response
	}})
	receipts := make([]broker.Receipt, 1000)
	for i := range receipts {
		receipts[i] = broker.Receipt{MessageID: "one message with many leases", Handle: strconv.Itoa(i)}
	}
	failures := consumer.Ack(t.Context(), receipts)
	require.Len(t, failures, len(receipts))
	require.ErrorIs(t, failures[lapsed], broker.ErrLapsed)
	require.ErrorContains(t, failures[broken], "ack failed")
	require.ErrorContains(t, failures[omitted], "did not say")
	assert.Len(t, slices.DeleteFunc(failures, func(err error) bool { return err == nil }), 3)
	assert.Nil(t, consumer.Ack(t.Context(), receipts[lapsed+1:broken]))
}

func TestAckFailsAsAWhole(t *testing.T) {
	t.Parallel()
	consumer := mockConsumer(t, &mockProxy{ack: func(*v2.AckMessageRequest) *v2.AckMessageResponse {
		return &v2.AckMessageResponse{Status: &v2.Status{Code: v2.Code_TOO_MANY_REQUESTS}}
	}})
	failures := consumer.Ack(t.Context(), make([]broker.Receipt, 2))
	require.Len(t, failures, 2)
	requirePassing(t, failures[0])
	requirePassing(t, failures[1])
}

func TestReceiveTellsARedeliveryThatWasNotCounted(t *testing.T) {
	t.Parallel()
	for handle, want := range map[string]bool{
		"3 1700000000000 10000 4 0 broker-a 0 3 4096": false,
		"3 1700000000000 10000 4 1 broker-a 0 3 4096": true,
		"3 1700000000000 10000 4 2 broker-a 0 3 4096": true,
		"b3BhcXVl": false,
	} {
		message := mockMessage("m", 0, []byte("x"))
		message.SystemProperties.ReceiptHandle = &handle
		batch, err := mockConsumer(t, &mockProxy{receive: deliver(message)}).Receive(t.Context(), "a", 1)
		require.NoError(t, err)
		require.Len(t, batch.Deliveries, 1)
		assert.Equal(t, 1, batch.Deliveries[0].Attempt)
		assert.Equal(t, want, batch.Deliveries[0].IsRedelivery(), handle)
	}
}

func TestReceiveKeepsTheTraceContext(t *testing.T) {
	t.Parallel()
	message := mockMessage("m", 0, []byte("x"))
	message.SystemProperties.TraceContext = new("00-trace")
	batch, err := mockConsumer(t, &mockProxy{receive: deliver(message)}).Receive(t.Context(), "a", 1)
	require.NoError(t, err)
	require.Len(t, batch.Deliveries, 1)
	assert.Equal(t, map[string]string{"TRACE_CONTEXT": "00-trace"}, batch.Deliveries[0].Properties)
}

func TestReceiveKeepsWhatCameBeforeAnError(t *testing.T) {
	t.Parallel()
	consumer := mockConsumer(t, &mockProxy{receive: func(request *v2.ReceiveMessageRequest, stream receiveStream) error {
		assert.NoError(t, deliver(mockMessage("m", 0, []byte("x")))(request, stream))
		return status.Error(codes.Internal, "broken")
	}})
	batch, err := consumer.Receive(t.Context(), "a", 8)
	requirePassing(t, err)
	assert.Len(t, batch.Deliveries, 1)
}

func TestReceiveKeepsANearDeadlineFromTheProxy(t *testing.T) {
	t.Parallel()
	consumer := mockConsumer(t, &mockProxy{receive: func(request *v2.ReceiveMessageRequest, stream receiveStream) error {
		deadline, _ := stream.Context().Deadline()
		assert.Greater(t, time.Until(deadline), request.GetLongPollingTimeout().AsDuration())
		<-stream.Context().Done()
		return nil
	}})
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := consumer.Receive(ctx, "a", 1)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestMore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		count, queues, size int32
		more                bool
	}{
		"few":                 {count: 7, queues: 1, size: 1 << 10},
		"spread over queues":  {count: 20, queues: 4, size: 1 << 10},
		"the limit":           {count: 32, queues: 32, size: 1, more: true},
		"a queue's count cap": {count: 8, queues: 1, size: 1, more: true},
		"a queue's byte cap":  {count: 3, queues: 1, size: 20 << 10, more: true},
		"one large body":      {count: 1, queues: 1, size: 1 << 20, more: true},
	} {
		var messages []*v2.Message
		for i := range c.count {
			messages = append(messages, mockMessage("m", i%c.queues, make([]byte, c.size)))
		}
		batch, err := mockConsumer(t, &mockProxy{receive: deliver(messages...)}).Receive(t.Context(), "a", 100)
		require.NoError(t, err)
		assert.Equal(t, c.more, batch.More, name)
	}
}
