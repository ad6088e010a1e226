package broker

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// RocketMQ's default limits, beside [MaxSendSize].
const (
	maxTopicLength      = 127
	maxGroupLength      = 120
	maxMessageGroupSize = 63
	maxProperties       = 128
	maxPropertySize     = 16 << 10
)

// PropertyTraceContext is where RocketMQ keeps a message's system property trace_context.
const PropertyTraceContext = "TRACE_CONTEXT"

// reservedProperties are the names that RocketMQ 5.5 keeps for itself.
var reservedProperties = wordSet(`1ST_POP_TIME ARRIVE_TIME BORN_TIMESTAMP BUYER_ID CLUSTER
	CONSUME_START_TIME CORRECTION_FLAG CORRELATION_ID DELAY DLQ_ORIGIN_MESSAGE_ID DLQ_ORIGIN_TOPIC
	DUP_INFO EXTEND_UNIQ_INFO INNER_MULTI_QUEUE_OFFSET INSTANCE_ID KEYS MAX_OFFSET
	MAX_RECONSUME_TIMES MIN_OFFSET MQ2_FLAG MSG_REGION MSG_TYPE ORIGIN_GROUP ORIGIN_MESSAGE_ID PGROUP
	POP_CK POP_CK_OFFSET PUSH_REPLY_TIME REAL_QID REAL_TOPIC RECONSUME_TIME REPLY_TO_CLIENT
	RETRY_TOPIC TAGS TIMER_DELAY_LEVEL TIMER_DELAY_MS TIMER_DELAY_SEC TIMER_DELIVER_MS
	TIMER_DEL_UNIQKEY TIMER_DEQUEUE_MS TIMER_ENQUEUE_MS TIMER_OUT_MS TIMER_ROLL_TIMES TRACE_ON
	TRANSFER_FLAG TRAN_MSG TRAN_PREPARED_QUEUE_OFFSET TTL UNIQ_KEY WAIT _SYS_MSG_PRIORITY_
	__BORNHOST __CRC32# __LITE_TOPIC`)

// systemTopics are RocketMQ's own, beside those that start with "rmq_sys_".
var systemTopics = wordSet(`BenchmarkTest CHECKPOINT_TOPIC OFFSET_MOVED_EVENT
	RMQ_SYS_ROCKSDB_TRANS_HALF_TOPIC RMQ_SYS_ROCKSDB_TRANS_OP_HALF_TOPIC RMQ_SYS_TRACE_TOPIC
	RMQ_SYS_TRANS_HALF_TOPIC RMQ_SYS_TRANS_OP_HALF_TOPIC SCHEDULE_TOPIC_XXXX SELF_TEST_TOPIC TBW102
	TRANS_CHECK_MAX_TIME_TOPIC`)

// NewID returns a message id in RocketMQ's form: 34 upper-case hexadecimal
// characters that start with "01". Ids sort by their millisecond, and 80 random
// bits keep those of different processes apart.
func NewID() string {
	var id [17]byte
	binary.BigEndian.PutUint64(id[:], 1<<56|uint64(time.Now().UnixMilli())<<8)
	_, _ = rand.Read(id[7:]) // It never fails.
	return fmt.Sprintf("%X", id[:])
}

// Validate reports why RocketMQ, with its default limits, would refuse the
// message. The error is [ErrInvalidMessage], and for an oversized body
// [ErrTooLarge] too.
func (m Message) Validate() error {
	for _, check := range []func() error{m.checkTopic, m.checkBody, m.checkLabels, m.checkPriority, m.checkProperties} {
		if err := check(); err != nil {
			return fmt.Errorf("%w: %w", ErrInvalidMessage, err)
		}
	}
	return nil
}

// SequenceIn returns the message's [Delivery.Sequence], given a name for the queue that holds it.
func (m Message) SequenceIn(queue string) string {
	if m.Group != "" {
		return "group:" + m.Group
	}
	return "queue:" + queue
}

// ValidateTopic reports why RocketMQ would refuse the name for a topic.
func ValidateTopic(topic string) error {
	if err := checkName("topic", topic, maxTopicLength); err != nil {
		return err
	}
	if systemTopics[topic] || strings.HasPrefix(topic, "rmq_sys_") {
		return fmt.Errorf("topic %q is RocketMQ's own; choose another name", topic)
	}
	return nil
}

