// Package embedded is a [broker.Broker] in a SQLite file, for one machine.
//
// Topics and groups appear on first use. Every send, lease and acknowledgement
// is on disk before its call returns, and receipts still work after reopening.
// A group gets its lapsed messages first, and then the others in the order of
// sending. The broker never dead-letters a message by itself.
//
// # Order
//
// A group keeps the order that it last subscribed with, its backlog included.
// Any topic takes messages with a message group, a priority, or neither.
//
//   - FIFO: the messages of one message group are a sequence, and those with none
//     are one sequence together. Only the oldest of a sequence is delivered, again
//     and again if its lease lapses, until it is acknowledged. Other sequences go on.
//   - Priority: after the lapsed messages, the highest priority comes first, and
//     then the order of sending. A message without a priority has 0.
//
// # Retention
//
// No message that a group waits for is deleted for its age.
//
//   - A message is finished when the last group that it was offered to has
//     acknowledged it. Then only [OpenLog] reaches it, to read it or to move a group
//     back to it, until [FinishedAge] or [FinishedBytes] has it deleted. The file
//     reuses the space, and does not shrink.
//   - A message that no group's filter selects is kept, and so are dead letters,
//     until a group subscribes to them and acknowledges them.
//   - A new group starts at the earliest unfinished message. A group whose
//     filter changes gets the unfinished messages that only its new filter selects,
//     and gives up those that it no longer selects and has never received.
//   - A group that is not subscribed goes on collecting messages for
//     [AbsenceLimit], counted from the first send in its absence. After that it
//     collects no more, but its backlog stays. When it returns it gets that
//     backlog and every later unfinished message. It misses only those
//     sent after the limit that other groups have finished.
//
// # Filters
//
// Tag and SQL filters select what they do on RocketMQ. SQL has AND, OR, NOT,
// parentheses, =, <>, <, <=, >, >=, BETWEEN, IN, IS NULL, CONTAINS, STARTSWITH
// and ENDSWITH, over the properties and TAGS and KEYS. Filters are evaluated in
// Go; SQLite only stores their text.
//
// # Several processes
//
// Processes may share the file safely, but a send or an acknowledgement wakes only
// the polls of its own Broker. The others find the message with their next poll, within 20 s.
package embedded
