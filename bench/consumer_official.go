package main

import (
	"context"
	"errors"
	"sync"
	"time"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/grpc"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/rocketmqtest/official"
)

const (
	// receivers is how many receives the SimpleConsumer and the stubs keep open.
	receivers = 8
	pollTime  = 5 * time.Second
	// The PushConsumer acknowledges on its consuming goroutines, 20 by default. It
	// gets as many as the SimpleConsumer has acknowledgements under way, and a
	// cache as large as Gantry's look-ahead.
	pushGoroutines = receivers * broker.MaxBatch
	pushCache      = 4096
)

func consumeWithSimpleConsumer(ctx context.Context, l *lab, from broker.Subscription, count *tally) (stop func(), err error) {
	return l.startSimpleConsumer(ctx, from, count, func(views []*rmq.MessageView, ack func(*rmq.MessageView)) {
		count.handle()
		atOnce(views, ack)
	})
}

// startSimpleConsumer passes each batch to work, on the goroutine that has received it.
func (l *lab) startSimpleConsumer(
	ctx context.Context, from broker.Subscription, count *tally, work func(views []*rmq.MessageView, ack func(*rmq.MessageView)),
) (stop func(), err error) {
	forget := watchSDKAcks(from.Group, count)
	consumer, err := official.NewConsumer(l.server.Endpoint(), from.Topic, from.Group)
	if err != nil {
		return nil, err
	}
	stopReceiving := keepWorking(ctx, receivers, count, func(ctx context.Context) error {
		views, err := consumer.SDK.Receive(ctx, broker.MaxBatch, broker.MinLease)
		if isEmptyPoll(err) {
			return nil
		} else if err != nil {
			return err
		}
		work(views, func(view *rmq.MessageView) {
			if err := consumer.SDK.Ack(ctx, view); err != nil {
				count.fail(err)
			}
		})
		return nil
	})
	return func() {
		stopReceiving()
		_ = consumer.Close()
		forget()
	}, nil
}

func isEmptyPoll(err error) bool {
	status, ok := errors.AsType[*rmq.ErrRpcStatus](err)
	return ok && status.GetCode() == int32(v2.Code_MESSAGE_NOT_FOUND)
}

func consumeWithPushConsumer(_ context.Context, l *lab, from broker.Subscription, count *tally) (stop func(), err error) {
	return l.startCountedPushConsumer(from, count, func(*rmq.MessageView) { count.handle() })
}

func (l *lab) startCountedPushConsumer(from broker.Subscription, count *tally, handle func(*rmq.MessageView)) (stop func(), err error) {
	forget := watchSDKAcks(from.Group, count)
	stopConsumer, err := startPushConsumer(l.server.Endpoint(), from, handle)
	if err != nil {
		return nil, err
	}
	return func() {
		stopConsumer()
		forget()
	}, nil
}

func startPushConsumer(endpoint string, from broker.Subscription, handle func(*rmq.MessageView)) (stop func(), err error) {
	consumer, err := rmq.NewPushConsumer(official.Config(endpoint, from.Group),
		rmq.WithPushSubscriptionExpressions(map[string]*rmq.FilterExpression{from.Topic: rmq.SUB_ALL}),
		rmq.WithPushAwaitDuration(pollTime),
		rmq.WithPushConsumptionThreadCount(pushGoroutines),
		rmq.WithPushMaxCacheMessageCount(pushCache),
		rmq.WithPushEnableFifoConsumeAccelerator(true), // on a FIFO group, message groups run side by side
		rmq.WithPushMessageListener(&rmq.FuncMessageListener{Consume: func(view *rmq.MessageView) rmq.ConsumerResult {
			handle(view)
			return rmq.SUCCESS
		}}))
	if err == nil {
		err = consumer.Start()
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = consumer.GracefulStop() }, nil
}

// sdkTallies maps a group's name to its tally.
var sdkTallies sync.Map

// watchSDKAcks counts a group's acknowledgements on the wire, since the SDK
// tells nobody whether the broker accepted one.
func watchSDKAcks(group string, count *tally) (forget func()) {
	sdkTallies.Store(group, count)
	return func() { sdkTallies.Delete(group) }
}

// interceptSDK must be called before the SDK's first client starts.
func interceptSDK() {
	option := rmq.WithRpcClientConnOption(rmq.WithDialOptions(grpc.WithChainUnaryInterceptor(noteAcks)))
	newClient := rmq.NewRpcClient
	rmq.NewRpcClient = func(target string, options ...rmq.RpcClientOption) (rmq.RpcClient, error) {
		return newClient(target, append(options, option)...)
	}
}

func noteAcks(ctx context.Context, method string, request, answer any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, answer, conn, options...)
	if asked, ok := request.(*v2.AckMessageRequest); ok && err == nil {
		found, _ := sdkTallies.Load(asked.GetGroup().GetName())
		count, watched := found.(*tally)
		if answered, ok := answer.(*v2.AckMessageResponse); ok && watched {
			countAccepted(answered, count)
		}
	}
	return err
}

func countAccepted(answer *v2.AckMessageResponse, count *tally) {
	for _, entry := range answer.GetEntries() {
		if entry.GetStatus().GetCode() == v2.Code_OK {
			count.acknowledged(entry.GetMessageId())
		}
	}
}