// ValidateGroup reports why RocketMQ would refuse the name for a consumer group.
func ValidateGroup(group string) error {
	if err := checkName("group", group, maxGroupLength); err != nil {
		return err
	}
	if strings.HasPrefix(group, "CID_RMQ_SYS_") {
		return fmt.Errorf("group %q is RocketMQ's own; choose another name", group)
	}
	return nil
}

func checkName(kind, name string, maxLength int) error {
	if name == "" {
		return fmt.Errorf("the %s is empty; name one", kind)
	}
	for _, r := range name {
		allowed := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_-%|", r)
		if !allowed {
			return fmt.Errorf("%s %.64q holds %q; use only A-Z, a-z, 0-9, _, -, %% and |", kind, name, r)
		}
	}
	if len(name) > maxLength {
		return fmt.Errorf("the %s's name has %d characters; shorten it to %d", kind, len(name), maxLength)
	}
	return nil
}

func (m Message) checkTopic() error { return ValidateTopic(m.Topic) }

func (m Message) checkBody() error {
	switch size := len(m.Body); {
	case size == 0:
		return errors.New("the body is empty; send at least one byte, such as {} or the URL of the data")
	case size > MaxSendSize:
		return fmt.Errorf("%w: it has %d bytes and the limit is %d (4 MiB); store the data elsewhere and send its URL",
			ErrTooLarge, size, MaxSendSize)
	}
	return nil
}

func (m Message) checkLabels() error {
	for _, label := range []struct{ kind, text string }{{"id", m.ID}, {"tag", m.Tag}, {"message group", m.Group}} {
		if label.text == "" {
			continue
		}
		if err := checkWord(label.kind, label.text); err != nil {
			return err
		}
	}
	if strings.Contains(m.Tag, "|") {
		return fmt.Errorf("tag %.64q holds a |, which separates the tags of a filter; give one tag without it", m.Tag)
	}
	if len(m.Group) > maxMessageGroupSize {
		return fmt.Errorf("the message group has %d bytes; shorten it to %d", len(m.Group), maxMessageGroupSize)
	}
	for _, key := range m.Keys {
		if err := checkWord("key", key); err != nil {
			return err
		}
		if strings.Contains(key, " ") {
			return fmt.Errorf("key %.64q holds a space, at which RocketMQ would split it; remove or encode the space", key)
		}
	}
	return nil
}

func (m Message) checkPriority() error {
	switch {
	case m.Priority == nil:
	case *m.Priority < 0 || *m.Priority > math.MaxInt32:
		return fmt.Errorf("the priority is %d; give one from 0 to %d, where higher goes first", *m.Priority, math.MaxInt32)
	case m.Group != "":
		return errors.New("it has both a priority and a message group, and no topic keeps both orders; leave one out")
	}
	return nil
}

func (m Message) checkProperties() error {
	if len(m.Properties) > maxProperties {
		return fmt.Errorf("there are %d properties and the limit is %d; move some into the body", len(m.Properties), maxProperties)
	}
	size := len(m.Tag)
	for _, key := range m.Keys {
		size += len(key)
	}
	for name, value := range m.Properties {
		if err := checkWord("property name", name); err != nil {
			return err
		}
		if reservedProperties[name] {
			return fmt.Errorf("property name %q is reserved by RocketMQ; choose another", name)
		}
		if err := checkText(value); err != nil {
			return fmt.Errorf("the value of property %.64q %w", name, err)
		}
		size += len(name) + len(value)
	}
	if size > maxPropertySize {
		return fmt.Errorf("the properties, tag and keys take %d bytes and the limit is %d (16 KiB); move some into the body",
			size, maxPropertySize)
	}
	return nil
}

func checkWord(kind, word string) error {
	if err := checkText(word); err != nil {
		return fmt.Errorf("%s %.64q %w", kind, word, err)
	}
	if strings.TrimSpace(word) == "" {
		return fmt.Errorf("%s %.64q is blank; fill it in or leave it out", kind, word)
	}
	return nil
}

// checkText's error reads as the rest of a sentence about the text.
func checkText(text string) error {
	if !utf8.ValidString(text) {
		return errors.New("is not valid UTF-8; encode it, for example as Base64")
	}
	for _, r := range text {
		if unicode.IsControl(r) {
			return fmt.Errorf("holds the control character %q; remove or encode it", r)
		}
	}
	return nil
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
