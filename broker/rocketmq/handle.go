package rocketmq

import (
	"strconv"
	"strings"
)

// The fields of a receipt handle, as Apache's servers write it.
const (
	startOffsetField = 0
	// reviveQueueField is fifoReviveQueue for a FIFO group.
	reviveQueueField = 3
	// topicKindField is 0 for the topic itself, and 1 or 2 for a retry topic.
	topicKindField  = 4
	brokerNameField = 5
	offsetField     = 7
)

const fifoReviveQueue = "999"

// handleFields returns nil for a handle of any other form.
func handleFields(handle string) []string {
	fields := strings.Split(handle, " ")
	if len(fields) <= offsetField {
		return nil
	}
	for i, field := range fields[:offsetField+1] {
		if i == brokerNameField {
			continue
		}
		if _, err := strconv.ParseInt(field, 10, 64); err != nil {
			return nil
		}
	}
	return fields
}

// repairHandle mends a renewed handle. The new lease starts at the message's
// own offset, but in local mode the first field still holds the offset at which
// its batch started. The broker would then answer OK to an ack and deliver the
// message again. Handles of any other form are left alone.
func repairHandle(handle string) string {
	fields := handleFields(handle)
	if fields == nil {
		return handle
	}
	return fields[offsetField] + handle[len(fields[startOffsetField]):]
}

// isFIFO reports whether the broker gave the handle to a FIFO group.
func isFIFO(handle string) (fifo, known bool) {
	fields := handleFields(handle)
	return fields != nil && fields[reviveQueueField] == fifoReviveQueue, fields != nil
}

// brokerOf is empty for a handle of another form.
func brokerOf(handle string) string {
	if fields := handleFields(handle); fields != nil {
		return fields[brokerNameField]
	}
	return ""
}

// isFromRetryTopic reads the only sign that a message has come back from a
// suspended lease, which keeps its attempt count.
func isFromRetryTopic(handle string) bool {
	fields := handleFields(handle)
	return fields != nil && fields[topicKindField] != "0"
}
