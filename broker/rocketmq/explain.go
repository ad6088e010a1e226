package rocketmq

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gantry/gantry/broker"
)

// subject is what a call was about. A send has no group.
type subject struct {
	topic, group string
}

func (s subject) String() string {
	if s.group == "" {
		return fmt.Sprintf("topic %q", s.topic)
	}
	return fmt.Sprintf("topic %q in group %q", s.topic, s.group)
}

// explain turns a failure into the error that the caller gets. Every error
// passes through here, so no gRPC type and no secret gets out.
func (b *Broker) explain(ctx context.Context, about subject, err error) error {
	if b.life.Err() != nil {
		return errClosed
	}
	if over := contextError(ctx); over != nil {
		return fmt.Errorf("%s: %w", about, over)
	}
	failure, ok := errors.AsType[*callError](err)
	if !ok {
		return err
	}
	said := b.signer.hide(failure.Error())
	switch failure.fault {
	case leaseLapsed:
		return fmt.Errorf("%w (%s)", broker.ErrLapsed, said)
	case badMessage:
		return fmt.Errorf("%w: %s does not take it (%s)", broker.ErrInvalidMessage, about, said)
	case bodyTooLarge:
		return fmt.Errorf("%w: %w for this server (%s); store the data elsewhere and send its URL",
			broker.ErrInvalidMessage, broker.ErrTooLarge, said)
	case brokerAway:
		b.outage.begin()
		return fmt.Errorf("%s: the proxy cannot reach the broker (%s)", about, said)
	default:
	}
	mistake := b.describeMistake(failure.fault, about, said)
	switch {
	case mistake == "":
		return fmt.Errorf("%s: %s", about, said)
	case b.mayBeOutage(ctx, failure.fault, about):
		return fmt.Errorf("the broker seems to be down or still starting; if it is not, then %s", mistake)
	case about.group == "" && failure.fault.concernsTopic():
		return fmt.Errorf("%w: %s", broker.ErrTopicRefused, mistake)
	default:
		return refused("%s", mistake)
	}
}

// contextError also sees a deadline that has just passed. The proxy knows the
// deadline too, and may end the call before the context's timer fires.
func contextError(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

// describeMistake gives the cause and the fix, or "" if no person is needed.
func (b *Broker) describeMistake(kind fault, about subject, said string) string {
	switch kind {
	case topicUnknown, topicMissing:
		return fmt.Sprintf("topic %q does not exist; create it with `gantry setup` or `mqadmin updateTopic -n NAMESERVER -c CLUSTER -t %[1]s "+
			"-a +message.type=NORMAL`, and allow the proxy 20 s to see it", about.topic)
	case topicUntyped:
		return fmt.Sprintf("topic %q does not exist, or has no message type; run `mqadmin updateTopic -n NAMESERVER -c CLUSTER -t %[1]s "+
			"-a +message.type=NORMAL`, and allow the proxy 20 s to see it", about.topic)
	case typeMismatch:
		return fmt.Sprintf("%s takes no plain messages (%s); use a NORMAL topic, "+
			"or give the message a group for a FIFO one, or a priority for a PRIORITY one", about, said)
	case groupUnknown, groupMissing:
		return fmt.Sprintf("group %q does not exist; create it with `gantry setup` or `mqadmin updateSubGroup -n NAMESERVER -c CLUSTER -g %[1]s`", about.group)
	case keyRejected:
		if b.signer.accessKey == "" {
			return fmt.Sprintf("the proxy wants an access key (%s); set broker.access_key and broker.secret_key", said)
		}
		return fmt.Sprintf("the access key was rejected (%s); check broker.access_key, broker.secret_key and broker.security_token", said)
	case permissionDenied:
		if about.group == "" {
			return fmt.Sprintf("there is no permission to send to %s (%s); make it writable, and grant Pub on it with `mqadmin createAcl`", about, said)
		}
		return fmt.Sprintf("there is no permission to read %s (%s); make it readable, and grant Sub on both with `mqadmin createAcl`", about, said)
	case badFilter:
		return fmt.Sprintf("the filter on %s is not valid (%s); correct it, as in `a||b` for tags or `size < 10 AND kind = 'pdf'` for SQL", about, said)
	case badName:
		return fmt.Sprintf("%s is not allowed (%s); choose another name", about, said)
	case wrongService:
		return fmt.Sprintf("the endpoint is not a RocketMQ 5 proxy (%s); put the proxy's gRPC address in broker.endpoints", said)
	default:
		return ""
	}
}
