package actors

// hand gives a run to a goroutine, which is kept afterwards for the sake of its stack.
func (p *parser) hand(next *run) {
	if last := len(p.freeHands) - 1; last >= 0 {
		next.hand, p.freeHands = p.freeHands[last], p.freeHands[:last]
	} else {
		next.hand = make(chan *run, 1)
		p.hands = append(p.hands, next.hand)
		go p.work(next.hand)
	}
	next.hand <- next
}

func (p *parser) work(runs <-chan *run) {
	exited := true
	defer func() {
		if exited { // by a handler's runtime.Goexit
			go p.work(runs)
		}
	}()
	for next := range runs {
		next.execute()
	}
	exited = false
}

// dismissHands ends the goroutines, each once its handler has returned. The
// parser must have stopped.
func (p *parser) dismissHands() {
	for _, runs := range p.hands {
		close(runs)
	}
}
