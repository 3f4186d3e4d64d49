package read

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// scanner is a place in the text of a network file.
type scanner struct {
	data []byte
	at   int
}

// errorAt reports a fault on the line that holds the offset.
func (s *scanner) errorAt(offset int, format string, args ...any) error {
	line := 1 + bytes.Count(s.data[:offset], []byte("\n"))
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

// unexpected reports the word just read, which is empty at the end of the file.
func (s *scanner) unexpected(word []byte, want string) error {
	if len(word) == 0 {
		return s.errorAt(len(bytes.TrimSpace(s.data)), "the file ends too soon; want %s", want)
	}
	return s.errorAt(s.at, "want %s, got %.40q", want, word)
}

func (s *scanner) skipLine() {
	for s.at < len(s.data) && s.data[s.at] != '\n' && s.data[s.at] != '\r' {
		s.at++
	}
}

// word returns the next run of characters between white space and # comments.
func (s *scanner) word() []byte {
	for s.at < len(s.data) && (s.data[s.at] <= ' ' || s.data[s.at] == '#') {
		if s.at++; s.data[s.at-1] == '#' {
			s.skipLine()
		}
	}
	start := s.at
	for s.at < len(s.data) && s.data[s.at] > ' ' && s.data[s.at] != '#' {
		s.at++
	}
	return s.data[start:s.at]
}

// integer parses the word just read as a whole number in [lo, hi].
func (s *scanner) integer(word []byte, what string, lo, hi int) (int, error) {
	if n, err := strconv.Atoi(string(word)); err == nil && lo <= n && n <= hi {
		return n, nil
	}
	if x, err := strconv.ParseFloat(string(word), 64); err == nil && x == math.Floor(x) && float64(lo) <= x && x <= float64(hi) {
		return int(x), nil
	}
	return 0, s.unexpected(word, fmt.Sprintf("%s, from %d to %d", what, lo, hi))
}

// entry parses the word just read as an entry of a table. One that would round to zero is
// refused, since a zero rules states out.
func (s *scanner) entry(word []byte) (float64, error) {
	x, err := strconv.ParseFloat(string(word), 64)
	if err != nil || !(x >= 0 && x <= math.MaxFloat64) {
		return 0, s.unexpected(word, "a table entry, finite and not negative")
	}
	if i := bytes.IndexAny(word, "123456789eE"); x == 0 && i >= 0 && word[i] <= '9' {
		return 0, s.errorAt(s.at, "%.40q is too small for a 64-bit float; rescale its table", word)
	}
	return x, nil
}
