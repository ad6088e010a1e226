package template

// skipNumbers passes the buffered items of a list that are numbers with a comma
// after them, which is nearly all of a vector.
func (s *scanner) skipNumbers() {
	buffered, _ := s.reader.Peek(s.reader.Buffered())
	passed := 0
	for {
		at := passed
		for at < len(buffered) && (buffered[at] == ' ' || buffered[at] == '\n') {
			at++
		}
		length := numberLength(buffered[at:])
		if at += length; length == 0 || length > maxToken || at == len(buffered) || buffered[at] != ',' {
			break
		}
		passed = at + 1
	}
	skipped, _ := s.reader.Discard(passed)
	s.offset += int64(skipped)
}

// numberLength is 0 unless data starts with a JSON number.
func numberLength(data []byte) int {
	at := 0
	accept := func(one, other byte) bool {
		found := at < len(data) && (data[at] == one || data[at] == other)
		if found {
			at++
		}
		return found
	}
	digits := func() bool {
		start := at
		for at < len(data) && isDigit(data[at]) {
			at++
		}
		return at > start
	}
	accept('-', '-')
	if !accept('0', '0') && !digits() || accept('.', '.') && !digits() {
		return 0
	}
	if accept('e', 'E') {
		if accept('+', '-'); !digits() {
			return 0
		}
	}
	return at
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
