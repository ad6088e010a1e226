package embedded

import "sync"

// wakeups tells the polls of a topic to look again. Its zero value is ready.
type wakeups struct {
	mutex   sync.Mutex
	byTopic map[string]chan struct{}
}

// next returns a channel that the topic's next wake closes. Take it before
// looking, so that nothing slips in between the look and the wait.
func (w *wakeups) next(topic string) <-chan struct{} {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.byTopic == nil {
		w.byTopic = map[string]chan struct{}{}
	}
	if w.byTopic[topic] == nil {
		w.byTopic[topic] = make(chan struct{})
	}
	return w.byTopic[topic]
}

func (w *wakeups) wake(topic string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if woken, ok := w.byTopic[topic]; ok {
		close(woken)
		delete(w.byTopic, topic)
	}
}
