package actors

// hand gives a run to its slot's goroutine, which is kept for the sake of its stack.
func (p *parser) hand(next *run) {
	slot := next.id.Slot
	if p.hands[slot] == nil {
		p.hands[slot] = make(chan *run, 1)
		go p.work(p.hands[slot])
	}
	p.hands[slot] <- next
}

func (p *parser) work(runs <-chan *run) {
	exited := true
	defer func() {
		if exited { // by a handler's runtime.Goexit
			go p.work(runs)
		}
	}()
	for next := range runs {
		next.execute(p.handler)
	}
	exited = false
}

// dismissHands ends the goroutines, each once its handler has returned. The
// parser must have stopped.
func (p *parser) dismissHands() {
	for _, runs := range p.hands {
		if runs != nil {
			close(runs)
		}
	}
}
