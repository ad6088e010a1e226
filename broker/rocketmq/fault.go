package rocketmq

import (
	"errors"
	"strings"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// fault is what a failed call means.
type fault int

const (
	// unclear may pass by itself.
	unclear fault = iota
	// proxyAway means that no answer came.
	proxyAway
	// brokerAway means that the proxy could not reach the broker.
	brokerAway
	// sessionLost means that the proxy has forgotten this client.
	sessionLost
	// topicUnknown and groupUnknown are the proxy's word, from its caches. It
	// says the same while the brokers are away.
	topicUnknown
	groupUnknown
	// topicMissing and groupMissing are the broker's own word.
	topicMissing
	groupMissing
	// topicUntyped means that the topic takes no sends, or does not exist.
	topicUntyped
	// typeMismatch means that the topic is for another type of message.
	typeMismatch
	keyRejected
	permissionDenied
	badFilter
	badName
	wrongService
	leaseLapsed
	badMessage
	bodyTooLarge
)

// concernsTopic reports whether a send to another topic might succeed.
func (f fault) concernsTopic() bool {
	switch f {
	case topicUnknown, topicMissing, topicUntyped, typeMismatch, permissionDenied, badName:
		return true
	default:
		return false
	}
}

var faultsByCode = map[v2.Code]fault{
	v2.Code_PROXY_TIMEOUT:                       brokerAway,
	v2.Code_UNRECOGNIZED_CLIENT_TYPE:            sessionLost,
	v2.Code_TOPIC_NOT_FOUND:                     topicUnknown,
	v2.Code_CONSUMER_GROUP_NOT_FOUND:            groupMissing,
	v2.Code_UNAUTHORIZED:                        keyRejected,
	v2.Code_FORBIDDEN:                           permissionDenied,
	v2.Code_ILLEGAL_FILTER_EXPRESSION:           badFilter,
	v2.Code_ILLEGAL_TOPIC:                       badName,
	v2.Code_ILLEGAL_CONSUMER_GROUP:              badName,
	v2.Code_INVALID_RECEIPT_HANDLE:              leaseLapsed,
	v2.Code_ILLEGAL_MESSAGE_TAG:                 badMessage,
	v2.Code_ILLEGAL_MESSAGE_KEY:                 badMessage,
	v2.Code_ILLEGAL_MESSAGE_GROUP:               badMessage,
	v2.Code_ILLEGAL_MESSAGE_PROPERTY_KEY:        badMessage,
	v2.Code_ILLEGAL_MESSAGE_ID:                  badMessage,
	v2.Code_MESSAGE_PROPERTY_CONFLICT_WITH_TYPE: typeMismatch,
	v2.Code_MESSAGE_PROPERTIES_TOO_LARGE:        badMessage,
	v2.Code_MESSAGE_BODY_EMPTY:                  badMessage,
	v2.Code_MESSAGE_BODY_TOO_LARGE:              bodyTooLarge,
	v2.Code_PAYLOAD_TOO_LARGE:                   bodyTooLarge,
}

var faultsByTransportCode = map[codes.Code]fault{
	codes.Unavailable:      proxyAway,
	codes.DeadlineExceeded: proxyAway,
	codes.Unauthenticated:  keyRejected,
	codes.PermissionDenied: permissionDenied,
	codes.Unimplemented:    wrongService,
}

// faultsByText goes before the codes. The proxy reports most of a broker's
// answers as internal errors, and Telemetry has no RocketMQ codes at all.
var faultsByText = []struct {
	parts []string
	fault fault
}{
	{[]string{"parse the consumer's subscription failed"}, badFilter},
	{[]string{"expression format is not correct"}, badFilter},
	{[]string{"group not found"}, groupUnknown},
	{[]string{"subscription group [", "does not exist"}, groupMissing},
	{[]string{"topic[", "not exist"}, topicMissing},
	{[]string{"NullPointerException", "LocalTopicRouteService"}, topicMissing},
	// The proxy looks up a topic's type before its route.
	{[]string{"expected type is UNSPECIFIED"}, topicUntyped},
	{[]string{"no permission"}, permissionDenied},
	{[]string{"message is forbidden"}, permissionDenied},
	{[]string{"check signature failed"}, keyRejected},
	{[]string{"username cannot be null"}, keyRejected},
	{[]string{"User:", "is not found"}, keyRejected},
	{[]string{"User:", "is disabled"}, keyRejected},
	{[]string{"RemotingConnectException"}, brokerAway},
	{[]string{"RemotingSendRequestException"}, brokerAway},
}

// callError is a failed call, before [Broker.explain] has put it in a user's terms.
type callError struct {
	fault fault
	code  string
	text  string
}

func (e *callError) Error() string { return e.code + ": " + e.text }

// check turns the two ways in which a call can fail into one.
func check(answer *v2.Status, err error) error {
	if err != nil {
		failure := status.Convert(err)
		return newCallError(failure.Code().String(), failure.Message(), faultsByTransportCode[failure.Code()])
	}
	if answer.GetCode() == v2.Code_OK {
		return nil
	}
	return newCallError(answer.GetCode().String(), answer.GetMessage(), faultsByCode[answer.GetCode()])
}

func newCallError(code, text string, byCode fault) error {
	// Later lines hold a stack trace or a link to the FAQ.
	firstLine, _, _ := strings.Cut(text, "\n")
	failure := &callError{fault: byCode, code: code, text: strings.TrimRight(firstLine, ", ")}
	for _, rule := range faultsByText {
		if containsAll(text, rule.parts) {
			failure.fault = rule.fault
			break
		}
	}
	return failure
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

func faultOf(err error) fault {
	if failure, ok := errors.AsType[*callError](err); ok {
		return failure.fault
	}
	return unclear
}
