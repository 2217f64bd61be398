package main

import "bufio"

// lineEndingReader replaces each CR that no LF follows by LF, if the first line ends in such a CR. In any other file a lone CR is data.
type lineEndingReader struct {
	input          *bufio.Reader
	inQuotes       bool
	endingDetected bool
	convertsCR     bool
}

func (l *lineEndingReader) Read(p []byte) (int, error) {
	n, err := l.input.Read(p)
	for i := 0; i < n && (l.convertsCR || !l.endingDetected); i++ {
		switch {
		case p[i] == '"':
			l.inQuotes = !l.inQuotes
		case p[i] == '\n':
			l.endingDetected = true
		case p[i] == '\r' && (l.convertsCR || !l.inQuotes):
			next := p[i+1 : n]
			if len(next) == 0 {
				next, _ = l.input.Peek(1) // the next Read returns the error again
			}
			if len(next) == 0 || next[0] != '\n' {
				p[i], l.endingDetected, l.convertsCR = '\n', true, true
			}
		}
	}
	return n, err
}
