package rocketmq_test

import (
	"cmp"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

var (
	jobs = broker.Subscription{Topic: "jobs", Group: "workers"}
	ok   = &v2.Status{Code: v2.Code_OK}
	// These are a real proxy's words.
	parseFailed = internal("parse the consumer's subscription failed")
	noRoute     = &v2.Status{Code: v2.Code_TOPIC_NOT_FOUND, Message: "CODE: 17  DESC: No topic route info in name server"}
	noBroker    = internal("connect to 127.0.0.1:10911 failed. RemotingConnectException.")
)

func internal(text string) *v2.Status {
	return &v2.Status{Code: v2.Code_INTERNAL_SERVER_ERROR, Message: text}
}

type receiveStream = v2.MessagingService_ReceiveMessageServer

// mockProxy is a healthy proxy with one broker, "a", until a hook says otherwise.
type mockProxy struct {
	v2.UnimplementedMessagingServiceServer
	address string
	options []grpc.ServerOption
	server  *grpc.Server

	route    func(topic string) *v2.QueryRouteResponse
	register func(*v2.Settings) error
	dryRun   func(topic, source string) *v2.Status
	receive  func(*v2.ReceiveMessageRequest, receiveStream) error
	ack      func(*v2.AckMessageRequest) *v2.AckMessageResponse
	renew    func(*v2.ChangeInvisibleDurationRequest) *v2.ChangeInvisibleDurationResponse
	forward  func(*v2.ForwardMessageToDeadLetterQueueRequest) *v2.Status
	send     func(context.Context, *v2.Message) *v2.Status

	// clients holds the settings of each client id.
	clients    sync.Map
	heartbeats atomic.Int64
}

func startMock(t *testing.T, m *mockProxy) *mockProxy {
	t.Helper()
	listener, err := net.Listen("tcp", cmp.Or(m.address, "127.0.0.1:0"))
	require.NoError(t, err)
	m.address, m.server = listener.Addr().String(), grpc.NewServer(m.options...)
	v2.RegisterMessagingServiceServer(m.server, m)
	go func() { _ = m.server.Serve(listener) }()
	t.Cleanup(m.server.Stop)
	return m
}

func (m *mockProxy) settings() config.Broker { return endpoints(m.address) }

func (m *mockProxy) registered() (all []*v2.Subscription) {
	for _, settings := range m.clients.Range {
		all = append(all, settings.(*v2.Settings).GetSubscription())
	}
	return all
}

func clientID(ctx context.Context) string {
	return metadata.ValueFromIncomingContext(ctx, "x-mq-client-id")[0]
}

func routeTo(names ...string) *v2.QueryRouteResponse {
	route := &v2.QueryRouteResponse{Status: ok}
	for _, name := range names {
		route.MessageQueues = append(route.MessageQueues, &v2.MessageQueue{Permission: v2.Permission_READ_WRITE, Broker: &v2.Broker{Name: name}})
	}
	return route
}

func (m *mockProxy) QueryRoute(_ context.Context, request *v2.QueryRouteRequest) (*v2.QueryRouteResponse, error) {
	if m.route != nil {
		return m.route(request.GetTopic().GetName()), nil
	}
	return routeTo("a"), nil
}

func (m *mockProxy) Telemetry(stream v2.MessagingService_TelemetryServer) error {
	for {
		command, err := stream.Recv()
		if err == nil && m.register != nil {
			err = m.register(command.GetSettings())
		}
		if err != nil {
			return err
		}
		m.clients.Store(clientID(stream.Context()), command.GetSettings())
		if err := stream.Send(&v2.TelemetryCommand{Status: ok, Command: command.GetCommand()}); err != nil {
			return err
		}
	}
}

func (m *mockProxy) Heartbeat(ctx context.Context, _ *v2.HeartbeatRequest) (*v2.HeartbeatResponse, error) {
	m.heartbeats.Add(1)
	if _, known := m.clients.Load(clientID(ctx)); !known {
		return &v2.HeartbeatResponse{Status: &v2.Status{Code: v2.Code_UNRECOGNIZED_CLIENT_TYPE}}, nil
	}
	return &v2.HeartbeatResponse{Status: ok}, nil
}

func (m *mockProxy) NotifyClientTermination(ctx context.Context, _ *v2.NotifyClientTerminationRequest) (*v2.NotifyClientTerminationResponse, error) {
	m.clients.Delete(clientID(ctx))
	return &v2.NotifyClientTerminationResponse{Status: ok}, nil
}

func (m *mockProxy) ReceiveMessage(request *v2.ReceiveMessageRequest, stream receiveStream) error {
	_, known := m.clients.Load(clientID(stream.Context()))
	isDryRun := request.GetFilterExpression().GetExpression() == "(1 = 1"
	switch queue := request.GetMessageQueue(); {
	case !known:
		return sendStatus(stream, internal("NullPointerException"))
	case isDryRun && m.dryRun != nil:
		return sendStatus(stream, m.dryRun(queue.GetTopic().GetName(), queue.GetBroker().GetName()))
	case isDryRun:
		return sendStatus(stream, parseFailed)
	case m.receive != nil:
		return m.receive(request, stream)
	default:
		return sendStatus(stream, &v2.Status{Code: v2.Code_MESSAGE_NOT_FOUND})
	}
}

func (m *mockProxy) AckMessage(_ context.Context, request *v2.AckMessageRequest) (*v2.AckMessageResponse, error) {
	return m.ack(request), nil
}

func (m *mockProxy) ChangeInvisibleDuration(_ context.Context, request *v2.ChangeInvisibleDurationRequest) (*v2.ChangeInvisibleDurationResponse, error) {
	return m.renew(request), nil
}

func (m *mockProxy) ForwardMessageToDeadLetterQueue(_ context.Context, request *v2.ForwardMessageToDeadLetterQueueRequest) (*v2.ForwardMessageToDeadLetterQueueResponse, error) {
	return &v2.ForwardMessageToDeadLetterQueueResponse{Status: m.forward(request)}, nil
}

func (m *mockProxy) SendMessage(ctx context.Context, request *v2.SendMessageRequest) (*v2.SendMessageResponse, error) {
	result := ok
	if m.send != nil {
		result = m.send(ctx, request.GetMessages()[0])
	}
	return &v2.SendMessageResponse{Status: ok, Entries: []*v2.SendResultEntry{{Status: result}}}, nil
}

func sendStatus(stream receiveStream, status *v2.Status) error {
	return stream.Send(&v2.ReceiveMessageResponse{Content: &v2.ReceiveMessageResponse_Status{Status: status}})
}

func deliver(messages ...*v2.Message) func(*v2.ReceiveMessageRequest, receiveStream) error {
	return func(_ *v2.ReceiveMessageRequest, stream receiveStream) error {
		err := sendStatus(stream, ok)
		for _, message := range messages {
			err = cmp.Or(err, stream.Send(&v2.ReceiveMessageResponse{Content: &v2.ReceiveMessageResponse_Message{Message: message}}))
		}
		return err
	}
}

func mockMessage(id string, queue int32, body []byte) *v2.Message {
	return &v2.Message{Body: body, SystemProperties: &v2.SystemProperties{MessageId: id, QueueId: queue, ReceiptHandle: new("handle of " + id)}}
}
