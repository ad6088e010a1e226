// Package embedded is a [broker.Broker] in a SQLite file, for one machine.
//
// Topics and groups appear on first use. Every send, lease and acknowledgement
// is on disk before its call returns, and receipts still work after reopening.
// A group gets its lapsed messages first, and then the others in the order of
// sending. The broker never dead-letters a message by itself, and it stores a
// message's FIFO group without acting on it.
//
// # Retention
//
// Nothing is deleted for its age.
//
//   - A message is deleted when the last group that it was offered to has
//     acknowledged it. The file reuses the space, and does not shrink.
//   - A message that no group's filter selects is kept, and so are dead letters,
//     until a group subscribes to them and acknowledges them.
//   - A new group starts at the earliest message that is kept. A group whose
//     filter changes gets the kept messages that only its new filter selects,
//     and gives up those that it no longer selects and has never received.
//   - A group that is not subscribed goes on collecting messages for
//     [AbsenceLimit], counted from the first send in its absence. After that it
//     collects no more, but its backlog stays. When it returns it gets that
//     backlog and every later message that is still kept. It misses only those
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
// Processes may share the file safely, but a send wakes only the polls of its
// own Broker. The others find the message with their next poll, within 20 s.
package embedded
