package broker

import (
	"errors"
	"fmt"
)

// Kinds of failure, for [errors.Is]. Any other error may pass by itself, and
// its call may or may not have taken effect.
var (
	// ErrRefused means that the settings or the server's set-up are wrong, such
	// as a missing topic or a wrong key. The text names the cause and the fix.
	ErrRefused = errors.New("the broker refused")
	// ErrTopicRefused is an ErrRefused from Send that concerns only the topic: it
	// is missing, of the wrong type, or closed to this key. Others may still work.
	ErrTopicRefused = fmt.Errorf("%w the topic", ErrRefused)
	// ErrLapsed means that the lease has ended, so the message will come again.
	ErrLapsed = errors.New("the lease has lapsed")
	// ErrInvalidMessage means that Send will never take this message.
	ErrInvalidMessage = errors.New("invalid message")
	// ErrTooLarge means that the body is over MaxSendSize. An error that is
	// ErrTooLarge is ErrInvalidMessage too.
	ErrTooLarge = errors.New("the body is too large")
)
